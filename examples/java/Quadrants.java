// Teaches a small network whether a point's coordinates have the same sign, through the C API and JNA.
//     java -cp /usr/share/java/jna.jar Quadrants.java
import com.sun.jna.*;
import com.sun.jna.ptr.PointerByReference;
import java.util.Locale;
import java.util.Map;

public class Quadrants {
    // A struct may end early: its size tells the library which fields it has.
    @Structure.FieldOrder({"size", "epochs", "steps"})
    public static class TrainOptions extends Structure {
        public long size = 24, epochs, steps;
    }

    @Structure.FieldOrder({"size", "dtype", "rank", "shape", "count", "values"})
    public static class ArrayInfo extends Structure {
        public long size = 40, count;
        public int dtype, rank;
        public Pointer shape, values;
    }

    public interface Talus extends Library {
        int F32 = 0;

        String talus_error();
        int talus_array_wrap(Pointer values, int dtype, int rank, long[] shape, PointerByReference array);
        int talus_array_get_info(Pointer array, ArrayInfo info);
        int talus_data_from_arrays(Pointer[] arrays, int count, PointerByReference data);
        int talus_model_create(String json, Pointer options, PointerByReference model);
        int talus_train(Pointer model, Pointer data, TrainOptions options, Pointer result);
        int talus_predict(Pointer model, Pointer[] inputs, int count, Pointer options, PointerByReference output);
        void talus_array_destroy(Pointer array);
        void talus_data_destroy(Pointer data);
        void talus_model_destroy(Pointer model);
    }

    static final Talus talus = Native.load("talus", Talus.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));

    static void check(int status) {
        if (status != 0)
            throw new IllegalStateException(talus.talus_error());
    }

    // An array borrows its values, so they must be in memory that the collector does not move.
    static Memory pinned(float... values) {
        Memory memory = new Memory((long) Float.BYTES * values.length);
        memory.write(0, values, 0, values.length);
        return memory;
    }

    public static void main(String[] arguments) {
        String network = """
            {"loss": "cross_entropy", "train": {"lr": 0.03}, "layers": [
              {"type": "dense", "units": 16, "activation": "relu"}, {"type": "dense", "units": 2}]}""";
        PointerByReference x = new PointerByReference(), y = new PointerByReference(), data = new PointerByReference(),
                           model = new PointerByReference(), answer = new PointerByReference();
        try (Memory points = pinned(1, 1, 1, -1, -1, 1, -1, -1); Memory sameSign = pinned(1, 0, 0, 1)) {
            check(talus.talus_array_wrap(points, Talus.F32, 2, new long[] {4, 2}, x));
            check(talus.talus_array_wrap(sameSign, Talus.F32, 1, new long[] {4}, y));
            check(talus.talus_data_from_arrays(new Pointer[] {x.getValue(), y.getValue()}, 2, data));
            check(talus.talus_model_create(network, null, model));
            TrainOptions options = new TrainOptions();
            options.steps = 500;
            check(talus.talus_train(model.getValue(), data.getValue(), options, null));
            check(talus.talus_predict(model.getValue(), new Pointer[] {x.getValue()}, 1, null, answer));
            ArrayInfo found = new ArrayInfo();
            check(talus.talus_array_get_info(answer.getValue(), found));
            float[] scores = found.values.getFloatArray(0, (int) found.count);
            for (int i = 0; i < 4; i++)
                System.out.printf(Locale.ROOT, "point %d: same sign %.2f%n", i, scores[2 * i + 1]);
        } finally {
            for (PointerByReference array : new PointerByReference[] {x, y, answer})
                talus.talus_array_destroy(array.getValue());
            talus.talus_data_destroy(data.getValue());
            talus.talus_model_destroy(model.getValue());
        }
    }
}
