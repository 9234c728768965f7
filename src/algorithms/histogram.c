/* The host finds each bin's lowest key, exactly, and a kernel counts. */
#include "algorithms/histogram.kernel.h"
#include "algorithms/operands.h"
#include "core/calls.h"
#include "core/dtype.h"
#include "core/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <talus/algorithms.h>

extern const talus_kernel_file tl_histogram_kernels;

enum { INPUT, COUNTS, EDGES, OPERAND_COUNT };
enum { MOST_BINS = 1 << 24, TILE = 1 << 14 };

/* Finds the key of the type's first number at or past `edge`, going up (1) or down (-1). False if there is none. */
static bool find_key(talus_dtype dtype, tl_key_type type, double edge, int direction, uint64_t *key) {
    if (type.infinity) {
        union {
            double f64;
            float f32;
            uint16_t half;
        } number = {0};
        tl_element_set(&number, dtype, 0, edge);
        double rounded = tl_element_get(&number, dtype, 0);
        uint64_t bits = type.bytes == 8   ? talus_double_bits(number.f64)
                        : type.bytes == 4 ? talus_float_bits(number.f32)
                                          : number.half;
        *key = tl_key_of(type, bits) + (uint64_t)(direction * (rounded - edge) < 0 ? direction : 0);
        return true;
    }
    double whole = direction > 0 ? ceil(edge) : floor(edge), least = -(double)type.sign;
    if (whole < least) {
        *key = 0;
        return direction > 0;
    }
    if (whole >= least + ldexp(1, 8 * (int)type.bytes)) {
        *key = UINT64_MAX;
        return direction < 0;
    }
    *key = type.sign ? (uint64_t)(int64_t)whole + type.sign : (uint64_t)whole;
    return true;
}

/* Leaves out the bins that lie above every number of the type. The edges are NumPy's. */
static void find_edges(talus_dtype dtype, int64_t bins, double low, double high, uint64_t *edges, tl_binning *p) {
    double width = (high - low) / (double)bins;
    if (!find_key(dtype, p->type, high, -1, &p->highest))
        return;
    for (; p->bins < bins; p->bins++) {
        volatile double offset = p->bins * width; /* rounded, even where the processor could fuse it with the sum */
        if (!find_key(dtype, p->type, low + offset, 1, &edges[p->bins]))
            break;
    }
    p->lowest = edges[0];
    p->low = (float)low;
    p->scale = (float)(1 / width);
}

static talus_status count_bins(talus_context *context, const tl_binning *p, const uint64_t *edges,
                               tl_operand *operands) {
    const talus_kernel *kernel = NULL;
    TL_TRY(tl_context_kernel(context, &tl_histogram_kernels, "count_bins", &kernel));
    operands[COUNTS].is_output = true;
    operands[EDGES] = tl_working_memory(p->bins * (int64_t)sizeof *edges);
    operands[EDGES].host = (void *)edges;
    TL_TRY(tl_operands_place(context, operands, OPERAND_COUNT));
    TL_TRY(talus_buffer_zero(context, &operands[COUNTS].view, 0, operands[COUNTS].view.count));
    if (p->bins && p->count)
        TL_TRY(TALUS_LAUNCH(context, kernel, (tl_ceil_div(p->count, p->tile)), talus_struct(p, sizeof *p),
                            talus_whole(&operands[EDGES].view), talus_whole(&operands[INPUT].view),
                            talus_whole(&operands[COUNTS].view)));
    return tl_operand_return(context, &operands[COUNTS]);
}

static talus_status histogram(talus_context *context, int64_t count, const talus_argument *input, int64_t bins,
                              double low, double high, const talus_argument *counts) {
    if (bins < 1 || bins > MOST_BINS)
        return tl_fail(TALUS_BAD_INPUT, "there cannot be %lld bins; give from 1 to %d", (long long)bins, MOST_BINS);
    if (!(low < high) || !isfinite(high - low))
        return tl_fail(TALUS_BAD_INPUT, "no bins lie from %g to %g; give two finite numbers, the lower first", low,
                       high);
    int32_t type = 0, counts_type = 0;
    tl_binning p = {.count = count, .tile = TILE};
    tl_operand operands[OPERAND_COUNT];
    TL_TRY(tl_argument_keys("the input", input, &type, &p.type));
    TL_TRY(tl_argument_type("the array of counts", counts, &counts_type));
    if (counts_type != TALUS_I64)
        return tl_fail(TALUS_BAD_INPUT, "the counts are %s; give an array of i64", tl_element_name(counts_type));
    TL_TRY(tl_operand_take(context, "the input", input, count, p.type.bytes, &operands[INPUT]));
    TL_TRY(tl_operand_take(context, "the array of counts", counts, bins, sizeof(int64_t), &operands[COUNTS]));
    if (tl_operands_overlap(&operands[INPUT], &operands[COUNTS]))
        return tl_fail(TALUS_BAD_INPUT, "the counts overlap the input; give arrays that are apart");
    uint64_t *edges = calloc((size_t)bins, sizeof *edges);
    if (!edges)
        return tl_out_of_memory();
    find_edges((talus_dtype)type, bins, low, high, edges, &p);
    talus_status status = count_bins(context, &p, edges, operands);
    free(edges);
    return status;
}

talus_status talus_histogram(talus_context *context, int64_t count, talus_argument input, int64_t bins, double low,
                             double high, talus_argument counts) {
    TL_REQUIRE(context);
    talus_status status = histogram(context, count, &input, bins, low, high, &counts);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", __func__);
}
