/* Named results. A zeroed talus_figures is empty, and owns all that is added to it. When memory runs out `failed` is
 * set and later additions do nothing, so one check at the end is enough. */
#pragma once

#include "core/arena.h"
#include "core/array.h"

#include <talus/talus.h>

typedef struct tl_figure {
    const char *name;
    double value;
    bool is_share;            /* from 0 to 1, and better when higher */
    const talus_array *array; /* or NULL */
} tl_figure;

struct talus_figures {
    tl_arena arena;
    int count;
    tl_figure *list;
    bool failed;
};

/* The name is `prefix`, then the figure's. The figure's array is ignored; `array`, unless NULL, is copied. */
void tl_figures_add(talus_figures *figures, const char *prefix, tl_figure figure, const tl_array *array);
void tl_figures_add_all(talus_figures *figures, const char *prefix, const talus_figures *more);
talus_status tl_figures_check(const talus_figures *figures);
void tl_figures_release(talus_figures *figures);

/* Fails with the nearest name. */
talus_status tl_figures_find(const talus_figures *figures, const char *name, const tl_figure **figure);
/* False for a matrix, which no one number stands for. */
bool tl_figure_has_value(const tl_figure *figure);

/* Moves the figures to a handle, unless `handle` is NULL. Release them afterwards in any case. */
talus_status tl_figures_hand_over(talus_figures *figures, talus_figures **handle);
/* Does nothing if `callback` is NULL. Gives TALUS_CANCELLED if it asks for that. */
talus_status tl_figures_deliver(const talus_figures *figures, talus_figures_fn callback, void *user);
