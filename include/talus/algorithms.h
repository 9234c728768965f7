/* Reduce, scan, sort and histogram on any device. docs/algorithms.md is the guide; compute.h's rules hold.
 *
 * Each array is a talus_host, talus_whole or talus_part with at least `count` elements. Work on buffers alone is only
 * queued; a host array is back when the call returns. The results are the same on every run, for any number of threads.
 * The context keeps the working memory, which later calls use again. */
#ifndef TALUS_ALGORITHMS_H
#define TALUS_ALGORITHMS_H

#include <talus/compute.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The operator `name` is a TALUS_OPERATOR of `program` (see kernel/operator.h), and need not commute. If `program` is
 * NULL it is "sum", "min" or "max", of 32- or 64-bit numbers. The output has the input's type. */

/* `result` has one element. No input gives the operator's identity. */
TALUS_API talus_status talus_reduce(talus_context *context, const talus_program *program, const char *name,
                                    int64_t count, talus_argument input, talus_argument result);
/* Element i of `output`, which may be `input` itself, combines the input's first i + 1 elements. */
TALUS_API talus_status talus_scan(talus_context *context, const talus_program *program, const char *name, int64_t count,
                                  talus_argument input, talus_argument output);
/* The same, but its first i elements. */
TALUS_API talus_status talus_scan_exclusive(talus_context *context, const talus_program *program, const char *name,
                                            int64_t count, talus_argument input, talus_argument output);

typedef struct talus_sort_options {
    size_t size;
    const talus_argument *values; /* if not NULL, an array whose elements move with their keys */
    int64_t value_bytes;          /* of each, if they are TALUS_RAW */
    int64_t descending;
    int64_t key_bits; /* if not 0, the keys are whole numbers of which only so many low bits count, which is faster */
} talus_sort_options;

/* Sorts numbers of any type in place. Equal keys keep their order; the two zeros are equal, and NaN is above all. */
TALUS_API talus_status talus_sort(talus_context *context, int64_t count, talus_argument keys,
                                  const talus_sort_options *options);

/* Counts numbers of any type in `bins` even bins. Each holds its lower edge, and the last holds `high` too. Whatever is
 * outside, or NaN, is not counted. `counts` has `bins` elements of TALUS_I64. */
TALUS_API talus_status talus_histogram(talus_context *context, int64_t count, talus_argument input, int64_t bins,
                                       double low, double high, talus_argument counts);

#ifdef __cplusplus
}
#endif
#endif
