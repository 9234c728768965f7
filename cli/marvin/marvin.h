/* What the parts of `talus marvin` share. A job owns all that it points to but `args` and `result`. */
#pragma once

#include "../job.h"

enum { MARVIN_MOST_AXES = 8 };

typedef struct marvin_job {
    const cli_args *args;
    const char *const *words; /* the operands from the network's file on */
    int word_count;
    json_t *result;
    json_t *file; /* from talus_marvin_describe */
    int64_t batch;
    talus_model *model;
    talus_data *data[2];  /* by phase; NULL for the file's own */
    json_t *shapes;       /* from talus_model_describe, once the data has given them */
    talus_array *letters; /* of each symbol, if the job is to generate them */
} marvin_job;

talus_status marvin_train(marvin_job *job);
talus_status marvin_test(marvin_job *job);
talus_status marvin_activate(marvin_job *job);
/* generate.c. If the file is to generate a sequence, sets `letters`, and from them the input's shape. */
talus_status marvin_read_letters(marvin_job *job, talus_phase phase, cli_model_options *options);
talus_status marvin_generate(const marvin_job *job);

static inline const char *marvin_phase_name(talus_phase phase) {
    return phase == TALUS_PHASE_TRAIN ? "train" : "test";
}

static inline const char *marvin_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int64_t marvin_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* command.c */

/* A key of the file's "train" or "test". */
const json_t *marvin_setting(const marvin_job *job, talus_phase phase, const char *key);
bool marvin_has_data(const marvin_job *job, talus_phase phase);
/* `what` names the operand in the message. */
talus_status marvin_read_count(const char *what, const char *word, int64_t least, int64_t *count);
/* The parts of `word` between commas, as a list that the caller releases; NULL when memory runs out. */
json_t *marvin_split(const char *word);

/* Fails if `path` is the network, its weights or its data. */
talus_status marvin_refuse_input(const marvin_job *job, const char *path);

/* figures.c */

bool marvin_has_losses(const marvin_job *job, talus_phase phase);
/* Ends a line with each loss of the phase; and the same for --json. */
void marvin_print_figures(const marvin_job *job, talus_phase phase, const talus_figures *figures);
void marvin_report_figures(const marvin_job *job, talus_phase phase, const talus_figures *figures);

/* responses.c */

typedef struct marvin_response {
    const char *name, *layer, *file; /* `file` if it is no layer */
    int rank;
    int64_t dims[MARVIN_MOST_AXES]; /* Marvin's, for one item; the first is its rows */
    int axes;                       /* of its receptive field */
    double field[3], gap[3], offset[3];
} marvin_response;

/* Reads the phase's data, and prints each response's dimensions and receptive field. */
talus_status marvin_prepare(marvin_job *job, talus_phase phase, int64_t *items);
/* What it points to lasts as long as the job. */
talus_status marvin_find_response(const marvin_job *job, talus_phase phase, const char *name,
                                  marvin_response *response);
/* A layer's values for some items. */
talus_status marvin_compute(const marvin_job *job, talus_phase phase, const marvin_response *response, int64_t first,
                            int64_t items, talus_array **values);

/* The progress callback: Marvin has its own lines, so this only cancels. */
int marvin_is_interrupted(const talus_progress *progress, void *user);

talus_array_info marvin_array_info(const talus_array *array);
/* Of an array that a model gave. */
double marvin_element(const talus_array_info *array, int64_t index);
