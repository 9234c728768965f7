/* Matrix Market's dense form: a banner, comments, the numbers of rows and columns, then the entries column by column.
 * A symmetric matrix has only those on and below the diagonal, and a skew-symmetric one only those below it. */
#include "core/arrays/format.h"
#include "core/arrays/mtx_scan.h"

static talus_status read_entry(tl_mtx *file, int64_t row, int64_t column, tl_array *array) {
    int64_t place = row * file->columns + column, mirror = column * file->columns + row;
    int64_t *integers = array->data;
    double *reals = array->data;
    bool is_skew = file->symmetry == TL_MTX_SKEW;
    TL_TRY(tl_mtx_advance(file));
    if (array->dtype == TALUS_I64)
        TL_TRY(tl_mtx_integer(file, INT64_MIN + is_skew, "a whole number", &integers[place]));
    else
        TL_TRY(tl_mtx_real(file, &reals[place]));
    if (file->symmetry != TL_MTX_GENERAL && array->dtype == TALUS_I64)
        integers[mirror] = is_skew ? -integers[place] : integers[place];
    else if (file->symmetry != TL_MTX_GENERAL)
        reals[mirror] = is_skew ? -reals[place] : reals[place];
    return TALUS_OK;
}

talus_status tl_mtx_read_dense(tl_mtx *file, tl_array *array) {
    int64_t rows = file->rows, columns = file->columns;
    bool is_general = file->symmetry == TL_MTX_GENERAL, is_skew = file->symmetry == TL_MTX_SKEW;
    tl_array about = {file->field == TL_MTX_INTEGER ? TALUS_I64 : TALUS_F64, {.rank = 2, .dims = {rows, columns}}};
    TL_TRY(tl_source_check_shape(file->source, &about));
    TL_TRY(tl_mtx_take_rest(file));
    int64_t count = is_general ? rows * columns : rows * (rows + (is_skew ? -1 : 1)) / 2;
    if (2 * count > file->limit - file->end)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is cut short: it has no room for the entries of %s; copy or fetch it again",
                       file->source->name, tl_shape_label(&about.shape).text);
    TL_TRY(tl_array_create(about.dtype, &about.shape, array));
    for (int64_t column = 0; count > 0 && column < columns; column++)
        for (int64_t row = is_general ? 0 : column + is_skew; row < rows; row++)
            TL_TRY(read_entry(file, row, column, array));
    TL_TRY(tl_mtx_advance(file));
    return file->word == file->end ? TALUS_OK : tl_mtx_refuse_word(file, "the end of the file");
}

static talus_status read_mtx(tl_source *source, tl_array *array) {
    tl_mtx file;
    talus_status status = tl_mtx_open(source, &file);
    if (status == TALUS_OK && file.is_sparse)
        status = tl_fail(TALUS_BAD_INPUT,
                         "%s: is a sparse matrix, where an array is wanted; save it dense, as with "
                         "scipy.io.mmwrite(name, a.toarray())",
                         source->name);
    if (status == TALUS_OK)
        status = tl_mtx_read_dense(&file, array);
    tl_mtx_close(&file);
    return status;
}

/* Each item is a row, as in CSV. */
static talus_status write_mtx(const tl_array *array, tl_text *text) {
    tl_shape item = array->shape;
    item.dims[0] = 1;
    int64_t rows = array->shape.rank ? array->shape.dims[0] : 1, columns = tl_shape_count(&item);
    tl_text_printf(text, "%%%%MatrixMarket matrix array %s general\n%lld %lld\n",
                   tl_dtype_is_float(array->dtype) ? "real" : "integer", (long long)rows, (long long)columns);
    for (int64_t i = 0; i < rows * columns; i++) {
        tl_write_element(text, array, i % rows * columns + i / rows);
        tl_text_append(text, "\n", 1);
    }
    return text->failed ? tl_out_of_memory() : TALUS_OK;
}

const tl_array_format tl_mtx_format = {.recognise = tl_mtx_recognise,
                                       .read = read_mtx,
                                       .extensions = {".mtx"},
                                       .has_bf16 = true,
                                       .header_is_all = true,
                                       .write_header = write_mtx};
