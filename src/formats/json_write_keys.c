#include "formats/json_keys.h"

#include <stdlib.h>
#include <string.h>

static json_t *with_item(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *tl_write_texts(const char *const *texts, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        list = with_item(list, json_string(texts[i]));
    return list;
}

json_t *tl_write_integers(const int64_t *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        list = with_item(list, json_integer(values[i]));
    return list;
}

json_t *tl_write_numbers(const tl_numbers *numbers) {
    if (numbers->count == 1)
        return json_real(numbers->values[0]);
    json_t *list = json_array();
    for (int64_t i = 0; i < numbers->count; i++)
        list = with_item(list, json_real(numbers->values[i]));
    return list;
}

static json_t *write_axes(const tl_axes *axes, bool is_padding) {
    if (axes->is_same)
        return json_string("same");
    if (axes->for_all)
        return json_integer(axes->values[0]);
    if (!is_padding || memcmp(axes->values, axes->after, sizeof axes->after) == 0)
        return tl_write_integers(axes->values, axes->count);
    json_t *list = json_array();
    for (int axis = 0; axis < axes->count; axis++)
        list = with_item(list, tl_write_integers((int64_t[]){axes->values[axis], axes->after[axis]}, 2));
    return list;
}

static json_t *write_group(const tl_key *members, const void *field, const void *usual) {
    json_t *object = json_object();
    if (tl_write_keys(object, members, field, usual))
        return object;
    json_decref(object);
    return NULL;
}

static json_t *write_value(const tl_key *key, const void *field, const void *usual);

static json_t *write_named(const tl_key *key, const void *field, const void *usual) {
    const tl_key *first = key->members;
    const char *choice = (const char *)field + first->offset;
    json_t *object = write_group(key->members, field, usual), *name = write_value(first, choice, choice);
    if (object && json_object_size(object) == (json_object_get(object, first->name) != NULL)) {
        json_decref(object);
        return name;
    }
    if (json_object_set_new(object, first->name, name) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *write_list(const tl_key *key, const tl_list *items) {
    void *zeros = calloc(1, key->item_size);
    json_t *list = zeros ? json_array() : NULL;
    for (int i = 0; list && i < items->count; i++)
        list = with_item(list, write_group(key->members, (const char *)items->items + (size_t)i * key->item_size,
                                           key->item_defaults ? key->item_defaults : zeros));
    free(zeros);
    return list;
}

static json_t *write_integer(const tl_key *key, int64_t number) {
    if (key->kind == TL_KEY_WIDTH && number == TL_AS_MANY_AS_CLASSES)
        return json_string("classes");
    return key->choices && number < 0 ? json_string(key->choices[-1 - number]) : json_integer(number);
}

static json_t *write_number(const tl_key *key, double number) {
    return key->choices && number < 0 ? write_integer(key, (int64_t)number) : json_real(number);
}

static json_t *write_value(const tl_key *key, const void *field, const void *usual) {
    switch (key->kind) {
    case TL_KEY_WIDTH:
    case TL_KEY_INTEGER: return write_integer(key, *(const int64_t *)field);
    case TL_KEY_NUMBER: return write_number(key, *(const double *)field);
    case TL_KEY_NUMBERS: return tl_write_numbers(field);
    case TL_KEY_INTEGERS:
        return tl_write_integers(((const tl_integers *)field)->values, ((const tl_integers *)field)->count);
    case TL_KEY_TEXTS: return tl_write_texts(((const tl_texts *)field)->values, ((const tl_texts *)field)->count);
    case TL_KEY_NAMED: return write_named(key, field, usual);
    case TL_KEY_LIST: return write_list(key, field);
    case TL_KEY_FLAG: return json_boolean(*(const bool *)field);
    case TL_KEY_CHOICE: return json_string(key->choices[*(const int *)field]);
    case TL_KEY_LAYER:
    case TL_KEY_TEXT: return *(const char *const *)field ? json_string(*(const char *const *)field) : json_null();
    case TL_KEY_AXES:
    case TL_KEY_PADDING: return write_axes(field, key->kind == TL_KEY_PADDING);
    case TL_KEY_SHAPE: return tl_write_integers(((const tl_shape *)field)->dims, ((const tl_shape *)field)->rank);
    case TL_KEY_CUSTOM: return json_null();
    case TL_KEY_OPTION:
    case TL_KEY_GROUP: break;
    }
    return key->kind == TL_KEY_OPTION && !*(const bool *)field ? json_false() : write_group(key->members, field, usual);
}

bool tl_write_keys(json_t *object, const tl_key *keys, const void *source, const void *defaults) {
    bool written = object != NULL;
    for (const tl_key *key = keys; written && key->name; key++) {
        const char *usual = (const char *)defaults + key->offset;
        json_t *value = write_value(key, (const char *)source + key->offset, usual);
        json_t *usual_value = write_value(key, usual, usual);
        if (key->kind != TL_KEY_CUSTOM && (key->required || !json_equal(value, usual_value)))
            written = json_object_set(object, key->name, value) == 0;
        json_decref(usual_value);
        json_decref(value);
    }
    return written;
}
