/* What the parts of the kernels' benchmark share. A failure ends the program. */
#pragma once

#include "../../examples/kernels/example.h"

#include <stdbool.h>

/* One way to do a job. `run` may only queue it on `context`. */
typedef struct contender {
    talus_context *context;
    void (*run)(void *state);
    void *state;
    double seconds; /* set by race: of one run, the median of the rounds */
} contender;

/* The contenders take turns, so that the machine's moods fall on all alike. */
void race(contender *contenders, int count);
talus_context_info info_of(talus_context *context);
/* Of f32, uniform from `low` to `high`, or of any other type, random bits that are kept where `mask` has them. */
talus_buffer *random_buffer(talus_context *context, int32_t type, int64_t count, float low, float high, uint8_t mask);

/* `opencl` may be NULL. `only` is an example's name, or NULL for all. */
void time_examples(talus_context *context, talus_context *opencl, const char *only);
void time_algorithms(talus_context *context);
