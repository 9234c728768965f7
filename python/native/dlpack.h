/* The structs that DLPack's capsules hold (dmlc.github.io/dlpack), under names of our own. Version 1.0 added the
 * second kind of capsule, which no distribution that talus builds on has a header for yet. */
#pragma once

#include <stdint.h>

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_MANAGED = 13 };
enum { DLPACK_SIGNED = 0, DLPACK_UNSIGNED = 1, DLPACK_FLOAT = 2, DLPACK_BFLOAT = 4 };
enum { DLPACK_READ_ONLY = 1 };

typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t kind, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for row-major */
    uint64_t byte_offset;
} dlpack_tensor;

/* In a capsule named "dltensor". */
typedef struct dlpack_managed {
    dlpack_tensor tensor;
    void *owner;
    void (*release)(struct dlpack_managed *self);
} dlpack_managed;

/* In one named "dltensor_versioned". */
typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *owner;
    void (*release)(struct dlpack_versioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;
