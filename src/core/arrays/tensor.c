/* Marvin's .tensor: records of a type (u8), an element size (u32), a name, a rank and extents (i32), then the data.
 * As an array, it is its first record, as in Marvin's data layers. An older layout has no type or size, and is always
 * f32. */
#include "core/arrays/format.h"
#include "core/numbers.h"
#include "core/records.h"

#include <stdlib.h>
#include <string.h>

enum { TYPE_BYTES = 5, MAX_NAME_BYTES = 1 << 16 };

/* By type number. The last two are char and bool. */
static const talus_dtype types[] = {TALUS_F16, TALUS_F32, TALUS_F64, TALUS_U8,  TALUS_U16, TALUS_U32, TALUS_U64,
                                    TALUS_I8,  TALUS_I16, TALUS_I32, TALUS_I64, TALUS_I8,  TALUS_I8};

static bool is_typed(tl_bytes start) {
    const unsigned char *bytes = start.data;
    return start.size >= TYPE_BYTES && bytes[0] < TL_LENGTH(types) &&
           tl_little_endian(bytes + 1, 4) == tl_dtype_size(types[bytes[0]]);
}

/* With no magic to go by, this asks for a short, printable name and then a rank. */
static bool is_untyped(tl_bytes start) {
    const unsigned char *bytes = start.data;
    uint64_t name_size = start.size >= 4 ? tl_little_endian(bytes, 4) : 0;
    if (4 + name_size + 4 > start.size)
        return false;
    for (uint64_t i = 0; i < name_size; i++)
        if (bytes[4 + i] < ' ')
            return false;
    uint64_t rank = tl_little_endian(bytes + 4 + name_size, 4);
    return rank >= 1 && rank <= TL_MAX_RANK;
}

static bool recognise(tl_bytes start) {
    return is_typed(start) || is_untyped(start);
}

/* What follows a record's type. `*name` is the caller's to free, even on failure. A rank of 0 ends the file. */
static talus_status read_record(tl_source *source, char **name, tl_array *array) {
    uint32_t size, rank;
    int32_t extents[TL_MAX_RANK];
    TL_TRY(tl_source_read(source, &size, sizeof size, "header"));
    if (size > MAX_NAME_BYTES)
        return tl_damaged(source, "its record's name claims to be %s long", tl_bytes_label(size).text);
    TL_TRY(tl_source_take(source, size, "header", (void **)name));
    TL_TRY(tl_source_read(source, &rank, sizeof rank, "header"));
    if (rank > TL_MAX_RANK)
        return tl_too_many_axes(source);
    TL_TRY(tl_source_read(source, extents, rank * sizeof *extents, "header"));
    array->shape.rank = (int)rank;
    for (uint32_t axis = 0; axis < rank; axis++)
        array->shape.dims[axis] = extents[axis];
    return rank > 0 ? tl_source_take_array(source, array, false) : TALUS_OK;
}

static talus_status read_tensor(tl_source *source, tl_array *array) {
    unsigned char type[TYPE_BYTES] = {1};
    if (is_typed(source->start))
        TL_TRY(tl_source_read(source, type, sizeof type, "header"));
    array->dtype = types[type[0]];
    char *name = NULL;
    talus_status status = read_record(source, &name, array);
    free(name);
    TL_TRY(status);
    if (array->shape.rank == 0)
        return tl_damaged(source, "its first record is the mark that ends a file");
    return tl_source_skip_rest(source);
}

static void append_number(tl_text *header, int64_t number) {
    int32_t stored = (int32_t)number;
    tl_text_append(header, (const char *)&stored, sizeof stored);
}

static talus_status write_named_header(const char *name, const tl_array *array, tl_text *header) {
    char type = 0;
    while (types[(int)type] != array->dtype)
        type++;
    tl_shape shape = array->shape.rank ? array->shape : TL_SHAPE(1); /* rank 0 would end the file */
    tl_text_append(header, &type, 1);
    append_number(header, (int64_t)tl_dtype_size(array->dtype));
    append_number(header, (int64_t)strlen(name));
    tl_text_append(header, name, strlen(name));
    append_number(header, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] > INT32_MAX)
            return tl_fail(TALUS_BAD_INPUT, "the shape %s does not fit .tensor's 32-bit extents; write .npy instead",
                           tl_shape_label(&shape).text);
        append_number(header, shape.dims[axis]);
    }
    return header->failed ? tl_out_of_memory() : TALUS_OK;
}

static talus_status write_header(const tl_array *array, tl_text *header) {
    return write_named_header("", array, header);
}

bool tl_records_named(tl_bytes start) {
    const unsigned char *bytes = start.data;
    return is_typed(start) && start.size >= TYPE_BYTES + 4 && tl_little_endian(bytes + TYPE_BYTES, 4) > 0;
}

/* Old files may end in zeros. */
static talus_status read_type(tl_source *source, talus_dtype *dtype, bool *ended) {
    unsigned char type[TYPE_BYTES] = {0};
    size_t got = 0;
    TL_TRY(tl_source_read_some(source, type, sizeof type, &got));
    *ended = tl_little_endian(type, TYPE_BYTES) == 0;
    if (!*ended && !is_typed((tl_bytes){type, got}))
        return tl_damaged(source, "there is no record at byte %llu", (unsigned long long)(source->position - got));
    *dtype = types[type[0]];
    return TALUS_OK;
}

static talus_status read_records(tl_source *source, tl_safetensors *file) {
    if (!is_typed(source->start))
        return tl_fail(TALUS_BAD_INPUT, "%s: is not a file of Marvin's; check that it is the right one", source->name);
    for (;;) {
        talus_dtype dtype = TALUS_F32;
        bool ended = false;
        TL_TRY(read_type(source, &dtype, &ended));
        if (ended)
            return tl_source_skip_rest(source);
        if (file->tensor_count == TL_MAX_RECORDS)
            return tl_fail(TALUS_BAD_INPUT, "%s: has more than the limit of %d records", source->name, TL_MAX_RECORDS);
        tl_named_array *records =
            tl_arena_grow(&file->arena, file->tensors, (size_t)file->tensor_count, sizeof *records);
        if (!records)
            return tl_out_of_memory();
        file->tensors = records;
        tl_named_array *record = &records[file->tensor_count++];
        *record = (tl_named_array){.array.dtype = dtype};
        char *name = NULL;
        talus_status status = read_record(source, &name, &record->array);
        record->name = name ? tl_arena_format(&file->arena, "%s", name) : NULL;
        free(name);
        TL_TRY(status == TALUS_OK && !record->name ? tl_out_of_memory() : status);
        if (record->array.shape.rank == 0) {
            file->tensor_count--;
            return tl_source_skip_rest(source);
        }
    }
}

talus_status tl_records_read(const char *path, const tl_bytes *memory, tl_safetensors *file) {
    *file = (tl_safetensors){0};
    tl_source source;
    talus_status status = tl_source_open(&source, path, memory);
    if (status == TALUS_OK)
        status = read_records(&source, file);
    tl_source_close(&source);
    if (status != TALUS_OK)
        tl_safetensors_release(file);
    return status;
}

talus_status tl_records_write(const char *path, const tl_named_array *records, int count) {
    tl_text *headers = calloc((size_t)count + 1, sizeof *headers);
    tl_bytes *parts = calloc((size_t)count + 1, 2 * sizeof *parts), *part = parts;
    talus_status status = headers && parts ? TALUS_OK : tl_out_of_memory();
    for (int i = 0; i < count && status == TALUS_OK; i++) {
        const tl_array *array = &records[i].array;
        status = write_named_header(records[i].name, array, &headers[i]);
        *part++ = (tl_bytes){headers[i].data, headers[i].length};
        *part++ = (tl_bytes){array->data, tl_array_bytes(array)};
    }
    status = status == TALUS_OK ? tl_file_write(path, parts, (size_t)(part - parts)) : tl_fail_at(status, "%s", path);
    for (int i = 0; headers && i < count; i++)
        tl_text_release(&headers[i]);
    free(headers);
    free(parts);
    return status;
}

static talus_status read_named(tl_source *source, bool with_data, tl_safetensors *file) {
    (void)with_data; /* the names lie between the arrays */
    return read_records(source, file);
}

static talus_status read_one(tl_source *source, tl_array *array) {
    if (!source->member)
        return read_tensor(source, array);
    tl_safetensors file = {0};
    int index;
    source->overflow = NULL;
    talus_status status = read_records(source, &file);
    if (status == TALUS_OK)
        status = tl_source_choose(source, &file, &index);
    if (status == TALUS_OK && file.tensors) {
        *array = file.tensors[index].array;
        file.tensors[index].array.owned = false;
    }
    tl_safetensors_release(&file);
    return status;
}

const tl_array_format tl_tensor_format = {.recognise = recognise,
                                          .read = read_one,
                                          .read_named = read_named,
                                          .first_stands_for_all = true,
                                          .extensions = {".tensor"},
                                          .write_header = write_header};
