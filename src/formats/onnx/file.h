/* An ONNX file's messages and tensors, unpacked in bounded memory. All of it lives in the file's arena. */
#pragma once

#include "core/arena.h"
#include "core/array.h"

#include <messages.pb-c.h>

enum { TL_ONNX_FLOAT = 1, TL_ONNX_INT64 = 7, TL_ONNX_BOOL = 9, TL_ONNX_DOUBLE = 11 }; /* types of element */
enum { TL_ONNX_ROOM_PER_BYTE = 16 };

typedef struct tl_onnx_file {
    const char *path;
    bool has_no_folder; /* the bytes came from memory */
    tl_arena arena;
    TlPb__Model *model; /* has a graph */
    int64_t opset;
    size_t room;                  /* the bytes that may still be allocated: a small file cannot ask for much */
    struct json_t *counted_files; /* of external data: each has added to the room once */
} tl_onnx_file;

/* Call tl_onnx_release whatever the status. Messages from here name no file. */
talus_status tl_onnx_unpack(const char *path, tl_bytes bytes, tl_onnx_file *file);
void tl_onnx_release(tl_onnx_file *file);

/* Takes `bytes` out of the file's room, or fails. */
talus_status tl_onnx_charge(tl_onnx_file *file, double bytes);
/* A zeroed array in the arena. */
talus_status tl_onnx_allocate(tl_onnx_file *file, talus_dtype dtype, const tl_shape *shape, tl_array *array);

/* Booleans are i8. */
talus_status tl_onnx_dtype(int64_t code, talus_dtype *dtype);
/* Points `array` at a tensor's elements, reading them if they are external. */
talus_status tl_onnx_read_tensor(tl_onnx_file *file, TlPb__Tensor *tensor, tl_array *array);

/* NULL if the key is absent. */
const char *tl_onnx_find_pair(TlPb__Pair *const *pairs, size_t count, const char *key);
/* Protobuf leaves an absent text NULL. */
static inline const char *tl_onnx_text(const char *text) {
    return text ? text : "";
}
bool tl_onnx_is_standard(const char *domain);
