import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The scoring job in Kafka Streams. To batch inference and stay exactly-once, a post waits in a
 * state store until its batch is scored.
 *
 * <p>Arguments: brokers, group, model directory, state directory, threshold, "tuned" or "default".
 */
public final class Peer implements Processor<String, byte[], String, byte[]> {
    private static final int BATCH = 64;
    private static final ObjectMapper JSON = new ObjectMapper();

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Post(String post_id, String thread_id, String title, String body, boolean original) { }

    private final Model model;
    private final float threshold;
    private final List<byte[]> waiting = new ArrayList<>();
    private ProcessorContext<String, byte[]> context;
    private KeyValueStore<String, byte[]> threads;
    private KeyValueStore<String, byte[]> pending;

    Peer(Model model, float threshold) {
        this.model = model;
        this.threshold = threshold;
    }

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
        this.context = context;
        threads = context.getStateStore("threads");
        pending = context.getStateStore("pending");
        try (var stored = pending.all()) {
            stored.forEachRemaining(entry -> waiting.add(entry.value));
        }
        context.schedule(Duration.ofMillis(20), PunctuationType.WALL_CLOCK_TIME, now -> flush());
    }

    @Override
    public void process(Record<String, byte[]> record) {
        pending.put(slot(waiting.size()), record.value());
        waiting.add(record.value());
        if (waiting.size() == BATCH) {
            flush();
        }
    }

    private static String slot(int index) {
        return Integer.toString(100 + index);
    }

    private void flush() {
        try {
            List<Post> posts = new ArrayList<>();
            for (byte[] json : waiting) {
                pending.put(slot(posts.size()), null);
                posts.add(JSON.readValue(json, Post.class));
            }
            waiting.clear();
            score(posts);
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    private void score(List<Post> posts) throws Exception {
        float[][] vectors = model.encode(posts.stream().map(p -> p.title == null ? p.body : p.title + "\n" + p.body).toList());
        Map<String, float[]> changed = new HashMap<>();
        List<Post> replies = new ArrayList<>();
        List<float[]> replyVectors = new ArrayList<>();
        List<float[]> contexts = new ArrayList<>();
        for (int index = 0; index < vectors.length; index++) {
            Post post = posts.get(index);
            float[] vector = vectors[index];
            float[] thread = changed.computeIfAbsent(post.thread_id, id -> load(id, vector.length));
            if (!post.original) {
                replies.add(post);
                replyVectors.add(vector);
                contexts.add(thread);
            }
            changed.put(post.thread_id, post.original ? vector : slide(thread, vector));
        }
        changed.forEach((id, thread) -> {
            ByteBuffer bytes = ByteBuffer.allocate(4 * thread.length);
            bytes.asFloatBuffer().put(thread);
            threads.put(id, bytes.array());
        });
        FloatBuffer scores = replies.isEmpty() ? null : model.score(replyVectors, contexts);
        for (Post reply : replies) {
            float score = scores.get();
            if (score >= threshold) {
                var alert = Map.of("post_id", reply.post_id, "thread_id", reply.thread_id, "score", score,
                        "excerpt", reply.body.substring(0, Math.min(300, reply.body.length())));
                context.forward(new Record<>(reply.thread_id, JSON.writeValueAsBytes(alert), context.currentSystemTimeMs()));
            }
        }
    }

    private float[] load(String id, int width) {
        byte[] stored = threads.get(id);
        float[] thread = new float[stored == null ? width : stored.length / 4];
        if (stored != null) {
            ByteBuffer.wrap(stored).asFloatBuffer().get(thread);
        }
        return thread;
    }

    /** The opening post's vector, then the last k replies'. */
    private float[] slide(float[] thread, float[] reply) {
        int width = reply.length;
        int kept = Math.min(thread.length - width, (model.k - 1) * width);
        return FloatBuffer.allocate(kept + 2 * width)
                .put(thread, 0, width).put(thread, thread.length - kept, kept).put(reply).array();
    }

    public static void main(String[] args) throws Exception {
        // Otherwise DJL reports its use to its makers.
        System.setProperty("ai.djl.offline", "true");
        System.setProperty("OPT_OUT_TRACKING", "true");
        String group = args[1];
        Model model = new Model(Path.of(args[2]));
        Properties config = new Properties();
        config.putAll(Map.of("bootstrap.servers", args[0], "application.id", group, "state.dir", args[3],
                "processing.guarantee", "exactly_once_v2"));
        if (args[5].equals("tuned")) {
            config.putAll(Map.of("commit.interval.ms", "1000", "statestore.cache.max.bytes", "268435456",
                    "producer.batch.size", "200000", "producer.compression.type", "lz4"));
        }
        Topology topology = new Topology()
                .addSource("posts", Serdes.String().deserializer(), Serdes.ByteArray().deserializer(), group + ".posts")
                .addProcessor("score", () -> new Peer(model, Float.parseFloat(args[4])), "posts")
                .addSink("alerts", group + ".alerts", Serdes.String().serializer(), Serdes.ByteArray().serializer(), "score");
        for (String name : List.of("threads", "pending")) {
            var store = Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(name), Serdes.String(), Serdes.ByteArray());
            topology.addStateStore(store.withCachingEnabled(), "score");
        }
        new KafkaStreams(topology, config).start();
    }
}
