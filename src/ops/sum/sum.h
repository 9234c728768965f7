/* For the pass that splits sums. */
#pragma once

#include "ops/op.h"

extern const tl_op tl_op_sum;
