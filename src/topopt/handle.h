/* What a talus_topopt holds. It owns all of it. */
#pragma once

#include "topopt/checkpoint.h"

#include <talus/talus.h>

struct talus_topopt {
    tl_topopt_problem problem;
    tl_structure structure;
    const char *device_name; /* as asked for */
    int threads;
    talus_dtype type;
    tl_notices notices;
    tl_snapshot resumed; /* until the first analysis */
    talus_context *context;
    tl_optimiser optimiser;
    bool is_analysed;
    double seconds;
};
