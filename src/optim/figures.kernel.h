/* What the minimiser's kernels and its host code agree on. Vectors are padded with zeros to whole tiles. A kernel that
 * sums writes a part of each figure for each slice of the vectors, as [figure][slice], and `total` joins them. */
#pragma once

enum { TL_CPU_TILE = 64, TL_GPU_TILE = 256 };
/* A group multiplies a chunk of the history's vectors by at most this many others. By two others, a GPU's takes two
 * chunks: with fewer sums, its compiler saves registers by waiting for each load before it begins the next. */
enum { TL_CHUNK = 8, TL_MOST_PROBES = 4 };

typedef enum tl_method { TL_UNCONSTRAINED, TL_BOUNDED, TL_PENALISED } tl_method;

/* Of a step s along a direction d, from x0 and g0 to x and g. */
enum {
    TL_TERMS,
    TL_FIRST_SLOPE, /* g0.d */
    TL_SLOPE,       /* g.d */
    TL_LINEAR,      /* g0.s */
    TL_CURVATURE,   /* s.y */
    TL_Y_SQUARES,
    TL_S_SQUARES,
    TL_X_SQUARES,
    TL_G_SQUARES,
    TL_G_LARGEST,
    TL_STEP_FIGURES
};

/* The same as bounds or the penalty alter them. They follow the step's. */
enum {
    TL_ACTING_FIRST_SLOPE,
    TL_ACTING_SLOPE,
    TL_ACTING_Y_SQUARES,
    TL_ACTING_G_SQUARES,
    TL_STOPPED, /* variables that met a bound, or zero */
    TL_CHANGED, /* variables that were held and are not at a bound that holds them, or the reverse */
    TL_PENALTY,
    TL_PENALTY_CHANGE,
    TL_ACTING_G_LARGEST,
    TL_MINUS_FIRST_BREAKPOINT,
    TL_ACTING_FIGURES
};

/* Of the variables that meet a bound by time t along the steepest descent, each with a step z. */
enum {
    TL_MET_G_SQUARES,
    TL_MET_LINEAR,
    TL_MET_Z_SQUARES,
    TL_LAST_BREAKPOINT,
    TL_MINUS_NEXT_BREAKPOINT,
    TL_MET_FIGURES
};

/* The products with the history come after any of those. */
enum { TL_FIRST_PRODUCT = TL_STEP_FIGURES + TL_ACTING_FIGURES };
