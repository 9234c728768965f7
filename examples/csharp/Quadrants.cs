// Teaches a small network whether a point's coordinates have the same sign, through the C API and P/Invoke.
//     dotnet run
using System;
using System.Runtime.InteropServices;

static unsafe class Quadrants
{
    const string Talus = "talus";
    const int F32 = 0;

    // A struct may end early: its size tells the library which fields it has.
    public struct TrainOptions { public long size, epochs, steps; }
    public struct ArrayInfo { public long size; public int dtype, rank; public long* shape; public long count; public void* values; }

    [DllImport(Talus)] static extern nint talus_error();
    [DllImport(Talus)] static extern int talus_array_wrap(void* values, int dtype, int rank, long[] shape, out nint array);
    [DllImport(Talus)] static extern int talus_array_get_info(nint array, ref ArrayInfo info);
    [DllImport(Talus)] static extern int talus_data_from_arrays(nint[] arrays, int count, out nint data);
    [DllImport(Talus)] static extern int talus_model_create(string json, nint options, out nint model);
    [DllImport(Talus)] static extern int talus_train(nint model, nint data, in TrainOptions options, nint result);
    [DllImport(Talus)] static extern int talus_predict(nint model, nint[] inputs, int count, nint options, out nint output);
    [DllImport(Talus)] static extern void talus_array_destroy(nint array);
    [DllImport(Talus)] static extern void talus_data_destroy(nint data);
    [DllImport(Talus)] static extern void talus_model_destroy(nint model);

    static void Check(int status)
    {
        if (status != 0)
            throw new InvalidOperationException(Marshal.PtrToStringUTF8(talus_error()));
    }

    static void Main()
    {
        const string network = """
            {"loss": "cross_entropy", "train": {"lr": 0.03}, "layers": [
              {"type": "dense", "units": 16, "activation": "relu"}, {"type": "dense", "units": 2}]}
            """;
        // An array borrows its values, so they must be on the stack or `fixed`.
        float* points = stackalloc float[] { 1, 1, 1, -1, -1, 1, -1, -1 };
        float* sameSign = stackalloc float[] { 1, 0, 0, 1 };
        nint x = 0, y = 0, data = 0, model = 0, answer = 0;
        try
        {
            Check(talus_array_wrap(points, F32, 2, [4, 2], out x));
            Check(talus_array_wrap(sameSign, F32, 1, [4], out y));
            Check(talus_data_from_arrays([x, y], 2, out data));
            Check(talus_model_create(network, 0, out model));
            Check(talus_train(model, data, new TrainOptions { size = sizeof(TrainOptions), steps = 500 }, 0));
            Check(talus_predict(model, [x], 1, 0, out answer));
            var found = new ArrayInfo { size = sizeof(ArrayInfo) };
            Check(talus_array_get_info(answer, ref found));
            var scores = new ReadOnlySpan<float>(found.values, (int)found.count);
            for (int i = 0; i < 4; i++)
                Console.WriteLine($"point {i}: same sign {scores[2 * i + 1]:F2}");
        }
        finally
        {
            foreach (nint array in new[] { x, y, answer })
                talus_array_destroy(array);
            talus_data_destroy(data);
            talus_model_destroy(model);
        }
    }
}
