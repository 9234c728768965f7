/* The stiffness of one element of modulus 1, whose side along x is 1. */
#pragma once

#include "topopt/kernels/arguments.kernel.h"
#include "topopt/problem/structure.h"

#include <talus/compute.h>

typedef struct tl_stiffness {
    double couplings[TL_COUPLINGS];
    float narrow_couplings[TL_COUPLINGS];
    /* For each axis, the absolute sum of a row of its matrix, and its share of that of a uniform mesh. */
    double lone[3], uniform[3];
} tl_stiffness;

tl_stiffness tl_stiffness_of(const tl_structure *structure);
/* A kernel's tl_element. It points into `stiffness`. */
talus_argument tl_stiffness_argument(const tl_stiffness *stiffness, talus_dtype type);
