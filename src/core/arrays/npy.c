/* NumPy's .npy, versions 1 to 3: a magic string, a version, a length, a Python dictionary as text, then the data. */
#include "core/arrays/format.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, MAX_HEADER_BYTES = 1 << 20, ALIGNMENT = 64 };

static const char *const codes[TL_DTYPE_COUNT] = {
    [TALUS_F32] = "f4", [TALUS_F64] = "f8", [TALUS_F16] = "f2", [TALUS_U8] = "u1",
    [TALUS_I8] = "i1",  [TALUS_U16] = "u2", [TALUS_I16] = "i2", [TALUS_U32] = "u4",
    [TALUS_I32] = "i4", [TALUS_U64] = "u8", [TALUS_I64] = "i8"};

typedef struct storage {
    bool big_endian, fortran_order;
} storage;

static bool recognise(tl_bytes start) {
    return start.size >= MAGIC_SIZE && memcmp(start.data, magic, MAGIC_SIZE) == 0;
}

/* Steps over white space, and then over `word` if it is next. */
static bool accept(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static bool parse_string(const char **at, tl_label *string) {
    if (!accept(at, "'") && !accept(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || (size_t)(end - *at) >= sizeof string->text)
        return false;
    *string = (tl_label){""};
    memcpy(string->text, *at, (size_t)(end - *at));
    *at = end + 1;
    return true;
}

static talus_status malformed(const tl_source *source) {
    return tl_damaged(source, "its .npy header is not a dictionary of descr, fortran_order and shape");
}

static talus_status parse_type(const tl_source *source, const char **at, tl_array *array, storage *stored) {
    if (accept(at, "["))
        return tl_fail(TALUS_BAD_INPUT, "%s: holds records with named fields; save each field as a plain array",
                       source->name);
    tl_label descr;
    if (!parse_string(at, &descr))
        return malformed(source);
    stored->big_endian = descr.text[0] == '>';
    const char *code = descr.text + (descr.text[0] && strchr("<>|=", descr.text[0]));
    if (code[0] == 'O')
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: holds pickled Python objects, which talus never loads; save a numeric array, such as "
                       "numpy.stack(items)",
                       source->name);
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        if (codes[dtype] && strcmp(strcmp(code, "b1") == 0 ? "i1" : code, codes[dtype]) == 0) {
            array->dtype = (talus_dtype)dtype;
            return TALUS_OK;
        }
    return tl_fail(TALUS_BAD_INPUT, "%s: has the NumPy type '%s', which talus does not read; %s", source->name,
                   descr.text,
                   code[0] == 'U' || code[0] == 'S' ? "number the strings with numpy.unique(a, return_inverse=True)"
                                                    : "convert it with astype('float32')");
}

static talus_status parse_shape(const tl_source *source, const char **at, tl_shape *shape) {
    if (!accept(at, "("))
        return malformed(source);
    for (shape->rank = 0; !accept(at, ")"); shape->rank++) {
        if (!isdigit((unsigned char)**at))
            return malformed(source);
        if (shape->rank == TL_MAX_RANK)
            return tl_too_many_axes(source);
        char *end;
        shape->dims[shape->rank] = strtoll(*at, &end, 10); /* saturates */
        *at = end;
        accept(at, "L"); /* from Python 2 */
        if (!accept(at, ",") && **at != ')')
            return malformed(source);
    }
    return TALUS_OK;
}

static talus_status parse_header(const tl_source *source, const char *at, tl_array *array, storage *stored) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!accept(&at, "{"))
        return malformed(source);
    while (!accept(&at, "}")) {
        tl_label key;
        if (!parse_string(&at, &key) || !accept(&at, ":"))
            return malformed(source);
        if (strcmp(key.text, "descr") == 0) {
            TL_TRY(parse_type(source, &at, array, stored));
            has_type = true;
        } else if (strcmp(key.text, "shape") == 0) {
            TL_TRY(parse_shape(source, &at, &array->shape));
            has_shape = true;
        } else if (strcmp(key.text, "fortran_order") == 0) {
            stored->fortran_order = accept(&at, "True");
            has_order = stored->fortran_order || accept(&at, "False");
        } else {
            return malformed(source);
        }
        accept(&at, ",");
    }
    return has_type && has_order && has_shape ? TALUS_OK : malformed(source);
}

static talus_status read_header(tl_source *source, tl_array *array, storage *stored) {
    unsigned char prefix[MAGIC_SIZE + 2], length[4] = {0};
    TL_TRY(tl_source_read(source, prefix, sizeof prefix, "header"));
    int version = prefix[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return tl_fail(TALUS_BAD_INPUT, "%s: is .npy version %d, and talus reads 1 to 3; save it with numpy.save",
                       source->name, version);
    TL_TRY(tl_source_read(source, length, version == 1 ? 2 : 4, "header"));
    size_t size = tl_little_endian(length, 4);
    if (size > MAX_HEADER_BYTES)
        return tl_damaged(source, "its header claims to be %s long", tl_bytes_label((double)size).text);
    void *text;
    TL_TRY(tl_source_take(source, size, "header", &text));
    talus_status status = parse_header(source, text, array, stored);
    free(text);
    return status;
}

/* Fortran order is the row-major order of the array with its axes reversed. */
static talus_status to_row_major(tl_array *array) {
    tl_array reversed = *array;
    int order[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < array->shape.rank; axis++) {
        order[axis] = array->shape.rank - 1 - axis;
        reversed.shape.dims[axis] = array->shape.dims[order[axis]];
    }
    talus_status status = tl_array_permute(&reversed, order, array);
    tl_array_release(&reversed);
    return status;
}

static talus_status read_npy(tl_source *source, tl_array *array) {
    storage stored = {0};
    TL_TRY(read_header(source, array, &stored));
    if (stored.fortran_order) /* no item is in one piece */
        source->overflow = NULL;
    TL_TRY(tl_source_take_array(source, array, stored.big_endian));
    TL_TRY(tl_source_finish(source));
    talus_status status = stored.fortran_order ? to_row_major(array) : TALUS_OK;
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", source->name);
}

static talus_status write_header(const tl_array *array, tl_text *header) {
    tl_text_append(header, magic, MAGIC_SIZE);
    tl_text_append(header, "\1\0\0\0", 4); /* the version, and room for the length */
    size_t start = header->length;
    tl_text_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   tl_dtype_size(array->dtype) == 1 ? '|' : '<', codes[array->dtype]);
    for (int axis = 0; axis < array->shape.rank; axis++)
        tl_text_printf(header, "%s%" PRId64, axis ? ", " : "", array->shape.dims[axis]);
    tl_text_printf(header, "%s), }", array->shape.rank == 1 ? "," : "");
    tl_text_printf(header, "%*s\n", (int)(ALIGNMENT - 1 - header->length % ALIGNMENT), "");
    if (header->failed)
        return tl_out_of_memory();
    uint16_t length = (uint16_t)(header->length - start);
    memcpy(header->data + start - sizeof length, &length, sizeof length);
    return TALUS_OK;
}

const tl_array_format tl_npy_format = {
    .recognise = recognise, .read = read_npy, .extensions = {".npy"}, .write_header = write_header};
