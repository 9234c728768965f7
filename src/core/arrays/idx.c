/* IDX, the format of MNIST: two zero bytes, a type, a rank, then 32-bit extents and the data, all big-endian. */
#include "core/arrays/format.h"
#include "core/numbers.h"

static const struct {
    unsigned char code;
    talus_dtype dtype;
} types[] = {{0x08, TALUS_U8},  {0x09, TALUS_I8},  {0x0B, TALUS_I16},
             {0x0C, TALUS_I32}, {0x0D, TALUS_F32}, {0x0E, TALUS_F64}};

static int find_type(unsigned char code) {
    for (int i = 0; i < TL_LENGTH(types); i++)
        if (types[i].code == code)
            return i;
    return -1;
}

static bool recognise(tl_bytes start) {
    const unsigned char *bytes = start.data;
    return start.size >= 3 && bytes[0] == 0 && bytes[1] == 0 && find_type(bytes[2]) >= 0;
}

static talus_status read_idx(tl_source *source, tl_array *array) {
    unsigned char magic[4];
    uint32_t extents[TL_MAX_RANK];
    TL_TRY(tl_source_read(source, magic, sizeof magic, "header"));
    int type = find_type(magic[2]), rank = magic[3];
    if (type < 0 || rank == 0)
        return tl_damaged(source, "its IDX header gives no axes");
    if (rank > TL_MAX_RANK)
        return tl_too_many_axes(source);
    TL_TRY(tl_source_read(source, extents, rank * sizeof *extents, "header"));
    array->dtype = types[type].dtype;
    array->shape.rank = rank;
    for (int axis = 0; axis < rank; axis++)
        array->shape.dims[axis] = __builtin_bswap32(extents[axis]);
    TL_TRY(tl_source_take_array(source, array, true));
    return tl_source_finish(source);
}

/* A type that IDX lacks becomes f32 or i32. */
static int type_of(talus_dtype dtype) {
    int nearest = find_type(tl_dtype_is_float(dtype) ? 0x0D : 0x0C);
    for (int i = 0; i < TL_LENGTH(types); i++)
        if (types[i].dtype == dtype)
            return i;
    return nearest;
}

static void append_big_endian(tl_text *file, const void *number, size_t size) {
    while (size-- > 0)
        tl_text_append(file, (const char *)number + size, 1);
}

static talus_status write_idx(const tl_array *array, tl_text *file) {
    int type = type_of(array->dtype);
    talus_dtype dtype = types[type].dtype;
    tl_shape shape = array->shape.rank ? array->shape : TL_SHAPE(1);
    tl_text_append(file, (const char[]){0, 0, (char)types[type].code, (char)shape.rank}, 4);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] > UINT32_MAX)
            return tl_fail(TALUS_BAD_INPUT, "the shape %s does not fit IDX's 32-bit extents; write .npy instead",
                           tl_shape_label(&shape).text);
        append_big_endian(file, &shape.dims[axis], 4);
    }
    for (int64_t i = 0, count = tl_shape_count(&shape); i < count; i++) {
        union {
            double widest;
            float f32;
            int32_t i32;
            int16_t i16;
        } stored;
        double value = tl_element_get(array->data, array->dtype, i);
        if (dtype == TALUS_I32 && (value < INT32_MIN || value > INT32_MAX))
            return tl_fail(TALUS_BAD_INPUT, "%.0f does not fit IDX's 32-bit integers; write .npy instead", value);
        tl_element_set(&stored, dtype, 0, value);
        append_big_endian(file, &stored, tl_dtype_size(dtype));
    }
    return file->failed ? tl_out_of_memory() : TALUS_OK;
}

const tl_array_format tl_idx_format = {.recognise = recognise,
                                       .read = read_idx,
                                       .extensions = {".idx", "-ubyte"},
                                       .header_is_all = true,
                                       .write_header = write_idx};
