/* The arrays of one call of an algorithm: the caller's, checked and brought to the device, and its own working memory.
 * All are views, which last until the context's next such call. */
#pragma once

#include "algorithms/keys.kernel.h"
#include "kernel/compute.h"

typedef struct tl_operand {
    talus_buffer view; /* of TALUS_RAW, so that any parameter takes it. Its device is NULL until it has a place */
    void *host;        /* the caller's array, where `view` is a copy of it */
    bool is_output;    /* only that: it is not copied to the device */
} tl_operand;

/* Gives the type of the array `argument`, or refuses what is none. `name` is for messages. */
talus_status tl_argument_type(const char *name, const talus_argument *argument, int32_t *type);
/* The same for an array of numbers. */
talus_status tl_argument_keys(const char *name, const talus_argument *argument, int32_t *type, tl_key_type *keys);
const char *tl_element_name(int32_t type);

/* Takes the first `count` elements, of `bytes` each, of such an array. */
talus_status tl_operand_take(talus_context *context, const char *name, const talus_argument *argument, int64_t count,
                             int64_t bytes, tl_operand *operand);
/* Its address; on OpenCL, that of its handle plus its offset. */
uintptr_t tl_operand_start(const tl_operand *operand);
bool tl_operands_overlap(const tl_operand *a, const tl_operand *b);

static inline tl_operand tl_working_memory(int64_t bytes) {
    return (tl_operand){.view = {.type = TALUS_RAW, .count = bytes}};
}

/* Gives a place to each that lacks one, and copies host arrays there. */
talus_status tl_operands_place(talus_context *context, tl_operand *operands, int count);
/* Copies it back, if it is a copy of a host array. */
talus_status tl_operand_return(talus_context *context, const tl_operand *operand);
