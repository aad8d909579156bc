import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Sends records that no codec can shrink, reads them back, and prints a line for each trial. Arguments: servers, record
 * size, then for each trial: topic, partitions, records for each, producer settings, consumer settings (k=v,k=v).
 */
final class LargeRecords {
  private static final byte[] KEY = new byte[16];
  private static final String HEADER = "trace";
  private static final byte[] HEADER_VALUE = new byte[32];

  private LargeRecords() {}

  public static void main(String[] args) throws InterruptedException {
    byte[] value = new byte[Integer.parseInt(args[1]) - KEY.length - HEADER.length() - HEADER_VALUE.length];
    new Random(9).nextBytes(value);
    for (int at = 2; at < args.length; at += 5) {
      List<TopicPartition> partitions = new ArrayList<>();
      for (int partition = 0; partition < Integer.parseInt(args[at + 1]); partition++) {
        partitions.add(new TopicPartition(args[at], partition));
      }
      int each = Integer.parseInt(args[at + 2]);
      try {
        String batches = send(settings(args[0], args[at + 3]), partitions, each, value);
        int read = read(settings(args[0], args[at + 4]), partitions, each * partitions.size(), value);
        System.out.println("read " + read + ", " + batches);
      } catch (ExecutionException refusal) {
        System.out.println("failed: " + refusal.getCause());
      }
    }
  }

  private static Properties settings(String servers, String pairs) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", servers);
    for (String pair : pairs.split(",")) {
      if (!pair.isEmpty()) {
        settings.put(pair.split("=")[0], pair.split("=")[1]);
      }
    }
    return settings;
  }

  private static String send(Properties settings, List<TopicPartition> partitions, int each, byte[] value)
      throws InterruptedException, ExecutionException {
    // Batches leave when they are full or flushed, however slow the machine is.
    settings.put("linger.ms", "60000");
    ByteArraySerializer bytes = new ByteArraySerializer();
    try (KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(settings, bytes, bytes)) {
      List<Future<RecordMetadata>> sent = new ArrayList<>();
      for (int round = 0; round < each; round++) {
        for (TopicPartition to : partitions) {
          ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(to.topic(), to.partition(), KEY, value);
          record.headers().add(HEADER, HEADER_VALUE);
          sent.add(producer.send(record));
        }
      }
      producer.flush();
      for (Future<RecordMetadata> outcome : sent) {
        outcome.get();
      }
      long largest = metric(producer, "batch-size-max") / value.length;
      return largest + " to a batch, " + metric(producer, "batch-split-total") + " refused";
    }
  }

  private static long metric(KafkaProducer<byte[], byte[]> producer, String name) {
    return producer.metrics().values().stream()
        .filter(metric -> metric.metricName().name().equals(name))
        .mapToLong(metric -> ((Number) metric.metricValue()).longValue())
        .max()
        .orElseThrow();
  }

  /** Counts the records that came back unchanged. */
  private static int read(Properties settings, List<TopicPartition> partitions, int expected, byte[] value) {
    ByteArrayDeserializer bytes = new ByteArrayDeserializer();
    try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      int intact = 0;
      for (int seen = 0; seen < expected; ) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
          seen++;
          intact += Arrays.equals(record.value(), value) ? 1 : 0;
        }
      }
      return intact;
    }
  }
}
