/* A table of numbers as an array: [rows, columns] of f64. Writing flattens each item into a row, with no header. */
#include "core/csv/csv.h"

#include "core/arrays/format.h"

static talus_status read_cell(const tl_csv *csv, int column, double *number) {
    if (tl_cell_any_number(&csv->record.cells[column], number))
        return TALUS_OK;
    return tl_csv_refuse_cell(csv, column, "an array holds only numbers");
}

static talus_status read_rows(tl_csv *csv, tl_spool *spool, tl_array *array) {
    int first = csv->names && csv->width > 1 && !*csv->names[0]; /* an index, from pandas or R */
    *array = (tl_array){TALUS_F64, TL_SHAPE(0, csv->width - first), NULL, true};
    double *row = tl_arena_alloc(&csv->arena, (size_t)csv->width + 1, sizeof *row);
    if (!row)
        return tl_out_of_memory();
    for (bool ended = false;; array->shape.dims[0]++) {
        TL_TRY(tl_csv_next(csv, &ended));
        if (ended)
            break;
        for (int column = first; column < csv->width; column++)
            TL_TRY(read_cell(csv, column, &row[column - first]));
        TL_TRY(tl_spool_append(spool, row, (size_t)(csv->width - first) * sizeof *row));
    }
    if (array->shape.dims[0] == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: is text with no rows of numbers; check that it is the right file",
                       csv->source->name);
    return tl_spool_finish(spool, &array->data);
}

static talus_status read_csv(tl_source *source, tl_array *array) {
    tl_spool in_memory = {.name = source->name, .limit = SIZE_MAX};
    tl_csv csv;
    talus_status status = tl_csv_open(&csv, source, true, NULL);
    if (status == TALUS_OK)
        status = read_rows(&csv, source->overflow ? source->overflow : &in_memory, array);
    tl_csv_close(&csv);
    tl_spool_release(&in_memory);
    return status;
}

void tl_write_element(tl_text *text, const tl_array *array, int64_t index) {
    if (array->dtype == TALUS_I64)
        tl_text_printf(text, "%lld", (long long)((const int64_t *)array->data)[index]);
    else if (array->dtype == TALUS_U64)
        tl_text_printf(text, "%llu", (unsigned long long)((const uint64_t *)array->data)[index]);
    else
        tl_cell_write_number(text, tl_element_get(array->data, array->dtype, index),
                             tl_dtype_is_float(array->dtype) && array->dtype != TALUS_F64);
}

static talus_status write_csv(const tl_array *array, tl_text *text) {
    int64_t count = tl_shape_count(&array->shape), rows = array->shape.rank ? array->shape.dims[0] : 1;
    for (int64_t i = 0; i < count; i++) {
        tl_write_element(text, array, i);
        tl_text_append(text, (i + 1) % (count / rows) ? "," : "\n", 1);
    }
    return text->failed ? tl_out_of_memory() : TALUS_OK;
}

const tl_array_format tl_csv_format = {
    .read = read_csv, .extensions = {".csv"}, .has_bf16 = true, .header_is_all = true, .write_header = write_csv};
