/* The parts of the case list. Each ends in a case with no name. */
#pragma once

#include "plan/cases.h"

#define SQUARE(size, stride, dilation, before, after)                                                                  \
    {                                                                                                                  \
        2, {size, size}, {stride, stride}, {dilation, dilation}, {before, before}, {                                   \
            after, after                                                                                               \
        }                                                                                                              \
    }

extern const tl_case tl_product_cases[], tl_reduction_cases[], tl_move_cases[], tl_map_cases[],
    tl_normalisation_cases[], tl_wide_product_cases[];
