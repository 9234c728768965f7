/* Libraries that only a few jobs need, and that talus therefore does not link. */
#pragma once

#include "core/error.h"

#include <stdbool.h>

typedef struct tl_on_demand {
    const char *variable;       /* of the environment: names the one file to try */
    const char *const *sonames; /* for the system's loader; ends in NULL */
    const char *pattern;        /* of files under conda's or a virtual environment's folder, with wildcards */
    /* Fills the caller's table from an open library. False if it lacks a function or is too old. */
    bool (*bind)(void *library, void *table);
    const char *remedy;
} tl_on_demand;

/* Binds the first copy that will do. A failure is TALUS_BAD_INPUT, and says what to install. */
talus_status tl_on_demand_open(const tl_on_demand *wanted, const char *name, void *table);
