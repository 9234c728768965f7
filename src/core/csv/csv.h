/* Tables of text, as people save them. The encoding, the delimiter, the decimal mark, a title and the header are found
 * from the first rows. The file is read a piece at a time, so memory does not grow with it. Messages count rows and
 * columns from 1, as a spreadsheet shows them. */
#pragma once

#include "core/arena.h"
#include "core/arrays/source.h"
#include "core/csv/cells.h"

#include <iconv.h>

enum { TL_CSV_MAX_ROW_BYTES = 16 << 20 };

/* It borrows its source and notices. Close it whether or not opening worked. */
typedef struct tl_csv {
    int width;
    const char **names; /* `width` of them, in UTF-8, or NULL if there is no header */
    tl_record record;   /* the current row, with at least `width` cells; it lasts until the next */
    int64_t row;

    tl_source *source;
    const tl_notices *notices;
    tl_arena arena;
    tl_dialect dialect;
    tl_bytes header; /* its line, to know it where files were joined */
    char *buffer, *at, *end;
    size_t room; /* in the buffer, besides that for one piece */
    bool drained, is_utf16;
    iconv_t utf16;
    char *undecoded;
    size_t undecoded_size;
} tl_csv;

/* Whether a file that begins so is text, in an encoding that is read here. */
bool tl_csv_is_text(tl_bytes start);

/* Unless `exact`, a number of over 15 digits may be wrong in the last bits of a double, which is much faster. */
talus_status tl_csv_open(tl_csv *csv, tl_source *source, bool exact, const tl_notices *notices);
void tl_csv_close(tl_csv *csv);

/* Moves to the next row that is not empty. */
talus_status tl_csv_next(tl_csv *csv, bool *ended);

/* Has at least so many bytes between `at` and `end`, or all that are left. The current row is lost. */
talus_status tl_csv_read_ahead(tl_csv *csv, size_t bytes);

/* Puts the file, the current row and a column before the thread's message, and gives TALUS_BAD_INPUT. */
talus_status tl_csv_blame(const tl_csv *csv, int column);
/* The failure for a cell that should be a number. `remedy` is for one that holds text. */
talus_status tl_csv_refuse_cell(const tl_csv *csv, int column, const char *remedy);

/* layout.c, for tl_csv_open: settles the dialect, width and names from the buffer, and moves to the first data. */
talus_status tl_csv_find_layout(tl_csv *csv);
