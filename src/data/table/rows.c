/* The rows of a table, as numbers. Threads each take a slice of whole lines, on the guess that every line is a row. A
 * slice stops at anything amiss, such as a quoted line break or a bad cell; one thread then reads on from there, so the
 * result and the messages are the same for any number of threads. */
#include "core/numbers.h"
#include "core/os/team.h"
#include "data/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SLICES = 8, SLICE_BYTES = 512 << 10 };

typedef struct target_cell {
    tl_cell cell;
    int64_t row;
} target_cell;

typedef struct slice {
    _Alignas(64) tl_csv csv; /* a view of the table's buffer, with a record of its own, that counts rows from 0 */
    const char *stop;        /* the rows before this were read */
    int64_t rows_read, count;
    tl_text features, targets; /* f32; or the targets as target_cell, if they may be classes */
} slice;

typedef struct crew {
    tl_table *table;
    int count;
    slice slices[MOST_SLICES];
} crew;

static talus_status append_numbers(const tl_csv *csv, const tl_picks *picks, const char *remedy, tl_text *numbers) {
    float *row = tl_text_extend(numbers, (size_t)picks->count * sizeof *row);
    if (!row)
        return tl_out_of_memory();
    const tl_cell *cells = csv->record.cells;
    const int *columns = picks->columns;
    bool are_finite = true;
    for (int i = 0, count = picks->count; i < count; i++) {
        row[i] = (float)cells[columns[i]].number;
        are_finite &= isfinite(row[i]) != 0;
    }
    for (int i = 0; !are_finite && i < picks->count; i++) {
        double number; /* perhaps a word, such as True */
        if (!tl_cell_any_number(&cells[columns[i]], &number) || !isfinite(row[i] = (float)number))
            return tl_csv_refuse_cell(csv, columns[i], remedy);
    }
    return TALUS_OK;
}

static talus_status add_row(const tl_table *table, const tl_csv *csv, slice *part) {
    TL_TRY(append_numbers(csv, &table->features, "correct it, or choose the columns with --features and --target",
                          &part->features));
    if (table->may_have_classes) {
        target_cell *target = tl_text_extend(&part->targets, sizeof *target);
        if (!target)
            return tl_out_of_memory();
        *target = (target_cell){csv->record.cells[table->target.column], csv->row};
    } else if (table->outputs) {
        TL_TRY(
            append_numbers(csv, &table->targets, "correct it, or choose another column with --target", &part->targets));
    }
    part->count++;
    return TALUS_OK;
}

/* Moves the part's rows to the columns. Its rows count from `rows_before`. */
static talus_status collect(tl_table *table, slice *part, int64_t rows_before) {
    size_t count = (size_t)part->count;
    part->count = 0;
    part->features.length = part->targets.length = 0;
    table->inputs->array.shape.dims[0] += (int64_t)count;
    TL_TRY(tl_spool_append(&table->inputs->spool, part->features.data,
                           count * (size_t)table->features.count * sizeof(float)));
    for (size_t i = 0; i < count && table->may_have_classes; i++) {
        const target_cell *target = (const target_cell *)part->targets.data + i;
        table->csv.record.cells[table->target.column] = target->cell;
        table->csv.row = rows_before + target->row;
        TL_TRY(tl_target_add(&table->target, &table->csv));
    }
    if (!table->outputs || table->may_have_classes)
        return TALUS_OK;
    table->outputs->array.shape.dims[0] += (int64_t)count;
    return tl_spool_append(&table->outputs->spool, part->targets.data,
                           count * (size_t)table->targets.count * sizeof(float));
}

static void read_slices(const tl_team *team, void *context) {
    crew *self = context;
    for (int i = team->rank; i < self->count; i += team->size) {
        slice *part = &self->slices[i];
        bool ended = false;
        do {
            part->stop = part->csv.at;
            part->rows_read = part->csv.row;
        } while (tl_record_reserve(&part->csv.record, part->csv.width) == TALUS_OK &&
                 tl_csv_next(&part->csv, &ended) == TALUS_OK && !ended &&
                 add_row(self->table, &part->csv, part) == TALUS_OK);
        if (ended) { /* perhaps after empty rows */
            part->stop = part->csv.end;
            part->rows_read = part->csv.row;
        }
    }
}

static void cut_slices(crew *self, int most) {
    const tl_csv *csv = &self->table->csv;
    self->count = 0;
    for (char *at = csv->at; self->count < most && at < csv->end; self->count++) {
        char *last = memrchr(at, '\n', (size_t)tl_min(csv->end - at, SLICE_BYTES));
        if (!last)
            return;
        tl_csv *view = &self->slices[self->count].csv;
        tl_record record = view->record;
        *view = *csv;
        view->record = record;
        view->row = 0;
        view->at = at;
        view->end = at = last + 1;
        view->drained = true;
    }
}

/* Moves the table on as far as the slices got without a gap. */
static talus_status read_block(crew *self, int threads) {
    tl_csv *csv = &self->table->csv;
    TL_TRY(tl_csv_read_ahead(csv, (size_t)threads * SLICE_BYTES));
    cut_slices(self, threads);
    if (self->count > 0)
        tl_team_run(self->count, read_slices, self);
    bool follows = true;
    for (int i = 0; i < self->count; i++) {
        slice *part = &self->slices[i];
        int64_t rows_before = csv->row;
        follows = follows && (i == 0 || csv->at == self->slices[i - 1].csv.end);
        part->count = follows ? part->count : 0;
        TL_TRY(collect(self->table, part, rows_before));
        csv->row = rows_before + (follows ? part->rows_read : 0);
        csv->at = follows ? (char *)part->stop : csv->at;
    }
    return TALUS_OK;
}

/* After a guess has failed, the rest of that block is read in order, so that none of it is read more than twice. */
static talus_status read_all(crew *self, int threads) {
    tl_csv *csv = &self->table->csv;
    for (int64_t alone = 0;;) {
        TL_TRY(add_row(self->table, csv, &self->slices[0]));
        TL_TRY(collect(self->table, &self->slices[0], 0));
        if (alone <= 0) {
            TL_TRY(read_block(self, threads));
            alone = self->count > 0 ? self->slices[self->count - 1].csv.end - csv->at : csv->end - csv->at;
        }
        bool ended;
        TL_TRY(tl_csv_next(csv, &ended));
        if (ended)
            return TALUS_OK;
        alone -= csv->at - csv->record.cells[0].text; /* about the row's length */
    }
}

talus_status tl_read_table_rows(tl_table *table, int threads) {
    crew self = {.table = table};
    talus_status status = read_all(&self, (int)tl_min(tl_max(threads, 1), MOST_SLICES));
    for (int i = 0; i < MOST_SLICES; i++) {
        free(self.slices[i].csv.record.cells);
        tl_text_release(&self.slices[i].features);
        tl_text_release(&self.slices[i].targets);
    }
    return status;
}
