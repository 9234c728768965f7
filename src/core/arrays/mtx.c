/* Matrix Market's dense form: a banner, comments, the numbers of rows and columns, then the entries column by column.
 * A symmetric matrix has only those on and below the diagonal, and a skew-symmetric one only those below it. */
#include "core/arrays/format.h"
#include "core/csv/cells.h"
#include "core/numbers.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char banner[] = "%%MatrixMarket", byte_order_mark[] = "\xEF\xBB\xBF", spaces[] = " \t\r\n";

typedef enum symmetry { GENERAL, SYMMETRIC, SKEW } symmetry;

typedef struct scanner {
    const tl_source *source;
    const char *word, *end; /* of the current word, which is empty at the end of the text */
    long long line;
} scanner;

static size_t mark_size(tl_bytes start) {
    return tl_bytes_begin_with(start, byte_order_mark) ? strlen(byte_order_mark) : 0;
}

static bool recognise(tl_bytes start) {
    size_t mark = mark_size(start);
    return start.size >= mark + strlen(banner) &&
           strncasecmp((const char *)start.data + mark, banner, strlen(banner)) == 0;
}

static void advance(scanner *at) {
    const char *next = at->end;
    for (bool in_comment = false; *next && (in_comment || *next == '%' || strchr(spaces, *next)); next++) {
        bool ends_line = *next == '\n' || (*next == '\r' && next[1] != '\n');
        in_comment = !ends_line && (in_comment || *next == '%');
        at->line += ends_line;
    }
    at->word = next;
    at->end = next + strcspn(next, spaces);
}

static bool is_word(const scanner *at, const char *word) {
    return (size_t)(at->end - at->word) == strlen(word) && strncasecmp(at->word, word, strlen(word)) == 0;
}

static talus_status refuse_word(const scanner *at, const char *wanted) {
    if (at->word == at->end)
        return tl_fail(TALUS_BAD_INPUT, "%s: is cut short: line %lld lacks %s; copy or fetch it again",
                       at->source->name, at->line, wanted);
    return tl_fail(TALUS_BAD_INPUT, "%s: line %lld: \"%.*s\" stands where talus needs %s; correct it", at->source->name,
                   at->line, (int)tl_min(at->end - at->word, 60), at->word, wanted);
}

static talus_status read_banner(scanner *at, talus_dtype *dtype, symmetry *kind) {
    advance(at);
    if (!is_word(at, "matrix"))
        return refuse_word(at, "\"matrix\"");
    advance(at);
    if (is_word(at, "coordinate"))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is a sparse matrix, where an array is wanted; save it dense, as with "
                       "scipy.io.mmwrite(name, a.toarray())",
                       at->source->name);
    if (!is_word(at, "array"))
        return refuse_word(at, "\"array\"");
    advance(at);
    *dtype = is_word(at, "integer") ? TALUS_I64 : TALUS_F64;
    if (*dtype == TALUS_F64 && !is_word(at, "real") && !is_word(at, "double"))
        return refuse_word(at, "\"real\" or \"integer\"");
    advance(at);
    *kind = is_word(at, "symmetric") ? SYMMETRIC : is_word(at, "skew-symmetric") ? SKEW : GENERAL;
    return *kind != GENERAL || is_word(at, "general")
               ? TALUS_OK
               : refuse_word(at, "\"general\", \"symmetric\" or \"skew-symmetric\"");
}

static talus_status read_integer(scanner *at, int64_t least, const char *wanted, int64_t *integer) {
    advance(at);
    int sign = *at->word == '-' ? -1 : 1;
    const char *digit = at->word + (*at->word == '-' || *at->word == '+');
    bool is_valid = digit < at->end;
    for (*integer = 0; is_valid && digit < at->end; digit++)
        is_valid = *digit >= '0' && *digit <= '9' && !__builtin_mul_overflow(*integer, 10, integer) &&
                   !__builtin_add_overflow(*integer, sign * (*digit - '0'), integer);
    return is_valid && *integer >= least ? TALUS_OK : refuse_word(at, wanted);
}

static talus_status read_real(scanner *at, double *real) {
    advance(at);
    *real = tl_cell_number(at->word, (size_t)(at->end - at->word), &(tl_dialect){.decimal = '.', .exact = true});
    if (is_word(at, "inf") || is_word(at, "infinity") || is_word(at, "-inf") || is_word(at, "-infinity"))
        *real = *at->word == '-' ? -INFINITY : INFINITY;
    return !isnan(*real) || is_word(at, "nan") || is_word(at, "-nan") ? TALUS_OK : refuse_word(at, "a number");
}

static talus_status read_entry(scanner *at, symmetry kind, int64_t row, int64_t column, tl_array *array) {
    int64_t width = array->shape.dims[1], place = row * width + column, mirror = column * width + row;
    int64_t *integers = array->data;
    double *reals = array->data;
    if (array->dtype == TALUS_I64)
        TL_TRY(read_integer(at, INT64_MIN + (kind == SKEW), "a whole number", &integers[place]));
    else
        TL_TRY(read_real(at, &reals[place]));
    if (kind != GENERAL && array->dtype == TALUS_I64)
        integers[mirror] = kind == SKEW ? -integers[place] : integers[place];
    else if (kind != GENERAL)
        reals[mirror] = kind == SKEW ? -reals[place] : reals[place];
    return TALUS_OK;
}

static talus_status parse(scanner *at, const char *end, tl_array *array) {
    tl_array about = {.shape.rank = 2};
    const int64_t *dims = about.shape.dims;
    symmetry kind;
    TL_TRY(read_banner(at, &about.dtype, &kind));
    TL_TRY(read_integer(at, 0, "the number of rows", &about.shape.dims[0]));
    TL_TRY(read_integer(at, 0, "the number of columns", &about.shape.dims[1]));
    TL_TRY(tl_source_check_shape(at->source, &about));
    if (kind != GENERAL && dims[0] != dims[1])
        return tl_damaged(at->source, "it is said to have a symmetry, but is %s", tl_shape_label(&about.shape).text);
    int64_t count = kind == GENERAL ? dims[0] * dims[1] : dims[0] * (dims[0] + (kind == SKEW ? -1 : 1)) / 2;
    if (2 * count > end - at->end)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is cut short: it has no room for the entries of %s; copy or fetch it again",
                       at->source->name, tl_shape_label(&about.shape).text);
    TL_TRY(tl_array_create(about.dtype, &about.shape, array));
    for (int64_t column = 0; count > 0 && column < dims[1]; column++)
        for (int64_t row = kind == GENERAL ? 0 : column + (kind == SKEW); row < dims[0]; row++)
            TL_TRY(read_entry(at, kind, row, column, array));
    advance(at);
    return at->word == end ? TALUS_OK : refuse_word(at, "the end of the file");
}

static talus_status read_mtx(tl_source *source, tl_array *array) {
    tl_text text = {0};
    talus_status status = tl_source_take_rest(source, &text);
    if (status == TALUS_OK)
        status = parse(&(scanner){source, .end = text.data + mark_size(source->start) + strlen(banner), .line = 1},
                       text.data + text.length, array);
    tl_text_release(&text);
    return status;
}

/* Each item is a row, as in CSV. */
static talus_status write_mtx(const tl_array *array, tl_text *text) {
    tl_shape item = array->shape;
    item.dims[0] = 1;
    int64_t rows = array->shape.rank ? array->shape.dims[0] : 1, columns = tl_shape_count(&item);
    tl_text_printf(text, "%s matrix array %s general\n%lld %lld\n", banner,
                   tl_dtype_is_float(array->dtype) ? "real" : "integer", (long long)rows, (long long)columns);
    for (int64_t i = 0; i < rows * columns; i++) {
        tl_write_element(text, array, i % rows * columns + i / rows);
        tl_text_append(text, "\n", 1);
    }
    return text->failed ? tl_out_of_memory() : TALUS_OK;
}

const tl_array_format tl_mtx_format = {.recognise = recognise,
                                       .read = read_mtx,
                                       .extensions = {".mtx"},
                                       .has_bf16 = true,
                                       .header_is_all = true,
                                       .write_header = write_mtx};
