/* The writing of a model's layers as ONNX nodes of opset 17, in f32, with an open batch axis first.
 *
 * A tensor is known by its name. Everything is in the arena. After a failure, `status` holds it and each call here does
 * nothing, so only the end checks. */
#pragma once

#include "core/numbers.h"
#include "formats/onnx/file.h"
#include "model/model.h"

#include <jansson.h>

typedef struct tl_onnx_export {
    const tl_model *model;
    tl_arena arena;
    talus_status status;
    TlPb__Graph graph;
    json_t *names;           /* all that are taken */
    const char **results;    /* by layer; a constant's has a batch of one */
    const char **parameters; /* by parameter, once it is stored */
    const tl_layer *layer;   /* the one at hand */
    const char *items;       /* an input of the graph, whose first axis is the batch */
} tl_onnx_export;

/* nodes.c */

/* Zeroed memory, or NULL after a failure. */
void *tl_export_allocate(tl_onnx_export *out, size_t count, size_t size);
/* Appends to one of the graph's lists of pointers. */
void tl_export_append(tl_onnx_export *out, void *list, size_t *count, void *item);
/* `wanted`, or a name like it that is not taken. */
char *tl_export_name(tl_onnx_export *out, const char *wanted);
/* Fails the export, since ONNX cannot express `what`. */
const char *tl_export_refuse(tl_onnx_export *out, const char *what);

/* Adds a node and gives its output. The list of inputs ends in NULL; an empty name skips one. */
const char *tl_export_node(tl_onnx_export *out, const char *operation, const char *const *inputs);
#define TL_NODE(out, operation, ...) tl_export_node(out, operation, (const char *[]){__VA_ARGS__, NULL})
/* Gives the tensor that name, or one like it. Nothing may have read it yet if the newest node gives it. */
const char *tl_export_rename(tl_onnx_export *out, const char *tensor, const char *name);

/* Attributes of the newest node. */
void tl_export_set_integer(tl_onnx_export *out, const char *name, int64_t value);
void tl_export_set_integers(tl_onnx_export *out, const char *name, const int64_t *values, int count);
void tl_export_set_number(tl_onnx_export *out, const char *name, double value);
void tl_export_set_word(tl_onnx_export *out, const char *name, const char *word);

/* Initialisers. `name` may be NULL. The first borrows f32 or i64 elements, and converts any others to f32. */
const char *tl_export_tensor(tl_onnx_export *out, const char *name, const tl_array *array);
const char *tl_export_number(tl_onnx_export *out, double number);
const char *tl_export_integers(tl_onnx_export *out, const int64_t *values, int count);
#define TL_INTEGERS(out, ...) tl_export_integers(out, TL_SHAPE(__VA_ARGS__).dims, TL_SHAPE(__VA_ARGS__).rank)
/* f32 zeros, which the caller fills unless `*elements` is NULL. */
const char *tl_export_table(tl_onnx_export *out, tl_shape shape, float **elements);

/* values.c: the layer at hand, and short ways to common nodes. */

/* The field of one of the layer's keys, which must exist. */
const void *tl_export_setting(const tl_layer *layer, const char *key);
#define TL_SETTING(type, out, key) (*(type const *)tl_export_setting((out)->layer, key))
const char *tl_export_choice(const tl_onnx_export *out, const char *key);
bool tl_export_chooses(const tl_onnx_export *out, const char *key, const char *choice);

const tl_shape *tl_export_input_shape(const tl_onnx_export *out, int input);
const char *tl_export_input(tl_onnx_export *out, int input);
/* A layer's result, with a constant repeated for each item. */
const char *tl_export_result(tl_onnx_export *out, int layer);
/* The layer's parameter called `role`, or NULL if it has none. */
const tl_parameter *tl_export_find(const tl_onnx_export *out, const char *role);
/* Stores a parameter once, under its own name. NULL for NULL, so that it can end a node's inputs. */
const char *tl_export_parameter(tl_onnx_export *out, const tl_parameter *parameter);
/* The same with axes of 1 after its own, so that it meets an item of `rank` axes from the channels on. */
const char *tl_export_aligned(tl_onnx_export *out, const tl_parameter *parameter, int rank);

/* x * scale + shift */
const char *tl_export_affine(tl_onnx_export *out, const char *x, double scale, double shift);
const char *tl_export_reshape(tl_onnx_export *out, const char *x, tl_shape item);
/* Moves one axis of a tensor of `rank`; all three count the batch. */
const char *tl_export_move(tl_onnx_export *out, const char *x, int rank, int from, int to);
const char *tl_export_cast(tl_onnx_export *out, const char *x, int type);
const char *tl_export_slice(tl_onnx_export *out, const char *x, int64_t axis, tl_span span);
/* A list of x's batch size and then `item`. */
const char *tl_export_batch_shape(tl_onnx_export *out, const char *x, tl_shape item);
/* 0, 1, 2... along the first of `rank` axes. */
const char *tl_export_positions(tl_onnx_export *out, int64_t count, int rank);

/* pooling.c. x is [batch, input...]. */
typedef enum tl_export_divisor { TL_BY_ELEMENTS, TL_BY_PADDED_ELEMENTS, TL_BY_WINDOW } tl_export_divisor;
const char *tl_export_average(tl_onnx_export *out, const char *x, tl_shape input, const tl_window *window,
                              tl_export_divisor divisor);
/* A window over the channels, for a tensor that is [batch, 1, channels, positions]. */
tl_window tl_export_across(const tl_window *line);
void tl_export_set_window(tl_onnx_export *out, const tl_window *window);

/* elementwise.c */
const char *tl_export_activation(tl_onnx_export *out, const char *x);

/* The types of layer. Each file lists its own, and write.c lists the files. An activation alone needs no entry. */

typedef struct tl_onnx_writer {
    const char *type;
    const char *(*write)(tl_onnx_export *out, const char *operation); /* gives the result before the activation */
    const char *operation;
} tl_onnx_writer;

extern const tl_onnx_writer tl_export_elementwise[], tl_export_products[], tl_export_poolings[],
    tl_export_normalisations[], tl_export_moves[];
