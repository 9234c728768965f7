/* Matrix Market's sparse form: after the sizes, a line for each entry with its row, column and value. */
#include "core/arrays/mtx_scan.h"
#include "core/calls.h"
#include "core/csv/number.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "sparse/matrix.h"

#include <math.h>

/* A few bytes must not be able to claim gigabytes of empty rows. */
enum { FREE_ROWS = 1 << 20, MOST_ROWS_PER_ENTRY = 64, SHORTEST_LINE = 4, LONGEST_INDEX = 10, FIRST_CAPACITY = 1 << 12 };

typedef struct reading {
    tl_mtx file;
    tl_triplets triplets;
    int64_t capacity;
    long long first_line[2]; /* of an entry below the diagonal, and of one above it */
} reading;

/* Room follows the bytes that are there, and not the count that the file claims. */
static talus_status grow(reading *at) {
    int64_t likely = tl_max(at->file.source->stored_size / SHORTEST_LINE, FIRST_CAPACITY);
    int64_t capacity = tl_min(at->file.entries, tl_max(likely, 4 * at->capacity));
    tl_triplet *items = tl_block_allocate((size_t)capacity * sizeof *items);
    if (!items)
        return tl_out_of_memory();
    if (at->triplets.count)
        memcpy(items, at->triplets.items, (size_t)at->triplets.count * sizeof *items);
    tl_block_free(at->triplets.items);
    at->triplets.items = items;
    at->capacity = capacity;
    return TALUS_OK;
}

static talus_status read_index(const tl_mtx *file, const char *axis, int64_t extent, int32_t *index) {
    int64_t number;
    TL_TRY(tl_mtx_integer(file, 0, *axis == 'r' ? "a row number" : "a column number", &number));
    if (number == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: line %lld: has %s 0, but Matrix Market counts from 1; add 1 to each index",
                       file->source->name, file->line, axis);
    if (number > extent)
        return tl_fail(TALUS_BAD_INPUT, "%s: line %lld: has %s %lld, but the matrix is %lldx%lld; correct either",
                       file->source->name, file->line, axis, (long long)number, (long long)file->rows,
                       (long long)file->columns);
    *index = (int32_t)(number - 1);
    return TALUS_OK;
}

static bool is_whole(double value) {
    return isfinite(value) && value == floor(value);
}

static talus_status read_any_line(tl_mtx *file, int64_t count, tl_triplet *entry) {
    TL_TRY(tl_mtx_advance(file));
    if (file->word == file->end)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is cut short: it ends at line %lld with %lld of its %lld entries; fetch it again, or make "
                       "the count that of the stored lines",
                       file->source->name, file->line, (long long)count, (long long)file->entries);
    TL_TRY(read_index(file, "row", file->rows, &entry->row));
    tl_mtx_advance_in_line(file);
    TL_TRY(read_index(file, "column", file->columns, &entry->column));
    entry->value = 1;
    if (file->field != TL_MTX_PATTERN) {
        tl_mtx_advance_in_line(file);
        TL_TRY(tl_mtx_real(file, &entry->value));
    }
    if (file->field == TL_MTX_INTEGER && !is_whole(entry->value))
        return tl_mtx_refuse_word(file, "a whole number, since the banner says \"integer\" and not \"real\"");
    return tl_mtx_end_line(file);
}

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* Gives where the spaces after the index end, or NULL. */
__attribute__((always_inline)) static inline const char *scan_index(const char *at, int64_t extent, int32_t *index) {
    uint64_t number = 0;
    const char *end = tl_scan_many_digits(at, &number);
    *index = (int32_t)(number - 1);
    bool ends_well = __builtin_expect(*end == ' ', 1) || *end == '\t' || *end == '\n' || *end == '\r';
    return end - at <= LONGEST_INDEX && number - 1 < (uint64_t)extent && ends_well ? skip_spaces(end) : NULL;
}

/* Gives the line's \n, or NULL. */
static inline const char *scan_line(const tl_mtx *file, const char *at, tl_triplet *entry) {
    at = scan_index(skip_spaces(at), file->rows, &entry->row);
    at = at ? scan_index(at, file->columns, &entry->column) : NULL;
    entry->value = 1;
    if (at && file->field != TL_MTX_PATTERN)
        at = tl_scan_number(at, '.', true, &entry->value);
    if (!at || (file->field == TL_MTX_INTEGER && !is_whole(entry->value)))
        return NULL;
    at = skip_spaces(at);
    at += *at == '\r';
    return at < file->limit && *at == '\n' ? at : NULL;
}

/* The usual lines, which is where the time goes. Starts at the end of a line, and stops at the window's end or at a
 * line that is in any way odd or wrong. Gives how many it read. */
static int64_t read_plain_lines(tl_mtx *file, tl_triplet *entries, int64_t room) {
    const tl_mtx own = *file; /* which the entries cannot alias */
    const char *at = own.end + (*own.end == '\r');
    if (at >= own.limit || *at != '\n')
        return 0;
    int64_t count = 0;
    for (const char *next; count < room && (next = scan_line(&own, at + 1, &entries[count])); count++)
        at = next;
    file->end = at;
    file->line += count;
    return count;
}

static talus_status note_side(reading *at, const tl_triplet *entry, long long line) {
    if (entry->row != entry->column && !at->first_line[entry->row < entry->column])
        at->first_line[entry->row < entry->column] = line;
    if (entry->row == entry->column && at->file.symmetry == TL_MTX_SKEW && entry->value != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: line %lld: has %g on the diagonal, where a skew-symmetric matrix has 0; correct it or the "
                       "banner",
                       at->file.source->name, line, entry->value);
    return TALUS_OK;
}

static talus_status read_entries(reading *at) {
    tl_mtx *file = &at->file;
    for (int64_t count = 0; count < file->entries; at->triplets.count = count) {
        if (count == at->capacity)
            TL_TRY(grow(at));
        tl_triplet *entries = &at->triplets.items[count];
        int64_t read = read_plain_lines(file, entries, at->capacity - count);
        if (read == 0)
            TL_TRY(read_any_line(file, count, entries));
        read = tl_max(read, 1);
        for (int64_t i = 0; file->symmetry != TL_MTX_GENERAL && i < read; i++)
            TL_TRY(note_side(at, &entries[i], file->line - (read - 1 - i)));
        count += read;
    }
    TL_TRY(tl_mtx_advance(file));
    if (file->word == file->end)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: line %lld: goes on after the %lld entries that its sizes give; correct the count, or remove "
                   "any repeated line of sizes",
                   file->source->name, file->line, (long long)file->entries);
}

/* A file with a symmetry may store either entry of a pair. With both, whether to add them is anybody's guess. */
static talus_status check_pairs(const reading *at) {
    const char *name = at->file.source->name;
    tl_triplets as_stored = at->triplets;
    as_stored.mirror = 0;
    talus_matrix *stored;
    TL_TRY(tl_matrix_assemble(name, &as_stored, &stored));
    const tl_triplet *twice = NULL;
    for (const tl_triplet *entry = as_stored.items; !twice && entry < as_stored.items + as_stored.count; entry++)
        if (entry->row != entry->column && tl_matrix_find(stored, entry->column, entry->row) >= 0)
            twice = entry;
    talus_matrix_destroy(stored);
    if (!twice)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: from line %lld it stores both triangles, with both (%d, %d) and (%d, %d), though its banner "
                   "gives a symmetry; end the banner with \"general\", or keep one triangle",
                   name, (long long)tl_max(at->first_line[0], at->first_line[1]), twice->row + 1, twice->column + 1,
                   twice->column + 1, twice->row + 1);
}

static talus_status read_sparse(reading *at) {
    tl_mtx *file = &at->file;
    TL_TRY(tl_mtx_end_line(file));
    at->triplets.mirror = file->symmetry == TL_MTX_SKEW ? -1 : file->symmetry == TL_MTX_SYMMETRIC;
    TL_TRY(read_entries(at));
    return at->first_line[0] && at->first_line[1] ? check_pairs(at) : TALUS_OK;
}

static talus_status keep_nonzeros(reading *at, const tl_array *array) {
    at->file.entries = tl_shape_count(&array->shape);
    for (int64_t i = 0; i < at->file.entries; i++) {
        double value = array->dtype == TALUS_F64 ? ((double *)array->data)[i] : (double)((int64_t *)array->data)[i];
        if (value == 0)
            continue;
        if (at->triplets.count == at->capacity)
            TL_TRY(grow(at));
        at->triplets.items[at->triplets.count++] =
            (tl_triplet){(int32_t)(i / at->file.columns), (int32_t)(i % at->file.columns), value};
    }
    return TALUS_OK;
}

static talus_status read_dense(reading *at) {
    tl_array array = {0};
    talus_status status = tl_mtx_read_dense(&at->file, &array);
    if (status == TALUS_OK)
        status = keep_nonzeros(at, &array);
    tl_array_release(&array);
    return status;
}

static talus_status read_matrix(tl_source *source, reading *at, talus_matrix **matrix) {
    tl_mtx *file = &at->file;
    TL_TRY(tl_mtx_open(source, file));
    TL_TRY(tl_matrix_check_size(source->name, file->rows, file->columns, file->entries));
    at->triplets = (tl_triplets){file->rows, file->columns};
    TL_TRY(file->is_sparse ? read_sparse(at) : read_dense(at));
    if (file->rows > FREE_ROWS + MOST_ROWS_PER_ENTRY * file->entries)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has %lld rows for %lld entries, more than the limit of %d rows for each; leave out the "
                       "empty rows",
                       source->name, (long long)file->rows, (long long)file->entries, MOST_ROWS_PER_ENTRY);
    TL_TRY(tl_matrix_assemble(source->name, &at->triplets, matrix));
    (*matrix)->name = strdup(source->name);
    return TALUS_OK;
}

talus_status tl_matrix_parse(const char *name, const tl_bytes *memory, talus_matrix **matrix) {
    tl_source source;
    reading at = {0};
    talus_status status = tl_source_open(&source, name, memory);
    if (status == TALUS_OK)
        status = read_matrix(&source, &at, matrix);
    tl_block_free(at.triplets.items);
    tl_mtx_close(&at.file);
    tl_source_close(&source);
    return status;
}

talus_status talus_matrix_read(const char *path, talus_matrix **matrix) {
    TL_REQUIRE(matrix);
    *matrix = NULL;
    TL_REQUIRE(path);
    return tl_matrix_parse(path, NULL, matrix);
}

bool tl_matrix_is_in_file(const char *path) {
    if (!tl_file_is_regular(path))
        return false;
    tl_source source;
    tl_mtx file = {0};
    if (tl_source_open(&source, path, NULL) == TALUS_OK)
        tl_mtx_open(&source, &file); /* a fault after the word "coordinate" is the reader's to report */
    tl_mtx_close(&file);
    tl_source_close(&source);
    return file.is_sparse;
}
