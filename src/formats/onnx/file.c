#include "formats/onnx/file.h"

#include "formats/onnx/onnx.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

/* Room is for the messages, the constants that folding makes, and the model's copy of the weights. */
enum { LEAST_ROOM = 64 << 20 };
enum { NEWEST_OPSET = 26 };

/* Writers put fields in the order of their numbers, so a small format version comes first. */
bool tl_onnx_recognised(tl_bytes start) {
    static const unsigned char next_tags[] = {2 << 3 | 2, 3 << 3 | 2, 4 << 3 | 2, 5 << 3,
                                              6 << 3 | 2, 7 << 3 | 2, 8 << 3 | 2};
    const unsigned char *bytes = start.data;
    return start.size >= 3 && bytes[0] == 1 << 3 && bytes[1] >= 1 && bytes[1] < 64 &&
           memchr(next_tags, bytes[2], sizeof next_tags);
}

talus_status tl_onnx_charge(tl_onnx_file *file, double bytes) {
    if (bytes > (double)file->room) {
        file->room = 0;
        return tl_fail(
            TALUS_BAD_INPUT,
            "the file asks for more memory than the limit of %s and %d times its size; export it again, with "
            "its weights as initialisers",
            tl_bytes_label(LEAST_ROOM).text, TL_ONNX_ROOM_PER_BYTE);
    }
    file->room -= (size_t)bytes;
    return TALUS_OK;
}

talus_status tl_onnx_allocate(tl_onnx_file *file, talus_dtype dtype, const tl_shape *shape, tl_array *array) {
    int64_t count = tl_shape_count(shape);
    if (count < 0)
        return tl_fail(TALUS_BAD_INPUT, "no tensor can have the shape %s; export the model again",
                       tl_shape_label(shape).text);
    TL_TRY(tl_onnx_charge(file, (double)count * (double)tl_dtype_size(dtype)));
    *array = (tl_array){dtype, *shape, .data = tl_arena_alloc(&file->arena, (size_t)count + 1, tl_dtype_size(dtype))};
    return array->data ? TALUS_OK : tl_out_of_memory();
}

typedef struct unpacking {
    tl_onnx_file *file;
    talus_status status;
} unpacking;

static void *allocate(void *state, size_t bytes) {
    enum { OVERHEAD = 16 };
    unpacking *self = state;
    if (self->status == TALUS_OK)
        self->status = tl_onnx_charge(self->file, (double)bytes + OVERHEAD);
    void *memory = self->status == TALUS_OK ? tl_arena_alloc(&self->file->arena, bytes + 1, 1) : NULL;
    if (!memory && self->status == TALUS_OK)
        self->status = tl_out_of_memory();
    return memory;
}

static void leave_to_arena(void *state, void *memory) {
    (void)state;
    (void)memory;
}

bool tl_onnx_is_standard(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

talus_status tl_onnx_unpack(const char *path, tl_bytes bytes, tl_onnx_file *file) {
    *file = (tl_onnx_file){.path = path, .room = LEAST_ROOM + TL_ONNX_ROOM_PER_BYTE * bytes.size, .opset = 1};
    if (bytes.size > TL_MAX_ONNX_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "an ONNX file may have 2 GiB at most; export it with external data");
    unpacking state = {.file = file};
    file->model = tl_pb__model__unpack(&(ProtobufCAllocator){allocate, leave_to_arena, &state}, bytes.size, bytes.data);
    TL_TRY(state.status);
    if (!file->model || !file->model->graph)
        return tl_fail(TALUS_BAD_INPUT, "it begins as ONNX does, but is damaged or cut short; copy or export it again");
    bool names_opset = false;
    for (size_t i = 0; i < file->model->n_opsets; i++) {
        names_opset = true;
        if (tl_onnx_is_standard(file->model->opsets[i]->domain))
            file->opset = file->model->opsets[i]->version;
    }
    /* It comes after the graph, so a file that is cut just there still unpacks. */
    if (!names_opset && file->model->format_version >= 3)
        return tl_fail(TALUS_BAD_INPUT, "it names no opset, so it may be cut short; copy or export it again");
    if (file->opset > NEWEST_OPSET)
        return tl_fail(TALUS_BAD_INPUT,
                       "it has opset %" PRId64 ", and talus knows those up to %d; export it with one of them",
                       file->opset, NEWEST_OPSET);
    return TALUS_OK;
}

const char *tl_onnx_find_pair(TlPb__Pair *const *pairs, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(tl_onnx_text(pairs[i]->key), key) == 0)
            return pairs[i]->value;
    return NULL;
}

void tl_onnx_release(tl_onnx_file *file) {
    json_decref(file->counted_files);
    tl_arena_release(&file->arena);
}
