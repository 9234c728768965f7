/* Safetensors: a 64-bit length, a JSON object that gives each tensor's type, shape and place, then all the data. */
#include "core/safetensors.h"

#include "core/arrays/format.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Room for over 100,000 tensors. */
enum { MAX_HEADER_BYTES = 16 << 20, LENGTH_BYTES = 8, WIDEST_ELEMENT = 8 };

static const char metadata_key[] = "__metadata__";
static const char *const type_names[TL_DTYPE_COUNT] = {
    [TALUS_F32] = "F32", [TALUS_F64] = "F64", [TALUS_BF16] = "BF16", [TALUS_F16] = "F16",
    [TALUS_U8] = "U8",   [TALUS_I8] = "I8",   [TALUS_U16] = "U16",   [TALUS_I16] = "I16",
    [TALUS_U32] = "U32", [TALUS_I32] = "I32", [TALUS_U64] = "U64",   [TALUS_I64] = "I64"};

typedef struct entry {
    tl_named_array tensor;
    int64_t begin, end;
} entry;

bool tl_safetensors_recognised(tl_bytes start) {
    const unsigned char *bytes = start.data;
    /* Text has no zero byte, so JSON with a brace in the ninth place is not mistaken for this. */
    return start.size > LENGTH_BYTES && bytes[LENGTH_BYTES] == '{' && memchr(bytes, 0, LENGTH_BYTES);
}

static talus_status parse_type(const tl_source *source, const char *type, tl_named_array *tensor) {
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        if (strcmp(strcmp(type, "BOOL") == 0 ? "I8" : type, type_names[dtype]) == 0) {
            tensor->array.dtype = (talus_dtype)dtype;
            return TALUS_OK;
        }
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: tensor \"%.200s\" has the type %.20s, which talus does not read; save it as F32", source->name,
                   tensor->name, type);
}

static talus_status parse_entry(const tl_source *source, json_t *value, entry *found) {
    const char *type, *name = found->tensor.name;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(value, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin, &end) != 0 ||
        !json_is_array(shape))
        return tl_damaged(source, "tensor \"%.200s\" lacks a dtype, a shape or data_offsets", name);
    TL_TRY(parse_type(source, type, &found->tensor));
    if (json_array_size(shape) > TL_MAX_RANK)
        return tl_too_many_axes(source);
    tl_array *array = &found->tensor.array;
    array->shape.rank = (int)json_array_size(shape);
    for (int axis = 0; axis < array->shape.rank; axis++) {
        json_t *extent = json_array_get(shape, (size_t)axis);
        array->shape.dims[axis] = json_is_integer(extent) ? json_integer_value(extent) : -1;
    }
    TL_TRY(tl_source_check_shape(source, array));
    if (begin < 0 || end < begin || (size_t)(end - begin) != tl_array_bytes(array))
        return tl_damaged(source, "tensor \"%.200s\" is %s %s, which does not fit its offsets %lld to %lld", name,
                          tl_shape_label(&array->shape).text, type, begin, end);
    found->begin = begin;
    found->end = end;
    return TALUS_OK;
}

static talus_status parse_metadata(const tl_source *source, json_t *object, tl_safetensors *file) {
    if (!json_is_object(object) && !json_is_null(object))
        return tl_damaged(source, "its metadata is not an object");
    file->metadata = tl_arena_alloc(&file->arena, json_object_size(object), sizeof *file->metadata);
    if (!file->metadata)
        return tl_out_of_memory();
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (!json_is_string(value))
            return tl_damaged(source, "its metadata \"%.200s\" is not a string", key);
        tl_metadata pair = {tl_arena_format(&file->arena, "%s", key),
                            tl_arena_format(&file->arena, "%s", json_string_value(value))};
        if (!pair.key || !pair.value)
            return tl_out_of_memory();
        file->metadata[file->metadata_count++] = pair;
    }
    return TALUS_OK;
}

static int by_place(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return strcmp(a->tensor.name, b->tensor.name);
}

/* Fills `file` but for the tensors' data. */
static talus_status parse_header(tl_source *source, json_t *header, tl_safetensors *file) {
    entry *entries = tl_arena_alloc(&file->arena, json_object_size(header), sizeof *entries);
    file->tensors = tl_arena_alloc(&file->arena, json_object_size(header), sizeof *file->tensors);
    if (!entries || !file->tensors)
        return tl_out_of_memory();
    const char *key;
    json_t *value;
    json_object_foreach(header, key, value) {
        if (strcmp(key, metadata_key) == 0) {
            TL_TRY(parse_metadata(source, value, file));
            continue;
        }
        entry *found = &entries[file->tensor_count++];
        found->tensor.name = tl_arena_format(&file->arena, "%s", key);
        TL_TRY(found->tensor.name ? parse_entry(source, value, found) : tl_out_of_memory());
    }
    qsort(entries, (size_t)file->tensor_count, sizeof *entries, by_place);
    int64_t end = 0;
    for (int i = 0; i < file->tensor_count; i++) {
        if (entries[i].begin != end)
            return tl_damaged(source, "tensor \"%.200s\" begins at %" PRId64 ", but the data before it end at %" PRId64,
                              entries[i].tensor.name, entries[i].begin, end);
        end = entries[i].end;
        file->tensors[i] = entries[i].tensor;
    }
    return source->member ? TALUS_OK : tl_source_expect(source, (uint64_t)end, "data");
}

static talus_status read_header(tl_source *source, tl_safetensors *file) {
    if (source->start.size > LENGTH_BYTES && !tl_safetensors_recognised(source->start))
        return tl_fail(TALUS_BAD_INPUT, "%s: is not a .talus or safetensors file; check that it is the right file",
                       source->name);
    uint64_t size;
    TL_TRY(tl_source_read(source, &size, sizeof size, "header"));
    if (size > MAX_HEADER_BYTES)
        return tl_damaged(source, "its header claims to be %s long, and the limit is %s",
                          tl_bytes_label((double)size).text, tl_bytes_label(MAX_HEADER_BYTES).text);
    void *text;
    TL_TRY(tl_source_take(source, size, "header", &text));
    json_error_t error;
    json_t *header = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    free(text);
    if (!header)
        return tl_damaged(source, "at byte %d of its header: %s", error.position, error.text);
    talus_status status = parse_header(source, header, file);
    json_decref(header);
    return status;
}

static talus_status read_data(tl_source *source, tl_safetensors *file) {
    for (int i = 0; i < file->tensor_count; i++)
        TL_TRY(tl_source_take_array(source, &file->tensors[i].array, false));
    return tl_source_finish(source);
}

static talus_status read_named(tl_source *source, bool with_data, tl_safetensors *file) {
    TL_TRY(read_header(source, file));
    return with_data ? read_data(source, file) : TALUS_OK;
}

static talus_status read_from(const char *name, const tl_bytes *memory, tl_safetensors *file) {
    *file = (tl_safetensors){0};
    tl_source source;
    talus_status status = tl_source_open(&source, name, memory);
    if (status == TALUS_OK)
        status = read_named(&source, true, file);
    tl_source_close(&source);
    if (status != TALUS_OK)
        tl_safetensors_release(file);
    return status;
}

talus_status tl_safetensors_read(const char *path, tl_safetensors *file) {
    return read_from(path, NULL, file);
}

talus_status tl_safetensors_parse(const char *name, tl_bytes bytes, tl_safetensors *file) {
    return read_from(name, &bytes, file);
}

void tl_safetensors_release(tl_safetensors *file) {
    for (int i = 0; i < file->tensor_count; i++)
        tl_array_release(&file->tensors[i].array);
    tl_arena_release(&file->arena);
    *file = (tl_safetensors){0};
}

const tl_array *tl_safetensors_find(const tl_safetensors *file, const char *name) {
    for (int i = 0; i < file->tensor_count; i++)
        if (strcmp(file->tensors[i].name, name) == 0)
            return &file->tensors[i].array;
    return NULL;
}

const char *tl_safetensors_metadata(const tl_safetensors *file, const char *key) {
    for (int i = 0; i < file->metadata_count; i++)
        if (strcmp(file->metadata[i].key, key) == 0)
            return file->metadata[i].value;
    return NULL;
}

static talus_status read_chosen(tl_source *source, const tl_safetensors *listed, tl_array *array) {
    int chosen;
    TL_TRY(tl_source_choose(source, listed, &chosen));
    *array = listed->tensors[chosen].array;
    for (int i = 0; i < listed->tensor_count; i++)
        TL_TRY(i == chosen ? tl_source_take_array(source, array, false)
                           : tl_source_skip(source, tl_array_bytes(&listed->tensors[i].array), "data"));
    return tl_source_finish(source);
}

static talus_status read_one(tl_source *source, tl_array *array) {
    tl_safetensors listed = {0};
    talus_status status = read_header(source, &listed);
    if (status == TALUS_OK)
        status = read_chosen(source, &listed, array);
    tl_safetensors_release(&listed);
    return status;
}

/* Takes `value`, which is NULL if it could not be made. */
static talus_status add(json_t *object, const char *key, json_t *value) {
    bool repeated = json_object_get(object, key);
    if (json_object_set_new(object, key, value) != 0 || repeated)
        return tl_fail(TALUS_BAD_INPUT, "\"%.200s\" is named twice, or is not UTF-8 text; rename it", key);
    return TALUS_OK;
}

static json_t *describe(const tl_array *array, size_t begin) {
    json_t *shape = json_array();
    for (int axis = 0; axis < array->shape.rank; axis++)
        if (json_array_append_new(shape, json_integer(array->shape.dims[axis])) != 0) {
            json_decref(shape);
            return NULL;
        }
    return json_pack("{s:s, s:o, s:[II]}", "dtype", type_names[array->dtype], "shape", shape, "data_offsets",
                     (json_int_t)begin, (json_int_t)(begin + tl_array_bytes(array)));
}

/* Wider types go first, so that a reader that maps the file finds every tensor aligned. */
static talus_status lay_out(const tl_safetensors *file, json_t *header, tl_encoded *encoded) {
    json_t *metadata = json_object();
    TL_TRY(add(header, metadata_key, metadata));
    for (int i = 0; i < file->metadata_count; i++)
        TL_TRY(add(metadata, file->metadata[i].key, json_string(file->metadata[i].value)));
    size_t offset = 0;
    for (size_t size = WIDEST_ELEMENT; size > 0; size /= 2)
        for (int i = 0; i < file->tensor_count; i++) {
            const tl_array *array = &file->tensors[i].array;
            if (tl_dtype_size(array->dtype) != size)
                continue;
            TL_TRY(add(header, file->tensors[i].name, describe(array, offset)));
            TL_TRY(tl_encoded_add(encoded, (tl_bytes){array->data, tl_array_bytes(array)}, false));
            offset += tl_array_bytes(array);
        }
    if (file->metadata_count == 0)
        json_object_del(header, metadata_key);
    return TALUS_OK;
}

static talus_status frame_header(const char *text, tl_encoded *encoded) {
    uint64_t size = (strlen(text) + WIDEST_ELEMENT - 1) / WIDEST_ELEMENT * WIDEST_ELEMENT;
    if (size > MAX_HEADER_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "names and metadata take %s, and the limit is %s; shorten them",
                       tl_bytes_label((double)size).text, tl_bytes_label(MAX_HEADER_BYTES).text);
    char *header = tl_arena_format(&encoded->arena, "%*s%-*s", LENGTH_BYTES, "", (int)size, text);
    if (!header)
        return tl_out_of_memory();
    memcpy(header, &size, LENGTH_BYTES);
    encoded->size += LENGTH_BYTES + size - encoded->parts[0].size;
    encoded->parts[0] = (tl_bytes){header, LENGTH_BYTES + size};
    return TALUS_OK;
}

static talus_status encode_file(const tl_safetensors *file, tl_encoded *encoded) {
    TL_TRY(tl_encoded_add(encoded, (tl_bytes){"", 1}, false)); /* the header's place */
    json_t *object = json_object();
    talus_status status = object ? lay_out(file, object, encoded) : tl_out_of_memory();
    char *text = status == TALUS_OK ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    if (status == TALUS_OK)
        status = text ? frame_header(text, encoded) : tl_out_of_memory();
    free(text);
    return status;
}

talus_status tl_safetensors_write(const char *path, const tl_safetensors *file) {
    tl_encoded encoded = {0};
    talus_status status = encode_file(file, &encoded);
    status = status == TALUS_OK ? tl_file_write(path, encoded.parts, encoded.count) : tl_fail_at(status, "%s", path);
    tl_arena_release(&encoded.arena);
    return status;
}

static talus_status encode(const tl_named_array *arrays, int count, tl_encoded *encoded) {
    return encode_file(&(tl_safetensors){.tensors = (tl_named_array *)arrays, .tensor_count = count}, encoded);
}

const tl_array_format tl_safetensors_format = {.recognise = tl_safetensors_recognised,
                                               .read = read_one,
                                               .read_named = read_named,
                                               .extensions = {".safetensors"},
                                               .has_bf16 = true,
                                               .encode = encode};
