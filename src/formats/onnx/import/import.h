/* The translation of an ONNX graph into layers, a node at a time.
 *
 * A value is a constant, which is folded, or data, which some layer gives. Shapes here are ONNX's for a batch of one;
 * the batch axis is tracked, so that a node that mixes items is refused. Reshaping data adds no layer until one is
 * needed. After a failure, `status` holds it and each call here gives a harmless value, so only the walk checks.
 * Everything is in the file's arena, and each call takes over the JSON that it is given. */
#pragma once

#include "core/numbers.h"
#include "formats/formats.h"
#include "formats/onnx/file.h"

#include <jansson.h>

/* What the Shape operation gives for the batch size: a prime, so that its multiples are known in any list of extents.
 */
enum { TL_ONNX_BATCH = 16777259, TL_ONNX_NO_AXIS = -1, TL_ONNX_ITEM_RANK = 1 + TL_MAX_SPATIAL };

/* In one item; low enough to be multiplied by TL_ONNX_BATCH. */
#define TL_ONNX_MOST_ELEMENTS ((int64_t)1 << 36)

typedef struct tl_onnx_value {
    tl_shape shape;
    talus_dtype dtype;
    int batch_axis;      /* or TL_ONNX_NO_AXIS. That axis may hold more than the batch, as after [T, N] to [T * N] */
    int64_t batch_outer; /* how much of that axis lies outside the batch: T there */

    const void *elements;    /* of a constant, and otherwise NULL */
    bool counts_batch;       /* it comes from a shape, so multiples of TL_ONNX_BATCH stand for the batch size */
    const char *stored_name; /* the initialiser that it comes from, or NULL */

    int layer;       /* of data: it has these elements in this order, but perhaps another shape */
    bool is_learned; /* it has passed through weights; a constant, that it is one */
} tl_onnx_value;

typedef struct tl_onnx_layer {
    json_t *keys; /* without its name and inputs; NULL for an input of the model */
    const char *name;
    bool keeps_name; /* that of its weights, or of an input or output */
    bool is_result;  /* of its node, so it has the first claim to that name among the node's layers */
    tl_shape shape;
    int *inputs, input_count;
    int shares; /* a layer, or 0 */
    int tensor_count;
    struct tl_onnx_stored {
        const char *role; /* "weight" */
        tl_array array;
    } tensors[TL_MAX_LAYER_PARAMETERS];
} tl_onnx_layer;

typedef struct tl_onnx_import {
    tl_onnx_file *file;
    talus_status status;
    int64_t batch;      /* the file's fixed batch size, or TL_ONNX_BATCH */
    unsigned open_axes; /* of an item of the first input: those whose extent is a guess */
    bool needs_batch;   /* it failed at a layer that takes the first axis for the batch */
    bool has_doubles;   /* the first input is f64, and so the weights stay */

    json_t *places; /* from a tensor's name to its place in `values` */
    tl_onnx_value *values;
    int value_count;
    tl_onnx_layer *layers; /* the inputs first */
    int layer_count;

    const TlPb__Node *node;     /* the one at hand */
    const TlPb__Node *next;     /* the one after it, if nothing else reads its output */
    const TlPb__Node *absorbed; /* an Add whose constant has become the bias of the layer before it */
} tl_onnx_import;

/* node.c: the node at hand. */

/* Fails the import, unless it has failed already. The message names the cause, and after a semicolon the remedy. */
tl_onnx_value tl_onnx_refuse(tl_onnx_import *in, const char *format, ...) TL_PRINTF(2);
/* For what ONNX allows and talus lacks, and for what ONNX itself forbids. */
tl_onnx_value tl_onnx_lacks(tl_onnx_import *in, const char *what);
tl_onnx_value tl_onnx_invalid(tl_onnx_import *in, const char *what);
tl_onnx_value tl_onnx_mixes_items(tl_onnx_import *in);
/* Keeps a failure, and says whether there has been none. */
bool tl_onnx_check(tl_onnx_import *in, talus_status status);

/* Zeroed memory within the file's room, or NULL once anything has failed. */
void *tl_onnx_scratch(tl_onnx_import *in, int64_t count, size_t size);

void tl_onnx_define(tl_onnx_import *in, const char *name, tl_onnx_value value);
const tl_onnx_value *tl_onnx_find(const tl_onnx_import *in, const char *name); /* NULL if there is none yet */
const char *tl_onnx_first_output(const TlPb__Node *node);                      /* that has a name */
bool tl_onnx_is(const tl_onnx_import *in, const char *operation);
bool tl_onnx_has_input(const tl_onnx_import *in, int index);
tl_onnx_value tl_onnx_input(tl_onnx_import *in, int index);
/* An input that must be known before the model runs. Unless `status` is set, it has elements. */
tl_onnx_value tl_onnx_constant_input(tl_onnx_import *in, int index);
/* For outputs after the first. */
void tl_onnx_set_output(tl_onnx_import *in, int index, tl_onnx_value value);

const TlPb__Attribute *tl_onnx_attribute(const tl_onnx_import *in, const char *name);
int64_t tl_onnx_integer(const tl_onnx_import *in, const char *name, int64_t otherwise);
double tl_onnx_number(const tl_onnx_import *in, const char *name, double otherwise);
const char *tl_onnx_word(const tl_onnx_import *in, const char *name, const char *otherwise);

typedef struct tl_onnx_list {
    int count;
    int64_t items[2 * TL_MAX_RANK];
} tl_onnx_list;

/* Many settings were attributes in old opsets and are inputs in new ones. `input` is -1 for those that never moved.
 * An absent list is empty. */
tl_onnx_list tl_onnx_integers(tl_onnx_import *in, const char *attribute, int input);
/* The same where the batch size may be among them. */
tl_onnx_list tl_onnx_extents(tl_onnx_import *in, const char *attribute, int input);
double tl_onnx_scalar(tl_onnx_import *in, const char *attribute, int input, double otherwise);
/* Counts a negative axis from the end. */
int tl_onnx_axis(tl_onnx_import *in, int64_t axis, int rank);
unsigned tl_onnx_axis_set(tl_onnx_import *in, const tl_onnx_list *axes, int rank);

/* constants.c */

static inline int64_t tl_onnx_count(const tl_onnx_value *x) {
    return tl_shape_count(&x->shape);
}
static inline double tl_onnx_element(const tl_onnx_value *x, int64_t index) {
    return tl_element_get(x->elements, x->dtype, index);
}
int64_t tl_onnx_product(const tl_shape *shape, int first, int end);

tl_onnx_value tl_onnx_wrap(const tl_array *array);
/* A constant of zeros, whose elements the caller fills unless this gives NULL. */
void *tl_onnx_new_constant(tl_onnx_import *in, talus_dtype dtype, tl_shape shape, tl_onnx_value *made);
bool tl_onnx_is_all(tl_onnx_import *in, const tl_onnx_value *x, double number);
/* Whether it is an initialiser called LAYER.`role`. */
bool tl_onnx_is_named(const tl_onnx_value *x, const char *role);
bool tl_onnx_holds_batch(const tl_onnx_value *x);
/* x's elements from `first` on, `strides` apart along the axes of `shape`. */
tl_onnx_value tl_onnx_copy_strided(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, const int64_t *strides,
                                   int64_t first);
/* `shape` has x's extents, but for those of 1 and for more axes in front. */
tl_onnx_value tl_onnx_spread(tl_onnx_import *in, tl_onnx_value x, tl_shape shape);
/* x, constant or not, broadcast against `like`. */
tl_onnx_value tl_onnx_expanded(tl_onnx_import *in, tl_onnx_value x, tl_onnx_value like);

/* layers.c */

/* The axis that a layer's shape leaves out, if any: the batch's, or a first axis of 1. */
int tl_onnx_dropped_axis(const tl_onnx_value *x);
/* The shape for a layer that holds x: without the batch axis, and with no more axes than a layer may have. */
tl_shape tl_onnx_item_shape(const tl_onnx_value *x);
/* The same, with `*axis` kept apart and moved to its place there. */
tl_shape tl_onnx_item_shape_around(const tl_onnx_value *x, int *axis);
/* A layer that holds x in this shape. */
int tl_onnx_view(tl_onnx_import *in, tl_onnx_value x, tl_shape shape);
/* The same where an initialiser is a weight, unless it comes before all others, as the input's mean does. */
int tl_onnx_view_operand(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, const tl_onnx_value *result);
int tl_onnx_add_layer(tl_onnx_import *in, json_t *keys, const int *inputs, int count, tl_shape shape);
int tl_onnx_add_constant(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, bool trainable);
/* Gives a layer a tensor, which has the elements of `shape`. A tensor named NAME.`role` gives the layer that name. */
void tl_onnx_store(tl_onnx_import *in, int layer, const char *role, tl_onnx_value tensor, tl_shape shape);
/* If an earlier layer of its type has the very same tensors, they become one set. */
void tl_onnx_share(tl_onnx_import *in, int layer);
/* `like`, as the data that `layer` gives. */
tl_onnx_value tl_onnx_held_by(tl_onnx_value like, int layer);
json_t *tl_onnx_json_list(const int64_t *numbers, int count);

/* Whether x is data of [1, channels, 1 to 3 spatial axes...]. */
bool tl_onnx_is_image(const tl_onnx_value *x);
/* For layers that take [1, channels, spatial...]: the shape without its first axis. */
tl_shape tl_onnx_image_shape(tl_onnx_import *in, const tl_onnx_value *x, int least_spatial_axes);
tl_onnx_value tl_onnx_apply_to_image(tl_onnx_import *in, tl_onnx_value x, json_t *keys, tl_shape result);

/* moves.c: each works on constants and on data. */

/* The shape for the whole batch, and the value of such a shape. */
tl_shape tl_onnx_whole_shape(const tl_onnx_import *in, const tl_onnx_value *x);
tl_onnx_value tl_onnx_reshaped(tl_onnx_import *in, tl_onnx_value x, tl_shape whole);
/* With axes of 1 in front, up to `rank`. */
tl_onnx_value tl_onnx_raised(tl_onnx_value x, int rank);
tl_onnx_value tl_onnx_transposed(tl_onnx_import *in, tl_onnx_value x, const int *order);
tl_onnx_value tl_onnx_moved(tl_onnx_import *in, tl_onnx_value x, int from, int to);
tl_onnx_value tl_onnx_sliced(tl_onnx_import *in, tl_onnx_value x, int axis, tl_span span);
tl_onnx_value tl_onnx_joined(tl_onnx_import *in, const tl_onnx_value *parts, int64_t count, int axis);
/* The positions of an axis that the constant `indices` lists, each within the axis. */
tl_onnx_value tl_onnx_picked(tl_onnx_import *in, tl_onnx_value x, int axis, const int64_t *indices, int64_t count);

/* arithmetic.c */

/* A layer that keeps the shape and works on each element. */
tl_onnx_value tl_onnx_apply(tl_onnx_import *in, tl_onnx_value x, json_t *keys);
tl_onnx_value tl_onnx_function(tl_onnx_import *in, tl_onnx_value x, const char *type);
/* (x * scale + shift) ^ power */
tl_onnx_value tl_onnx_power(tl_onnx_import *in, tl_onnx_value x, double scale, double shift, double power);
tl_onnx_value tl_onnx_clipped(tl_onnx_import *in, tl_onnx_value x, double least, double most);
/* The shape and batch axis that two values broadcast to, with a's type. */
tl_onnx_value tl_onnx_broadcast(tl_onnx_import *in, tl_onnx_value a, tl_onnx_value b);
/* A layer of two inputs, such as add. */
tl_onnx_value tl_onnx_combined(tl_onnx_import *in, const char *type, tl_onnx_value a, tl_onnx_value b);

/* fold.c. Computes an element-wise node whose inputs are all constants, or gives false. */
bool tl_onnx_fold(tl_onnx_import *in, tl_onnx_value *result);
bool tl_onnx_can_fold(const char *operation);

/* products.c. Multiplies x's last axis by the constant `weights` [units, inputs]. `bias` may be NULL. */
tl_onnx_value tl_onnx_projected(tl_onnx_import *in, tl_onnx_value x, tl_onnx_value weights, const tl_onnx_value *bias);

/* reductions.c. The axes stay, with an extent of 1. */
tl_onnx_value tl_onnx_reduced(tl_onnx_import *in, tl_onnx_value x, const char *mode, unsigned axes);

/* The operations. Each file lists its own, and operations.c lists the files. */

typedef struct tl_onnx_operation {
    const char *name;
    tl_onnx_value (*import)(tl_onnx_import *in, const char *detail); /* gives the first output */
    const char *detail;                                              /* most often a layer's type or mode */
} tl_onnx_operation;

extern const tl_onnx_operation tl_onnx_sources[], tl_onnx_shapes[], tl_onnx_selections[], tl_onnx_elementwise[],
    tl_onnx_products[], tl_onnx_windows[], tl_onnx_normalisations[], tl_onnx_reductions[], tl_onnx_resizings[],
    tl_onnx_sequences[];

/* inputs.c */

/* Which axis of the inputs is the batch, and its size. With none, the graph as a whole is run for each item. */
typedef struct tl_onnx_reading {
    int axis;
    int64_t batch;
} tl_onnx_reading;

enum { TL_ONNX_MOST_READINGS = 3 };

/* Lists those that the first input allows, the likeliest first, and gives their number. */
int tl_onnx_list_readings(const TlPb__Port *first, tl_onnx_reading *readings);
/* Gives the input's entry in the definition. `given`, unless NULL, is the shape of an item of the first input. */
json_t *tl_onnx_define_input(tl_onnx_import *in, const TlPb__Port *port, const TlPb__Port *first,
                             tl_onnx_reading reading, const tl_shape *given);

/* walk.c */

/* Refuses at once all the operations that the outputs need and talus lacks. Counts in the object `uses` how often
 * they read each tensor. */
talus_status tl_onnx_check_operations(const TlPb__Graph *graph, json_t *uses);
/* Translates the nodes that the outputs need, once the inputs and initialisers are defined. */
talus_status tl_onnx_walk(tl_onnx_import *in, const json_t *uses);

/* definition.c */

/* The model of the layers that `outputs` need. `root` holds the definition's other keys, with an object for each input
 * in its list of them. */
talus_status tl_onnx_make_model(tl_onnx_import *in, json_t *root, const int *outputs, int output_count,
                                const tl_read_options *options, tl_model **model);
