import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Assignment;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Writes record batches, assignments and subscriptions with Kafka's own code. */
public class WriteSamples {
    private static final long TIME = 1_800_000_000_000L;

    public static void main(String[] args) throws IOException {
        for (byte magic = 0; magic <= 2; magic++) {
            for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
                if (magic == 2 || !codec.equals("zstd")) {
                    Compression compression = Compression.of(codec).build();
                    write("batches/v" + magic + "-" + codec,
                        MemoryRecords.withRecords(magic, 100, compression, records(magic)).buffer());
                }
            }
        }
        write("batches/v2-transaction",
            MemoryRecords.withTransactionalRecords(200, Compression.NONE, 7, (short) 0, 0, 0, records(2)).buffer());
        EndTransactionMarker abort = new EndTransactionMarker(ControlRecordType.ABORT, 0);
        write("batches/v2-marker",
            MemoryRecords.withEndTransactionMarker(206, TIME, 0, 7, (short) 0, abort).buffer());

        List<TopicPartition> owned = List.of(
            new TopicPartition("orders", 0), new TopicPartition("orders", 3), new TopicPartition("clicks", 1));
        for (short version = 0; version <= 3; version++) {
            write("assignments/assignment-v" + version,
                ConsumerProtocol.serializeAssignment(new Assignment(owned, ByteBuffer.wrap(bytes("sticky"))), version));
            Subscription subscription =
                new Subscription(List.of("orders", "clicks"), null, owned, 12, Optional.of("rack-a"));
            write("assignments/subscription-v" + version,
                ConsumerProtocol.serializeSubscription(subscription, version));
        }
    }

    private static SimpleRecord[] records(int magic) {
        SimpleRecord[] records = new SimpleRecord[6];
        for (int i = 0; i < records.length; i++) {
            Header[] headers = magic == 2 && i == 1 ? new Header[] {new RecordHeader("trace", bytes("1"))} : new Header[0];
            byte[] key = i % 2 == 0 ? bytes("key-" + i) : null;
            records[i] = new SimpleRecord(TIME + i * 1000L, key, i == 4 ? null : bytes("value ".repeat(i * 5)), headers);
        }
        return records;
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static void write(String name, ByteBuffer buffer) throws IOException {
        byte[] content = new byte[buffer.remaining()];
        buffer.get(content);
        Files.write(Path.of(name), content);
    }
}
