/* What the parts of the translation of Marvin's JSON share. The translation owns all that it points to. Messages leave
 * the file and the layer to the caller. A function that takes a `json_t *` to add takes it over, even on failure, and
 * takes NULL for a lack of memory. */
#pragma once

#include "formats/readers.h"

typedef struct tl_marvin tl_marvin;
typedef struct tl_marvin_entry tl_marvin_entry;

typedef struct tl_marvin_type {
    const char *name;
    talus_status (*translate)(tl_marvin *net, const tl_marvin_entry *entry);
    const tl_key *keys[4];
    tl_phase phase; /* its default */
} tl_marvin_type;

typedef enum tl_marvin_filler { TL_FILL_XAVIER, TL_FILL_GAUSSIAN, TL_FILL_CONSTANT } tl_marvin_filler;

typedef struct tl_marvin_parameter {
    tl_marvin_filler filler;
    double filler_param, lr_mult, decay_mult;
} tl_marvin_parameter;

typedef struct tl_marvin_texts {
    int count;
    const char **items;
} tl_marvin_texts;

/* One entry of "layers": every key that some type has, under Marvin's name for it. */
struct tl_marvin_entry {
    const tl_marvin_type *type;
    const char *name, *place;
    bool has_weights;
    tl_phase phase;
    int mode;
    tl_marvin_texts in, out;

    int64_t num_output, group, local_size;
    tl_marvin_parameter weight, bias;
    tl_axes window, stride, padding, upscale;
    bool train_me, bias_term, last_in_is_coeff;
    double dropout_rate, alpha, beta, k, epsilon, spatial_scale, loss_weight, margin;
    tl_integers shape; /* or "dim", "size_crop" or "image_output" */
    tl_numbers values; /* "coeff", "loss_weights" or "data" */

    tl_marvin_texts files, file_mean; /* `files` are "file_data", "file_list" or "files" */
    const char *file_label, *map2char, *result;
    tl_numbers scale, mean;
    int64_t batch_size, length, seed;
    bool random, mirror;
};

enum { TL_MARVIN_TRAINING, TL_MARVIN_TESTING, TL_MARVIN_PHASES };

/* A response that data layers write. */
typedef struct tl_marvin_column {
    const char *response, *name;
    const char *files[TL_MARVIN_PHASES];
    json_t *input; /* its entry in "inputs", should it be one */
    const tl_marvin_entry *writers[TL_MARVIN_PHASES];
    int shift;          /* in training, by how many items of the batch it is rolled */
    const char *rolled; /* the layer that does so, once there is one */
    int64_t batch;      /* its data layer's; 0 if that is not of the feeder's phase */
    bool is_whole;      /* every item has all the rows of a batch, and not its share */
    bool is_plain;      /* a loss may read it as it is in the file */
    bool is_input, is_target;
} tl_marvin_column;

/* What a response holds at some point of the file. */
typedef struct tl_marvin_value {
    const char *layer; /* talus's; NULL if nothing has written it, or `fixed` is no layer yet */
    bool is_flat;      /* Marvin has [channels, 1, ...] where talus has [channels] */
    int rank;          /* Marvin's, with the batch axis; 0 where it is that of the data */
    const tl_marvin_entry *writer;
    tl_marvin_column *column;
    const tl_array *fixed; /* of a Tensor or Constant, in f64, with its batch axis */
} tl_marvin_value;

typedef struct tl_marvin_response {
    const char *name;
    tl_marvin_value in[TL_MARVIN_PHASES];
} tl_marvin_response;

struct tl_marvin {
    tl_key_reader reader; /* its model only lends its arena and its source */
    tl_arena *arena;
    json_t *model, *job;      /* the results */
    json_t *layers, *losses;  /* the model's */
    json_t *names;            /* of talus's layers and inputs, those kept for layers with weights too */
    json_t *response_numbers; /* by name */
    tl_marvin_response *responses;
    int response_count, entry_count, column_count, target_count;
    tl_marvin_entry *entries;
    tl_marvin_column columns[TL_MAX_COLUMNS];
    tl_marvin_column *targets[TL_MAX_COLUMNS]; /* in order of first use */
    const tl_marvin_entry *feeder;             /* the data layer that sets the batch, or NULL */
    const char *output;
    bool output_trains_only; /* every loss so far does */
    double gradient_scale;
};

static inline bool tl_marvin_runs(const tl_marvin_entry *entry, int phase) {
    return tl_in_phase(entry->phase, phase == TL_MARVIN_TRAINING);
}

/* entries.c */
talus_status tl_marvin_read_entry(const tl_key_reader *reader, json_t *object, tl_marvin_entry *entry);
/* To Marvin, a key whose list is empty is absent, and white space in a word or a response's name means nothing. */
talus_status tl_marvin_tidy(tl_arena *arena, json_t *object);

/* responses.c */

/* A name that nothing else has: `wanted`, else that with ~2, ~3 and so on. */
talus_status tl_marvin_claim_name(tl_marvin *net, const char *wanted, const char **name);
/* Adds a layer that takes `*value`'s layer unless it names its inputs, and that `*value` then stands for. */
talus_status tl_marvin_add_named(tl_marvin *net, const char *name, json_t *layer, tl_marvin_value *value);
/* The same under a new name made from the entry's: that itself if `part` is NULL, else ENTRY/PART. */
talus_status tl_marvin_add(tl_marvin *net, const tl_marvin_entry *entry, const char *part, json_t *layer,
                           tl_marvin_value *value);
/* What an entry's input holds, without making a layer or a model's input of it. */
talus_status tl_marvin_peek(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *value);
talus_status tl_marvin_take(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *value);
/* Flattens all of the values if any is flat. */
talus_status tl_marvin_match(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_value *values, int count);
/* Sets the response in the phases that `phase` names. */
talus_status tl_marvin_give(tl_marvin *net, const char *response, tl_phase phase, const tl_marvin_value *value);
tl_marvin_response *tl_marvin_find(const tl_marvin *net, const char *response); /* NULL if there is none */

talus_status tl_marvin_set(json_t *object, const char *key, json_t *value);
talus_status tl_marvin_append(json_t *list, json_t *value);

/* The types, by file. */
typedef talus_status tl_marvin_translator(tl_marvin *net, const tl_marvin_entry *entry);
tl_marvin_translator tl_marvin_memory_data, tl_marvin_disk_data, tl_marvin_image_data, tl_marvin_place_holder,
    tl_marvin_generation;                                  /* data.c */
tl_marvin_translator tl_marvin_tensor, tl_marvin_constant; /* fixed.c */
tl_marvin_translator tl_marvin_convolution, tl_marvin_deconvolution, tl_marvin_inner_product, tl_marvin_batch_norm,
    tl_marvin_lstm, tl_marvin_pooling, tl_marvin_activation, tl_marvin_dropout, tl_marvin_softmax, tl_marvin_lrn,
    tl_marvin_reshape;                                                                               /* layers.c */
tl_marvin_translator tl_marvin_concat, tl_marvin_element_wise, tl_marvin_roi, tl_marvin_roi_pooling; /* joins.c */
tl_marvin_translator tl_marvin_loss;                                                                 /* losses.c */

/* columns.c. Once all entries are translated: the model's inputs, and its data in `train`. */
talus_status tl_marvin_finish_data(tl_marvin *net, json_t *train);

/* data.c. Where the value is a column, says that each row has `count` values, unless it has a shape. */
talus_status tl_marvin_state_count(const tl_marvin *net, const tl_marvin_value *value, int64_t count);
/* How many rows of its file each item has. */
int64_t tl_marvin_rows(const tl_marvin *net, const tl_marvin_column *column);

/* fixed.c. Makes a layer of a batch's fixed values, as tl_marvin_add does. */
talus_status tl_marvin_add_fixed(tl_marvin *net, const tl_marvin_entry *entry, const char *part, const tl_array *fixed,
                                 tl_marvin_value *value);
int64_t tl_marvin_batch(const tl_marvin *net);

/* losses.c. Once all entries are translated. */
talus_status tl_marvin_finish_losses(tl_marvin *net);

/* solver.c. The "train" and "test" sections, either of which may be NULL. */
talus_status tl_marvin_solver(tl_marvin *net, json_t *section, json_t *train);
talus_status tl_marvin_tester(tl_marvin *net, json_t *section);
