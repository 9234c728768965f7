/* Each row of the result is a row of each part in turn. */
#pragma once

#include "kernel/index.h"

enum { TL_CONCAT_PARTS = 8 };

typedef struct tl_concat_params {
    talus_index type, rows, parts;
    talus_index starts[TL_CONCAT_PARTS + 1]; /* each part's first column, and after the last the width of a row */
} tl_concat_params;
