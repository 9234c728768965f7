/* Models for tests, and a bare way to run their graphs. Each function fails the test if anything goes wrong. */
#pragma once

#include "formats/formats.h"
#include "model/lower.h"
#include "plan/plan.h"

/* JSON with ' for ", so that it reads well in C. The result stays until the next call. */
const char *json_of(const char *quoted);

/* Notices go to one text, which each parse empties. */
extern const tl_notices test_notices;
const char *heard(void);
void assert_heard(const char *part);

/* The model is named "net.json". `override` may be NULL. */
talus_status try_parse(const char *quoted, const char *override, tl_model **model);
/* Parses, resolves, and destroys the model. */
talus_status try_model(const char *quoted);
tl_model *resolved_model(const char *quoted);
const tl_layer *layer_named(const tl_model *model, const char *name);
void assert_same_json(const tl_model *a, const tl_model *b);

/* The host's side of a graph's data: f64 inputs and i32 labels, as many as the feed's slots hold. */
typedef struct graph_data {
    const double *inputs;
    const int32_t *labels;
    const double *columns[TL_MAX_COLUMNS]; /* in place of those two, where they are not NULL */
} graph_data;

/* Uploads the data and the model's parameters, states and counters, and runs `lowered` some times. Reads back all of
 * those that a run changes, and the slots of role `wanted`, one after another, into `results`. Releases `lowered`. */
void run_lowered(tl_model *model, tl_lowered lowered, tl_device *device, graph_data data, int times,
                 tl_slot_role wanted, double *results);
