/* The words of a Matrix Market file, for its dense form (mtx.c) and its sparse one (sparse/matrix_market.c).
 * The text passes through a window of whole lines. */
#pragma once

#include "core/arrays/source.h"

typedef enum tl_mtx_field { TL_MTX_REAL, TL_MTX_INTEGER, TL_MTX_PATTERN } tl_mtx_field;
typedef enum tl_mtx_symmetry { TL_MTX_GENERAL, TL_MTX_SYMMETRIC, TL_MTX_SKEW } tl_mtx_symmetry;

/* It borrows its source. Close it whether or not opening worked. */
typedef struct tl_mtx {
    tl_source *source;
    bool is_sparse;
    tl_mtx_field field;
    tl_mtx_symmetry symmetry;
    int64_t rows, columns, entries; /* the last is how many a sparse file says that it stores */

    const char *word, *end; /* of the current word, which is empty at the end of a line or of the text */
    const char *limit;      /* of the window's whole lines, which has TL_SCAN_SLACK readable bytes after it */
    long long line;
    tl_text window;
    bool has_all; /* the source has no more */
} tl_mtx;

bool tl_mtx_recognise(tl_bytes start);

/* Reads the banner and the sizes. */
talus_status tl_mtx_open(tl_source *source, tl_mtx *file);
void tl_mtx_close(tl_mtx *file);

/* Move to the next word: wherever it is, or within this line. */
talus_status tl_mtx_advance(tl_mtx *file);
void tl_mtx_advance_in_line(tl_mtx *file);
/* Refuses any further word in this line. */
talus_status tl_mtx_end_line(tl_mtx *file);

/* Each reads the current word. `wanted` is for the message: "a row". */
talus_status tl_mtx_real(const tl_mtx *file, double *real);
talus_status tl_mtx_integer(const tl_mtx *file, int64_t least, const char *wanted, int64_t *integer);
talus_status tl_mtx_refuse_word(const tl_mtx *file, const char *wanted);

/* mtx.c. Reads the entries of a dense file. `array` comes zeroed, and the caller releases it after a failure. */
talus_status tl_mtx_read_dense(tl_mtx *file, tl_array *array);
/* Brings all that is left into the window. */
talus_status tl_mtx_take_rest(tl_mtx *file);
