/* The parts of reading a table as a data set: which columns are wanted, and what the target holds. */
#pragma once

#include "core/csv/csv.h"
#include "data/names.h"
#include "data/sources.h"

/* Columns of the table, from 0, and the names that a model stores for them. */
typedef struct tl_picks {
    int count;
    int *columns;
    const char **texts;
} tl_picks;

/* columns.c. The table must be at its first row. The lists are in `arena`. */
talus_status tl_pick_columns(const tl_csv *csv, const tl_data_request *request, tl_arena *arena, tl_picks *features,
                             tl_picks *targets);

/* target.c. One column that may hold classes or measurements, which only its end can tell. */
typedef struct tl_target_reader {
    talus_task task;
    int column;
    int64_t rows;
    tl_arena arena;
    tl_name_set cells; /* the distinct ones, while they may be classes: text as it is stored, and numbers' bits */
    tl_text codes;     /* an i32 for each row, among `cells` */
    tl_text values;    /* an f32 for each row, up to the first text */
    bool are_too_many, has_text, has_real_text;
    char first_text[TL_MESSAGE_SIZE]; /* the failure, should the column be numbers */
} tl_target_reader;

talus_status tl_target_add(tl_target_reader *target, const tl_csv *csv);
/* Fills the column, and the data set's classes or `has_measurements`. */
talus_status tl_target_finish(tl_target_reader *target, const tl_notices *notices, tl_dataset *dataset,
                              tl_column *column);
void tl_target_reader_release(tl_target_reader *target);

typedef struct tl_table {
    tl_csv csv;
    tl_picks features, targets;
    tl_column *inputs, *outputs; /* the second may be NULL */
    bool may_have_classes;       /* the target then goes to `target`, and not to `outputs` */
    tl_target_reader target;
} tl_table;

/* rows.c. From the current row to the end. */
talus_status tl_read_table_rows(tl_table *table, int threads);
