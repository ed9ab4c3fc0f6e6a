import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** threadsift's own ONNX files, with zeros for the thread features. */
final class Model {
    private static final int BATCH_TOKENS = 2048;

    final int k;
    private final int maxTokens;
    private final OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    private final HuggingFaceTokenizer tokenizer;
    private final OrtSession encoder;
    private final OrtSession head;
    private final Map<String, long[]> headShapes = new HashMap<>();

    Model(Path directory) throws IOException, OrtException {
        JsonNode manifest = new ObjectMapper().readTree(directory.resolve("manifest.json").toFile());
        k = manifest.get("k").asInt();
        maxTokens = manifest.get("max_tokens").asInt();
        tokenizer = HuggingFaceTokenizer.builder().optTokenizerPath(directory.resolve("tokenizer.json"))
                .optAddSpecialTokens(false).optPadding(false).optTruncation(true).optMaxLength(maxTokens).build();
        runtime.setTelemetry(false);
        var options = new OrtSession.SessionOptions();
        options.setIntraOpNumThreads(1);
        encoder = runtime.createSession(directory.resolve("encoder.onnx").toString(), options);
        head = runtime.createSession(directory.resolve("head.onnx").toString(), options);
        head.getInputInfo().forEach((name, node) -> headShapes.put(name, ((TensorInfo) node.getInfo()).getShape()));
    }

    /** Texts of like length share a call. */
    float[][] encode(List<String> texts) throws OrtException {
        long[][] tokens = texts.stream()
                .map(text -> tokenizer.encode(text.substring(0, Math.min(text.length(), 8 * maxTokens))).getIds())
                .toArray(long[][]::new);
        int[] order = IntStream.range(0, tokens.length).boxed()
                .sorted(Comparator.comparingInt(index -> -tokens[index].length)).mapToInt(index -> index).toArray();
        float[][] vectors = new float[tokens.length][];
        for (int first = 0, rows; first < order.length; first += rows) {
            int width = Math.max(1, tokens[order[first]].length);
            rows = Math.min(order.length - first, BATCH_TOKENS / width);
            LongBuffer padded = LongBuffer.allocate(rows * width);
            for (int row = 0; row < rows; row++) {
                padded.put(row * width, tokens[order[first + row]]);
            }
            try (var input = OnnxTensor.createTensor(runtime, padded, new long[] {rows, width});
                    var output = encoder.run(Map.of("tokens", input))) {
                FloatBuffer values = ((OnnxTensor) output.get(0)).getFloatBuffer();
                for (int row = 0; row < rows; row++) {
                    values.get(vectors[order[first + row]] = new float[values.capacity() / rows]);
                }
            }
        }
        return vectors;
    }

    /** Each context holds the opening post's vector and then the window's. */
    FloatBuffer score(List<float[]> replies, List<float[]> contexts) throws OrtException {
        int rows = replies.size();
        int width = replies.get(0).length;
        Map<String, OnnxTensor> inputs = new HashMap<>();
        for (var input : headShapes.entrySet()) {
            long[] shape = input.getValue().clone();
            shape[0] = rows;
            if (shape[1] < 0) {
                shape[1] = input.getKey().equals("comparisons") ? k + 2 : k;
            }
            float[] values = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
            for (int row = 0; row < rows; row++) {
                float[] context = contexts.get(row);
                int start = row * (values.length / rows);
                switch (input.getKey()) {
                    case "reply" -> System.arraycopy(replies.get(row), 0, values, start, width);
                    case "opening" -> System.arraycopy(context, 0, values, start, width);
                    case "window" -> System.arraycopy(context, width, values, start, context.length - width);
                    case "window_mask" -> Arrays.fill(values, start, start + context.length / width - 1, 1);
                    default -> { }
                }
            }
            inputs.put(input.getKey(), OnnxTensor.createTensor(runtime, FloatBuffer.wrap(values), shape));
        }
        try (var output = head.run(inputs)) {
            return ((OnnxTensor) output.get("score").orElseThrow()).getFloatBuffer();
        } finally {
            inputs.values().forEach(OnnxTensor::close);
        }
    }
}
