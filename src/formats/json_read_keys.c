#include "formats/json_keys.h"

#include "core/suggest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static talus_status refuse_value(const tl_key *key, const char *wanted, const json_t *value) {
    return tl_fail(TALUS_BAD_INPUT, "\"%s\" must be %s, not %s", key->name, wanted, tl_json_label(value).text);
}

static talus_status check_range(const tl_key *key, const json_t *value, double number) {
    bool is_low = key->above_low ? number <= key->low : number < key->low;
    if (!is_low && (key->below_high ? number < key->high : number <= key->high))
        return TALUS_OK;
    const char *low = key->above_low ? "above" : "at least", *high = key->below_high ? "below" : "at most";
    char wanted[64];
    snprintf(wanted, sizeof wanted, "%s %.15g", is_low ? low : high, is_low ? key->low : key->high);
    return refuse_value(key, wanted, value);
}

static talus_status read_integer(const tl_key_reader *reader, const json_t *value, const tl_key *key, int64_t *field) {
    double number = json_number_value(value);
    if (!json_is_number(value) || (number != trunc(number) && !reader->lenient))
        return refuse_value(key, key->kind == TL_KEY_WIDTH ? "a whole number or \"classes\"" : "a whole number", value);
    TL_TRY(check_range(key, value, trunc(number)));
    if (json_is_real(value) && fabs(number) >= 0x1p63)
        return refuse_value(key, "smaller", value);
    *field = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    return TALUS_OK;
}

static talus_status read_integers(const tl_key_reader *reader, const json_t *list, const tl_key *key, int64_t *fields) {
    for (size_t i = 0; i < json_array_size(list); i++)
        TL_TRY(read_integer(reader, json_array_get(list, i), key, &fields[i]));
    return TALUS_OK;
}

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static talus_status read_sides(const tl_key_reader *reader, const json_t *list, const tl_key *key, tl_axes *axes) {
    for (int axis = 0; axis < axes->count; axis++) {
        const json_t *item = json_array_get(list, (size_t)axis);
        bool is_pair = json_is_array(item);
        if (is_pair && json_array_size(item) != 2)
            return refuse_value(key, "a number or [before, after] on each axis", item);
        TL_TRY(read_integer(reader, is_pair ? json_array_get(item, 0) : item, key, &axes->values[axis]));
        TL_TRY(read_integer(reader, is_pair ? json_array_get(item, 1) : item, key, &axes->after[axis]));
    }
    return TALUS_OK;
}

static talus_status read_axes(const tl_key_reader *reader, const json_t *value, const tl_key *key, tl_axes *axes) {
    bool is_padding = key->kind == TL_KEY_PADDING;
    *axes = (tl_axes){.for_all = json_is_number(value), .is_same = is_padding && is_text(value, "same")};
    if (axes->for_all && is_padding)
        TL_TRY(read_integer(reader, value, key, &axes->after[0]));
    if (axes->for_all)
        return read_integer(reader, value, key, &axes->values[0]);
    if (axes->is_same || (is_padding && is_text(value, "valid")))
        return TALUS_OK;
    size_t count = json_array_size(value);
    bool may_be_empty = reader->lenient && !key->required && json_is_array(value);
    if ((count == 0 && !may_be_empty) || count > TL_MAX_SPATIAL)
        return refuse_value(key,
                            is_padding ? "\"same\", a number, or a list of one for each of 1 to 3 spatial axes"
                                       : "a number, or a list of one for each of 1 to 3 spatial axes",
                            value);
    axes->count = (int)count;
    return is_padding ? read_sides(reader, value, key, axes) : read_integers(reader, value, key, axes->values);
}

static talus_status read_shape(const tl_key_reader *reader, const json_t *value, const tl_key *key, tl_shape *shape) {
    size_t rank = json_array_size(value);
    if (rank < 1 || rank > 1 + TL_MAX_SPATIAL)
        return refuse_value(key, "a list of the channels and up to 3 spatial extents, such as [1, 28, 28]", value);
    *shape = (tl_shape){.rank = (int)rank};
    return read_integers(reader, value, key, shape->dims);
}

static talus_status read_text(const tl_key_reader *reader, const json_t *value, const tl_key *key, const char **field) {
    if (!json_is_string(value))
        return refuse_value(key, "a text in double quotes", value);
    *field = tl_arena_copy(&reader->model->arena, json_string_value(value), json_string_length(value) + 1);
    return *field ? TALUS_OK : tl_out_of_memory();
}

static talus_status read_number(const json_t *value, const tl_key *key, double *field) {
    *field = json_number_value(value);
    return json_is_number(value) ? check_range(key, value, *field) : refuse_value(key, "a number", value);
}

static talus_status read_word(const json_t *value, const tl_key *key, void *field) {
    int index = 0;
    TL_TRY(tl_choose(key->name, json_string_value(value), key->choices, &index));
    if (key->kind == TL_KEY_NUMBER)
        *(double *)field = -1 - index;
    else
        *(int64_t *)field = -1 - index;
    return TALUS_OK;
}

/* Counts the numbers in `value`, and stores them too unless `values` is NULL. */
static talus_status read_rows(const tl_key_reader *reader, const json_t *value, const tl_key *key, void *values,
                              int64_t *count) {
    if (!json_is_array(value)) {
        int64_t at = (*count)++;
        if (!values)
            return TALUS_OK;
        return key->kind == TL_KEY_NUMBERS ? read_number(value, key, (double *)values + at)
                                           : read_integer(reader, value, key, (int64_t *)values + at);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (json_array_size(json_array_get(value, i)) != json_array_size(json_array_get(value, 0)))
            return tl_fail(TALUS_BAD_INPUT, "the rows of \"%s\" differ in length; make them equal", key->name);
        TL_TRY(read_rows(reader, json_array_get(value, i), key, values, count));
    }
    return TALUS_OK;
}

static talus_status read_numbers(const tl_key_reader *reader, const json_t *value, const tl_key *key, void *field) {
    int64_t count = 0, stored = 0;
    TL_TRY(read_rows(reader, value, key, NULL, &count));
    if (count == 0)
        return refuse_value(key, "a number or a list of numbers", value);
    void *values = tl_arena_alloc(&reader->model->arena, (size_t)count, sizeof(double));
    TL_TRY(values ? read_rows(reader, value, key, values, &stored) : tl_out_of_memory());
    if (key->kind == TL_KEY_NUMBERS)
        *(tl_numbers *)field = (tl_numbers){count, values};
    else
        *(tl_integers *)field = (tl_integers){count, values};
    return TALUS_OK;
}

static talus_status read_list(const tl_key_reader *reader, json_t *value, const tl_key *key, tl_list *list) {
    if (!json_is_array(value))
        return refuse_value(key, "a list of objects", value);
    if (json_array_size(value) > TL_MAX_LAYERS)
        return refuse_value(key, "a list of at most 4096", value);
    list->count = (int)json_array_size(value);
    list->items = tl_arena_alloc(&reader->model->arena, json_array_size(value) + 1, key->item_size);
    if (!list->items)
        return tl_out_of_memory();
    for (size_t i = 0; i < json_array_size(value); i++) {
        char *item = (char *)list->items + i * key->item_size;
        if (key->item_defaults)
            memcpy(item, key->item_defaults, key->item_size);
        talus_status status = tl_read_keys(reader, json_array_get(value, i), TL_TABLES(key->members), item);
        if (status != TALUS_OK)
            return tl_fail_at(status, "item %zu of \"%s\"", i + 1, key->name);
    }
    return TALUS_OK;
}

static talus_status read_group(const tl_key_reader *reader, json_t *value, const tl_key *key, void *field) {
    if (key->kind == TL_KEY_NAMED && !json_is_object(value)) {
        tl_key first = key->members[0];
        first.name = key->name;
        return tl_read_value(reader, value, &first, (char *)field + first.offset);
    }
    if (key->kind == TL_KEY_OPTION) {
        *(bool *)field = !json_is_false(value);
        if (json_is_boolean(value))
            return TALUS_OK;
    }
    if (!json_is_object(value))
        return refuse_value(key, key->kind == TL_KEY_OPTION ? "true, false or an object" : "an object in braces",
                            value);
    talus_status status = tl_read_keys(reader, value, TL_TABLES(key->members), field);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", key->name);
}

talus_status tl_read_value(const tl_key_reader *reader, json_t *value, const tl_key *key, void *field) {
    if (key->kind == TL_KEY_CUSTOM)
        return TALUS_OK;
    if (key->kind == TL_KEY_NUMBERS || key->kind == TL_KEY_INTEGERS)
        return read_numbers(reader, value, key, field);
    if (key->kind == TL_KEY_TEXTS) {
        const char **texts = NULL;
        int count = 0;
        TL_TRY(tl_read_texts(reader, value, key->name, &texts, &count));
        *(tl_texts *)field = (tl_texts){count, texts};
        return TALUS_OK;
    }
    if (key->kind == TL_KEY_LIST)
        return read_list(reader, value, key, field);
    if (reader->lenient && key->kind != TL_KEY_AXES && key->kind != TL_KEY_SHAPE && json_array_size(value) > 0)
        value = json_array_get(value, 0);
    if ((key->kind == TL_KEY_NUMBER || key->kind == TL_KEY_INTEGER) && key->choices && json_is_string(value))
        return read_word(value, key, field);
    switch (key->kind) {
    case TL_KEY_WIDTH:
    case TL_KEY_INTEGER:
        if (key->kind == TL_KEY_INTEGER || !is_text(value, "classes"))
            return read_integer(reader, value, key, field);
        *(int64_t *)field = TL_AS_MANY_AS_CLASSES;
        return TALUS_OK;
    case TL_KEY_NUMBER: return read_number(value, key, field);
    case TL_KEY_FLAG:
        *(bool *)field = json_is_true(value);
        return json_is_boolean(value) ? TALUS_OK : refuse_value(key, "true or false", value);
    case TL_KEY_CHOICE:
        if (!json_is_string(value))
            return refuse_value(key, "a name in double quotes", value);
        return tl_choose(key->name, json_string_value(value), key->choices, field);
    case TL_KEY_LAYER:
    case TL_KEY_TEXT: return read_text(reader, value, key, (const char **)field);
    case TL_KEY_AXES:
    case TL_KEY_PADDING: return read_axes(reader, value, key, field);
    case TL_KEY_SHAPE: return read_shape(reader, value, key, field);
    default: return read_group(reader, value, key, field);
    }
}

talus_status tl_read_texts(const tl_key_reader *reader, json_t *value, const char *key, const char ***texts,
                           int *count) {
    *count = json_is_array(value) ? (int)json_array_size(value) : value != NULL;
    *texts = (const char **)tl_arena_alloc(&reader->model->arena, (size_t)*count + 1, sizeof(char *));
    if (!*texts)
        return tl_out_of_memory();
    for (int i = 0; i < *count; i++)
        TL_TRY(read_text(reader, json_is_array(value) ? json_array_get(value, (size_t)i) : value,
                         &(tl_key){.name = key}, &(*texts)[i]));
    return TALUS_OK;
}

static bool is_overridden(const tl_read_options *options, const char *name) {
    size_t length = strlen(name);
    for (int i = 0; i < options->override_count; i++) {
        const char *path = options->overrides[i];
        for (const char *at = path; *at && *at != '='; at++)
            if ((at == path || at[-1] == '.') && strncmp(at, name, length) == 0 &&
                (at[length] == '=' || at[length] == '.'))
                return true;
    }
    return false;
}

static talus_status check_known(const tl_key_reader *reader, const char *name, const tl_key *const *tables) {
    tl_suggestion suggestion = {.word = name};
    tl_text known = {0};
    for (const tl_key *const *table = tables; *table; table++)
        for (const tl_key *key = *table; key->name; key++)
            if (strcmp(key->name, name) == 0)
                return TALUS_OK;
    for (const tl_key *const *table = tables; *table; table++)
        for (const tl_key *key = *table; key->name; key++) {
            tl_suggestion_offer(&suggestion, key->name);
            tl_text_printf(&known, "%s%s", known.length ? ", " : "; the keys here are ", key->name);
        }
    tl_label nearest = tl_did_you_mean(suggestion.nearest);
    talus_status status = TALUS_OK;
    if (reader->lenient && !is_overridden(reader->lenient, name))
        tl_notify(reader->lenient->notices, "%s: %s: Marvin ignores the key \"%.200s\", and so does talus%s",
                  reader->model->source, reader->place, name, nearest.text);
    else
        status = tl_fail(TALUS_BAD_INPUT, "unknown key \"%.200s\"%s", name,
                         suggestion.nearest ? nearest.text : tl_text_string(&known));
    tl_text_release(&known);
    return status;
}

talus_status tl_read_keys(const tl_key_reader *reader, json_t *object, const tl_key *const *tables, void *target) {
    if (!json_is_object(object))
        return tl_fail(TALUS_BAD_INPUT, "it must be an object in braces, not %s", tl_json_label(object).text);
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
        TL_TRY(check_known(reader, json_object_iter_key(member), tables));
    for (; *tables; tables++)
        for (const tl_key *key = *tables; key->name; key++) {
            json_t *value = json_object_get(object, key->name);
            if (value)
                TL_TRY(tl_read_value(reader, value, key, (char *)target + key->offset));
            else if (key->required)
                return tl_fail(TALUS_BAD_INPUT, "the key \"%s\" is missing; add it", key->name);
        }
    return TALUS_OK;
}
