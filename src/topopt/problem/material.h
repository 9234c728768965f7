/* The elastic material, with a Young's modulus of 1. */
#pragma once

#include "topopt/problem/problem.h"

typedef struct tl_lame {
    double first, shear;
} tl_lame;

/* In two dimensions, for plane stress. */
static inline tl_lame tl_lame_constants(const tl_topopt_problem *problem) {
    double ratio = problem->material.poisson_ratio;
    return (tl_lame){ratio / ((1 + ratio) * (1 - (problem->dimensions - 1) * ratio)), 0.5 / (1 + ratio)};
}
