#include "train/figures.h"

#include "core/suggest.h"
#include "train/handles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const talus_array *copy_array(tl_arena *arena, const tl_array *array) {
    talus_array copy = {.array = {.dtype = array->dtype,
                                  .shape = array->shape,
                                  .data = tl_arena_copy(arena, array->data, tl_array_bytes(array))}};
    return copy.array.data ? tl_arena_copy(arena, &copy, sizeof copy) : NULL;
}

void tl_figures_add(talus_figures *figures, const char *prefix, tl_figure figure, const tl_array *array) {
    if (figures->failed)
        return;
    tl_figure *list = tl_arena_grow(&figures->arena, figures->list, (size_t)figures->count, sizeof *list);
    figure.name = tl_arena_format(&figures->arena, "%s%s", prefix, figure.name);
    figure.array = array ? copy_array(&figures->arena, array) : NULL;
    figures->failed = !list || !figure.name || (array && !figure.array);
    if (figures->failed)
        return;
    figures->list = list;
    list[figures->count++] = figure;
}

void tl_figures_add_all(talus_figures *figures, const char *prefix, const talus_figures *more) {
    for (int i = 0; i < more->count; i++)
        tl_figures_add(figures, prefix, more->list[i], more->list[i].array ? &more->list[i].array->array : NULL);
}

talus_status tl_figures_check(const talus_figures *figures) {
    return figures->failed ? tl_out_of_memory() : TALUS_OK;
}

void tl_figures_release(talus_figures *figures) {
    tl_arena_release(&figures->arena);
    *figures = (talus_figures){0};
}

static const tl_figure *look_up(const talus_figures *figures, const char *name) {
    for (int i = 0; i < figures->count; i++)
        if (strcmp(figures->list[i].name, name) == 0)
            return &figures->list[i];
    return NULL;
}

talus_status tl_figures_find(const talus_figures *figures, const char *name, const tl_figure **figure) {
    *figure = look_up(figures, name);
    if (*figure)
        return TALUS_OK;
    tl_suggestion suggestion = {.word = name};
    tl_text names = {0};
    for (int i = 0; i < figures->count; i++) {
        tl_suggestion_offer(&suggestion, figures->list[i].name);
        tl_text_printf(&names, "%s%s", i ? ", " : "", figures->list[i].name);
    }
    tl_set_message("there is no figure \"%s\" among %s%s", name, tl_text_string(&names),
                   tl_did_you_mean(suggestion.nearest).text);
    tl_text_release(&names);
    return TALUS_BAD_INPUT;
}

bool tl_figure_has_value(const tl_figure *figure) {
    return !figure->array || figure->array->array.shape.rank == 1;
}

talus_status tl_figures_hand_over(talus_figures *figures, talus_figures **handle) {
    TL_TRY(tl_figures_check(figures));
    if (!handle)
        return TALUS_OK;
    *handle = malloc(sizeof **handle);
    if (!*handle)
        return tl_out_of_memory();
    **handle = *figures;
    *figures = (talus_figures){0};
    return TALUS_OK;
}

talus_status tl_figures_deliver(const talus_figures *figures, talus_figures_fn callback, void *user) {
    TL_TRY(tl_figures_check(figures));
    return callback && callback(figures, user) ? tl_fail(TALUS_CANCELLED, "interrupted") : TALUS_OK;
}

static talus_status give(const tl_figure *found, talus_figure *figure) {
    TL_TRY(tl_result_check("talus_figure", figure));
    talus_figure facts = {
        .name = found->name, .value = found->value, .array = found->array, .is_share = found->is_share};
    tl_result_write(figure, &facts, sizeof facts);
    return TALUS_OK;
}

int64_t talus_figures_count(const talus_figures *figures) {
    return figures ? figures->count : 0;
}

talus_status talus_figures_at(const talus_figures *figures, int64_t index, talus_figure *figure) {
    TL_REQUIRE(figures);
    TL_REQUIRE(figure);
    if (index < 0 || index >= figures->count)
        return tl_fail(TALUS_BAD_INPUT, "%s: index is %lld; give one from 0 to %d", __func__, (long long)index,
                       figures->count - 1);
    return give(&figures->list[index], figure);
}

talus_status talus_figures_find(const talus_figures *figures, const char *name, talus_figure *figure) {
    TL_REQUIRE(figures);
    TL_REQUIRE(name);
    TL_REQUIRE(figure);
    const tl_figure *found = NULL;
    TL_TRY(tl_figures_find(figures, name, &found));
    return give(found, figure);
}

double talus_figures_value(const talus_figures *figures, const char *name) {
    const tl_figure *found = figures && name ? look_up(figures, name) : NULL;
    return found ? found->value : NAN;
}

void talus_figures_destroy(talus_figures *figures) {
    if (figures)
        tl_figures_release(figures);
    free(figures);
}
