import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Reads a topic as a member of a streams group, until killed. Arguments: servers, group, topic, state directory. */
final class StreamsReader {
  private StreamsReader() {}

  public static void main(String[] args) throws InterruptedException {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", args[1]);
    settings.put("state.dir", args[3]);
    settings.put("group.protocol", "streams");
    settings.put("commit.interval.ms", "100");
    settings.put("default.key.serde", "org.apache.kafka.common.serialization.Serdes$ByteArraySerde");
    settings.put("default.value.serde", "org.apache.kafka.common.serialization.Serdes$ByteArraySerde");

    StreamsBuilder topology = new StreamsBuilder();
    topology.stream(args[2]).foreach((key, value) -> {});
    try (KafkaStreams streams = new KafkaStreams(topology.build(), settings)) {
      streams.start();
      Thread.currentThread().join();
    }
  }
}
