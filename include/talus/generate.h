/* Sequences from a recurrent model, a symbol at a time. docs/layers.md is the guide; talus.h has the rules. */
#ifndef TALUS_GENERATE_H
#define TALUS_GENERATE_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_generate_options {
    size_t size;
    double temperature; /* 0 takes the likeliest symbol, 1 draws by the model's probabilities, and more is bolder */
    uint64_t seed;
    const char *output; /* the layer that scores the next symbol; default the model's first output */
} talus_generate_options;

/* Reads `prompt`, of one symbol or more, and writes the `count` symbols that follow it. Each symbol costs one step, as
 * the LSTMs keep their state. The model's first input is [1, steps] indices or [symbols, steps] one-hot, and any other
 * that the output needs is [1, steps] continuation flags. Its layers may join steps only through LSTMs. */
TALUS_API talus_status talus_generate(const talus_model *model, const int32_t *prompt, int64_t prompt_count,
                                      const talus_generate_options *options, int32_t *symbols, int64_t count);

#ifdef __cplusplus
}
#endif
#endif
