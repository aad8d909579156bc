import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes a file's lines to PREFIX-CODEC-COUNT for each codec, in batches of each COUNT records. */
public class EventWriter {
    /** Arguments: bootstrap, file, prefix, counts. */
    public static void main(String[] args) throws Exception {
        List<String> events = Files.readAllLines(Path.of(args[1]));
        for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
            Map<String, Object> settings = Map.of(
                "bootstrap.servers", args[0], "compression.type", codec, "batch.size", 1 << 20, "linger.ms", 60_000);
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
                for (String count : List.of(args).subList(3, args.length)) {
                    write(producer, args[2] + "-" + codec + "-" + count, events, Integer.parseInt(count));
                }
            }
        }
    }

    static void write(KafkaProducer<String, String> producer, String topic, List<String> events, int perBatch) {
        long start = System.currentTimeMillis() - events.size();
        for (int number = 0; number < events.size(); number++) {
            var record = new ProducerRecord<>(topic, 0, start + number, "user-" + number % 977, events.get(number));
            String trace = Long.toHexString(number * 0x9e3779b97f4a7c15L);
            record.headers().add("trace", trace.getBytes(StandardCharsets.UTF_8)).add("replayed", null);
            producer.send(record);
            if ((number + 1) % perBatch == 0) {
                producer.flush();
            }
        }
    }
}
