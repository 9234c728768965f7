/* The scan, for the other algorithms. */
#pragma once

#include "algorithms/operands.h"

/* The kernels of a TALUS_OPERATOR, which belong to its program or to the context. */
typedef struct tl_operator {
    const talus_kernel *reduce, *scan;
    int64_t bytes, tile; /* of an element; elements in a group's share */
} tl_operator;

/* "sum", "min" or "max". */
talus_status tl_builtin_operator(talus_context *context, const char *name, int32_t type, tl_operator *found);

/* Of the working memory that reducing or scanning `count` elements needs. */
int64_t tl_fold_bytes(const tl_operator *by, int64_t count);
/* All three are views of TALUS_RAW. */
talus_status tl_scan(talus_context *context, const tl_operator *by, int64_t count, talus_argument input,
                     talus_argument output, talus_argument working, bool is_exclusive);
