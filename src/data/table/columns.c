/* Which columns of a table are its features, and which its targets. */
#include "core/suggest.h"
#include "data/table/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* How a column goes that has no name of its own. */
static const char numbered[] = "column ";

typedef struct chooser {
    const tl_csv *csv;
    tl_arena *arena;
    tl_name_set names;
    int *named;      /* by name: its column, or -1 if several have it */
    bool *is_picked; /* by column */
} chooser;

static const char *header_of(const chooser *self, int column) {
    return self->csv->names ? self->csv->names[column] : "";
}

static talus_status index_header(chooser *self) {
    size_t width = (size_t)self->csv->width;
    self->named = tl_arena_alloc(self->arena, width, sizeof *self->named);
    self->is_picked = tl_arena_alloc(self->arena, width, sizeof *self->is_picked);
    for (int column = 0; column < self->csv->width; column++) {
        const char *name = header_of(self, column);
        int32_t known = self->names.count, number = tl_name_add(&self->names, name, strlen(name));
        if (number < 0 || !self->named || !self->is_picked)
            return tl_out_of_memory();
        self->named[number] = number == known && *name ? column : -1;
    }
    return TALUS_OK;
}

/* -1 if there is none. */
static int find_name(const chooser *self, const char *name) {
    int32_t number = tl_name_find(&self->names, name, strlen(name));
    int found = number >= 0 ? self->named[number] : -1;
    if (number < 0 && strncmp(name, numbered, strlen(numbered)) == 0) {
        double place = tl_text_number(name + strlen(numbered));
        return place >= 1 && place <= self->csv->width ? (int)place - 1 : -1;
    }
    for (int column = 0, matches = 0; number < 0 && column < self->csv->width; column++)
        if (strcasecmp(header_of(self, column), name) == 0)
            found = ++matches == 1 ? column : -1;
    return found;
}

static talus_status refuse_name(const chooser *self, const char *name, const char *why) {
    const tl_csv *csv = self->csv;
    if (!csv->names)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has %d columns and no header, so none is \"%s\"%s; add a header, or give numbers from 1 "
                       "with --features and --target",
                       csv->source->name, csv->width, name, why);
    if (tl_name_find(&self->names, name, strlen(name)) >= 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: several columns are named \"%s\"; rename them, or give a number from 1",
                       csv->source->name, name);
    const char *nearest = tl_suggest(name, csv->names, csv->width);
    if (nearest && self->is_picked[find_name(self, nearest) < 0 ? 0 : find_name(self, nearest)])
        nearest = NULL;
    return tl_fail(TALUS_BAD_INPUT, "%s: has no column \"%s\"%s%s%s", csv->source->name, name, why,
                   nearest ? tl_did_you_mean(nearest).text : "; its columns are ",
                   nearest ? "" : tl_names_label((tl_texts){csv->width, csv->names}).text);
}

static talus_status pick(chooser *self, int column, tl_picks *picks) {
    const char *name = header_of(self, column);
    if (find_name(self, name) != column)
        name = tl_arena_format(self->arena, "%s%d", numbered, column + 1);
    else
        name = tl_arena_format(self->arena, "%s", name);
    picks->texts = tl_arena_grow(self->arena, picks->texts, (size_t)picks->count, sizeof *picks->texts);
    picks->columns = tl_arena_grow(self->arena, picks->columns, (size_t)picks->count, sizeof *picks->columns);
    if (!name || !picks->texts || !picks->columns)
        return tl_out_of_memory();
    if (self->is_picked[column])
        return tl_fail(TALUS_BAD_INPUT, "%s: \"%s\" is chosen twice; a column is either one feature or one target",
                       self->csv->source->name, name);
    self->is_picked[column] = true;
    picks->texts[picks->count] = name;
    picks->columns[picks->count++] = column;
    return TALUS_OK;
}

/* A name, a number from 1, or a range of numbers. */
static talus_status pick_word(chooser *self, const char *word, tl_picks *picks) {
    if (find_name(self, word) >= 0)
        return pick(self, find_name(self, word), picks);
    char *end;
    long first = strtol(word, &end, 10), last = first;
    if (end != word && *end == '-')
        last = strtol(end + 1, &end, 10);
    if (end == word || *end)
        return refuse_name(self, word, "");
    if (first < 1 || last < first || last > self->csv->width)
        return tl_fail(TALUS_BAD_INPUT, "%s: has no column %s; its columns are numbered 1 to %d",
                       self->csv->source->name, word, self->csv->width);
    for (long column = first; column <= last; column++)
        TL_TRY(pick(self, (int)column - 1, picks));
    return TALUS_OK;
}

static talus_status pick_list(chooser *self, const char *list, tl_picks *picks) {
    if (find_name(self, list) >= 0)
        return pick_word(self, list, picks);
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        size_t span = strcspn(at, ","), length = span;
        while (length > 0 && at[length - 1] == ' ')
            length--;
        const char *word = tl_arena_format(self->arena, "%.*s", (int)length, at);
        TL_TRY(word ? pick_word(self, word, picks) : tl_out_of_memory());
        if (!*(at += span))
            return TALUS_OK;
    }
}

static talus_status pick_named(chooser *self, tl_texts names, tl_picks *picks) {
    for (int64_t i = 0; i < names.count; i++) {
        int column = find_name(self, names.values[i]);
        TL_TRY(column >= 0 ? pick(self, column, picks)
                           : refuse_name(self, names.values[i], ", which the model was trained on"));
    }
    return TALUS_OK;
}

/* A row's number tells nothing of other items, and in a sorted table it gives the label away. */
static bool is_index(const chooser *self, int column) {
    const char *name = header_of(self, column);
    return column == 0 && self->csv->names && self->csv->width > 1 &&
           (!*name || !strcasecmp(name, "id") || !strcmp(name, "Unnamed: 0"));
}

static talus_status pick_rest(chooser *self, const tl_notices *notices, tl_picks *picks) {
    const tl_csv *csv = self->csv;
    for (int column = 0; column < csv->width; column++)
        if (!self->is_picked[column] && is_index(self, column))
            tl_notify(notices, "%s: column 1 is taken for an index, and left out; to keep it, list it in --features",
                      csv->source->name);
        else if (!self->is_picked[column])
            TL_TRY(pick(self, column, picks));
    if (picks->count == 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has no column beside the target; separate the cells with commas, semicolons or tabs",
                       csv->source->name);
    return TALUS_OK;
}

/* Where names cannot be matched, a table of just the right width is taken in order. */
static bool goes_in_order(const chooser *self, const tl_data_request *request) {
    int64_t wanted = request->feature_names.count + (request->inputs_only ? 0 : request->target_names.count);
    bool is_numbered =
        request->feature_names.count > 0 && strncmp(request->feature_names.values[0], numbered, strlen(numbered)) == 0;
    return self->csv->width == wanted &&
           (request->inputs_only ? is_numbered || !self->csv->names : !is_numbered && !self->csv->names);
}

static talus_status pick_targets(chooser *self, const tl_data_request *request, bool in_order, tl_picks *targets) {
    int width = self->csv->width;
    if (request->target)
        return pick_list(self, request->target, targets);
    if (request->inputs_only || request->column_names.count == 1)
        return TALUS_OK;
    if (request->target_names.count > 0 && !in_order && !request->features)
        return pick_named(self, request->target_names, targets);
    for (int column = width - (in_order ? (int)request->target_names.count : 1); column < width; column++)
        TL_TRY(pick(self, column, targets));
    return TALUS_OK;
}

talus_status tl_pick_columns(const tl_csv *csv, const tl_data_request *request, tl_arena *arena, tl_picks *features,
                             tl_picks *targets) {
    chooser self = {.csv = csv, .arena = arena, .names.arena = arena};
    TL_TRY(index_header(&self));
    bool in_order = goes_in_order(&self, request);
    if (in_order && !csv->names && !request->features && find_name(&self, request->feature_names.values[0]) < 0)
        tl_notify(request->notices, "%s: has no header, so its columns are taken to be %s, in that order",
                  csv->source->name, tl_names_label(request->feature_names).text);
    TL_TRY(pick_targets(&self, request, in_order, targets));
    if (request->features)
        return pick_list(&self, request->features, features);
    if (request->feature_names.count > 0 && !in_order)
        return pick_named(&self, request->feature_names, features);
    return pick_rest(&self, request->notices, features);
}
