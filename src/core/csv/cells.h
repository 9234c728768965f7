/* The cells of one row of a table: splitting them, reading them as numbers or text, and writing them. Nothing here
 * depends on the locale. */
#pragma once

#include "core/text.h"

enum { TL_CSV_MAX_COLUMNS = 1 << 20 };

typedef struct tl_dialect {
    char delimiter;    /* a space stands for any run of spaces and tabs */
    char decimal;      /* '.' or ',' */
    bool has_grouping; /* the other of the two may stand between thousands */
    bool exact;
} tl_dialect;

typedef struct tl_cell {
    const char *text; /* in the file's bytes, without the quotes and spaces around it */
    size_t length;
    double number; /* NaN if it is none */
} tl_cell;

/* Starts zeroed. The holder frees `cells`. */
typedef struct tl_record {
    tl_cell *cells;
    int count, capacity; /* `count` leaves out empty cells at the end */
    const char *next;    /* where the next row begins: past `end` if this one ran into it */
    bool unclosed;       /* it did so inside quotes */
} tl_record;

talus_status tl_record_reserve(tl_record *record, int cells);
/* Splits the row at `start`. There must be a newline at `end`, and 8 more bytes. */
talus_status tl_record_split(tl_record *record, const tl_dialect *dialect, const char *start, const char *end);

/* The number that a cell's text is, or NaN. */
double tl_cell_number(const char *text, size_t length, const tl_dialect *dialect);
/* The same, with a decimal point. */
double tl_text_number(const char *text);
/* Whether the cell is a number, or the word nan, inf, -inf, true or false. */
bool tl_cell_any_number(const tl_cell *cell, double *number);
/* Whether the cell is empty, or a word such as NA. */
bool tl_cell_is_missing(const tl_cell *cell);
/* Replaces `text` by the cell's, in UTF-8, with spaces for control characters. */
void tl_cell_text(const tl_cell *cell, tl_text *text);

/* Appends `cell`, quoted if need be. Text that a spreadsheet would run as a formula gets an apostrophe first. */
void tl_cell_write(tl_text *table, const char *cell);
/* Appends the shortest form, of those tried, that reads back as the same f32 or f64. */
void tl_cell_write_number(tl_text *table, double number, bool is_f32);
