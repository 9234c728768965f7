/* The node at hand: its inputs, outputs and attributes, and its refusal. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const tl_onnx_value harmless = {
    .shape = {1, {1, 1, 1, 1, 1, 1, 1, 1}}, .batch_axis = TL_ONNX_NO_AXIS, .batch_outer = 1};

tl_onnx_value tl_onnx_refuse(tl_onnx_import *in, const char *format, ...) {
    if (in->status != TALUS_OK)
        return harmless;
    char message[TL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    in->status = tl_fail(TALUS_BAD_INPUT, "%s", message);
    return harmless;
}

tl_onnx_value tl_onnx_lacks(tl_onnx_import *in, const char *what) {
    return tl_onnx_refuse(in, "talus does not support %s; export the model without that", what);
}

tl_onnx_value tl_onnx_invalid(tl_onnx_import *in, const char *what) {
    return tl_onnx_refuse(in, "%s; check the input's shape, or export the model again", what);
}

tl_onnx_value tl_onnx_mixes_items(tl_onnx_import *in) {
    return tl_onnx_refuse(in, "it depends on the size of the batch or mixes its items; export the model with a batch "
                              "of 1, which talus runs for each item");
}

bool tl_onnx_check(tl_onnx_import *in, talus_status status) {
    if (in->status == TALUS_OK)
        in->status = status;
    return in->status == TALUS_OK;
}

void *tl_onnx_scratch(tl_onnx_import *in, int64_t count, size_t size) {
    if (in->status != TALUS_OK || !tl_onnx_check(in, tl_onnx_charge(in->file, (double)count * (double)size)))
        return NULL;
    void *memory = tl_arena_alloc(&in->file->arena, (size_t)count + 1, size);
    in->status = memory ? TALUS_OK : tl_out_of_memory();
    return memory;
}

void tl_onnx_define(tl_onnx_import *in, const char *name, tl_onnx_value value) {
    if (in->status != TALUS_OK || !tl_onnx_check(in, tl_onnx_charge(in->file, 4 * sizeof value)))
        return;
    tl_onnx_value *values = tl_arena_grow(&in->file->arena, in->values, (size_t)in->value_count, sizeof value);
    if (!values || json_object_set_new_nocheck(in->places, name, json_integer(in->value_count)) != 0) {
        in->status = tl_out_of_memory();
        return;
    }
    in->values = values;
    values[in->value_count++] = value;
}

const tl_onnx_value *tl_onnx_find(const tl_onnx_import *in, const char *name) {
    const json_t *place = json_object_get(in->places, name);
    return place ? &in->values[json_integer_value(place)] : NULL;
}

const char *tl_onnx_first_output(const TlPb__Node *node) {
    for (size_t i = 0; i < node->n_outputs; i++)
        if (*node->outputs[i])
            return node->outputs[i];
    return "";
}

bool tl_onnx_is(const tl_onnx_import *in, const char *operation) {
    return strcmp(in->node->operation, operation) == 0;
}

bool tl_onnx_has_input(const tl_onnx_import *in, int index) {
    return index >= 0 && (size_t)index < in->node->n_inputs && *in->node->inputs[index];
}

tl_onnx_value tl_onnx_input(tl_onnx_import *in, int index) {
    if (in->status != TALUS_OK || !tl_onnx_has_input(in, index))
        return tl_onnx_invalid(in, "it has too few inputs");
    const tl_onnx_value *found = tl_onnx_find(in, in->node->inputs[index]);
    return found ? *found
                 : tl_onnx_refuse(in, "its input \"%.200s\" comes from no earlier node; export the model again",
                                  in->node->inputs[index]);
}

static tl_onnx_value known_input(tl_onnx_import *in, int index) {
    tl_onnx_value x = tl_onnx_input(in, index);
    if (in->status == TALUS_OK && !x.elements)
        return tl_onnx_refuse(in, "its input \"%.200s\" is computed as the model runs; make it an initialiser",
                              in->node->inputs[index]);
    return x;
}

tl_onnx_value tl_onnx_constant_input(tl_onnx_import *in, int index) {
    tl_onnx_value x = known_input(in, index);
    return tl_onnx_holds_batch(&x) || x.batch_axis != TL_ONNX_NO_AXIS ? tl_onnx_mixes_items(in) : x;
}

void tl_onnx_set_output(tl_onnx_import *in, int index, tl_onnx_value value) {
    if ((size_t)index < in->node->n_outputs && *in->node->outputs[index])
        tl_onnx_define(in, in->node->outputs[index], value);
}

const TlPb__Attribute *tl_onnx_attribute(const tl_onnx_import *in, const char *name) {
    for (size_t i = 0; name && i < in->node->n_attributes; i++)
        if (strcmp(tl_onnx_text(in->node->attributes[i]->name), name) == 0)
            return in->node->attributes[i];
    return NULL;
}

int64_t tl_onnx_integer(const tl_onnx_import *in, const char *name, int64_t otherwise) {
    const TlPb__Attribute *found = tl_onnx_attribute(in, name);
    return found ? tl_max(-TL_ONNX_MOST_ELEMENTS, tl_min(TL_ONNX_MOST_ELEMENTS, found->integer)) : otherwise;
}

double tl_onnx_number(const tl_onnx_import *in, const char *name, double otherwise) {
    const TlPb__Attribute *found = tl_onnx_attribute(in, name);
    return found ? found->number : otherwise;
}

const char *tl_onnx_word(const tl_onnx_import *in, const char *name, const char *otherwise) {
    const TlPb__Attribute *found = tl_onnx_attribute(in, name);
    return found && found->text && *found->text ? found->text : otherwise;
}

/* Far beyond any extent, so that "to the end" keeps its meaning and sums cannot overflow. */
static int64_t bounded(double number) {
    const double most = 0x1p60;
    return isnan(number) ? 0 : (int64_t)fmax(-most, fmin(most, number));
}

tl_onnx_list tl_onnx_extents(tl_onnx_import *in, const char *attribute, int input) {
    tl_onnx_list list = {0};
    const TlPb__Attribute *found = tl_onnx_attribute(in, attribute);
    tl_onnx_value given = tl_onnx_has_input(in, input) ? known_input(in, input) : harmless;
    int64_t count = given.elements ? tl_onnx_count(&given) : found ? (int64_t)found->n_integers : 0;
    if (count > TL_LENGTH(list.items))
        tl_onnx_lacks(in, "more than 8 axes");
    for (; in->status == TALUS_OK && list.count < count; list.count++)
        list.items[list.count] =
            bounded(given.elements ? tl_onnx_element(&given, list.count) : (double)found->integers[list.count]);
    return list;
}

tl_onnx_list tl_onnx_integers(tl_onnx_import *in, const char *attribute, int input) {
    if (tl_onnx_has_input(in, input))
        tl_onnx_constant_input(in, input);
    return tl_onnx_extents(in, attribute, input);
}

double tl_onnx_scalar(tl_onnx_import *in, const char *attribute, int input, double otherwise) {
    if (!tl_onnx_has_input(in, input))
        return tl_onnx_number(in, attribute, otherwise);
    tl_onnx_value given = tl_onnx_constant_input(in, input);
    if (tl_onnx_count(&given) > 1)
        tl_onnx_invalid(in, "it has several numbers where it needs one");
    return in->status == TALUS_OK && tl_onnx_count(&given) == 1 ? tl_onnx_element(&given, 0) : otherwise;
}

int tl_onnx_axis(tl_onnx_import *in, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    tl_onnx_invalid(in, "it names an axis that its input lacks");
    return 0;
}

unsigned tl_onnx_axis_set(tl_onnx_import *in, const tl_onnx_list *axes, int rank) {
    unsigned set = 0;
    for (int i = 0; i < axes->count; i++) {
        unsigned bit = 1U << tl_onnx_axis(in, axes->items[i], rank);
        if (set & bit)
            tl_onnx_invalid(in, "it names an axis twice");
        set |= bit;
    }
    return set;
}
