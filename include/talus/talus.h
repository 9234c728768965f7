/* talus trains and runs neural networks on CUDA, OpenCL or the CPU. docs/c-api.md is the guide to this header.
 *
 * - A call gives TALUS_OK or another status; talus_error() then says why. On failure no handle or text is made.
 * - Each struct begins with its own size, so that later releases can add fields: write
 *   `talus_train_options options = {sizeof options};`. A field left zero takes its default, and `options` may be NULL.
 * - No pointer may be NULL unless its comment says so. Nothing that you pass is kept after the call, except by
 *   talus_array_wrap, talus_trainer_open and the notice callback.
 * - Arrays are row-major: [items, channels, spatial...]. Text is UTF-8.
 * - Calls that take a const model may run on many threads at once; the others need the model to themselves. */
#ifndef TALUS_TALUS_H
#define TALUS_TALUS_H

#include <talus/base.h>
#include <talus/compute.h>
#include <talus/devices.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_array talus_array;     /* numbers in the host's memory */
typedef struct talus_data talus_data;       /* inputs with their targets */
typedef struct talus_figures talus_figures; /* named results, such as "accuracy": see figures.h */
typedef struct talus_model talus_model;     /* a network, its weights, and the device that it runs on */
typedef struct talus_ranks talus_ranks;     /* processes that train together: see ranks.h */

/* Releases text that a call gave through a `char **`. This and each destroy accept NULL. */
TALUS_API void talus_free(char *text);

/* Finds, before a long job, whether a file of that name could be written. Changes nothing. */
TALUS_API talus_status talus_file_check_writable(const char *path);

/* ---- Arrays ---- */

typedef struct talus_array_info {
    size_t size;
    talus_dtype dtype;
    int32_t rank;
    const int64_t *shape; /* this and `values` last as long as the array */
    int64_t count;        /* of elements */
    const void *values;
} talus_array_info;

/* Copies `shape`, but not `values`, which must outlive the array and are never written. */
TALUS_API talus_status talus_array_wrap(const void *values, talus_dtype dtype, int32_t rank, const int64_t *shape,
                                        talus_array **array);
/* The file's content decides its format when reading, and its extension when writing. */
TALUS_API talus_status talus_array_read(const char *path, talus_array **array);
TALUS_API talus_status talus_array_write(const talus_array *array, const char *path);
/* Finds, before a long job, whether talus_array_write knows the extension and could begin. */
TALUS_API talus_status talus_array_check_writable(const char *path);
TALUS_API talus_status talus_array_get_info(const talus_array *array, talus_array_info *info);
TALUS_API void talus_array_destroy(talus_array *array);

/* ---- Data ---- */

/* `source` is "INPUTS,LABELS" or a known name such as "fashion-mnist". The files are read by the first call that uses
 * the data, while the device starts, and that call reports their faults. One call at a time may use a talus_data. */
TALUS_API talus_status talus_data_open(const char *source, talus_data **data);
/* `arrays` holds the inputs, then the labels. They are copied. */
TALUS_API talus_status talus_data_from_arrays(const talus_array *const *arrays, int32_t count, talus_data **data);
TALUS_API void talus_data_destroy(talus_data *data);

/* ---- Models ---- */

/* Receives warnings and announcements, on the thread of the call that has one. */
typedef void (*talus_notice_fn)(const char *message, void *user);

/* How kernels are chosen. The numbers are stable. */
typedef enum talus_tuning {
    TALUS_TUNE_AUTO = 0,         /* by timing for long jobs; otherwise as last timed, or by rule */
    TALUS_TUNE_ALWAYS = 1,       /* by timing, which is cached on disk */
    TALUS_TUNE_DETERMINISTIC = 2 /* by rule: the same bits on every run with the same device and threads */
} talus_tuning;

typedef struct talus_model_options {
    size_t size;
    /* "auto", "cpu", "cuda[:N]" or "opencl[:N]"; default TALUS_DEVICE, else "auto". Training is shared among the
     * devices of a list, such as "cuda:0,1", and the first of them does all other work. */
    const char *device;
    talus_dtype dtype; /* TALUS_F32, TALUS_F64, or TALUS_BF16 or TALUS_F16 with f32 master weights */
    talus_tuning tuning;
    int64_t threads; /* on the CPU; default all that the process may use */
    /* Each is KEY.PATH=VALUE, such as "train.momentum=0.8", and changes the definition as it is read. */
    const char *const *settings;
    int64_t setting_count;
    const int64_t *input_shape; /* [channels, spatial...]; default the definition's, else the training data's */
    int64_t input_rank;
    talus_notice_fn on_notice;
    void *user;
    int64_t tf32; /* if not 0, a card with tensor cores rounds the operands of f32 products to 11 bits, for speed */
    talus_ranks *ranks; /* the processes that train this model together; it must outlive the model */
    /* If not 0, layers of type "kernel" may be compiled and run. They are code, with all of this process's rights. */
    int64_t trust_kernels;
} talus_model_options;

typedef struct talus_model_info {
    size_t size;
    const char *name;   /* all text here lasts until the model is changed */
    const char *device; /* "cuda:0"; NULL until a call has needed one. "auto" may later step down from it */
    int64_t class_name_count;
    const char *const *class_names;
    int64_t input_count;
    int64_t measurement_count; /* the columns of a table that it predicts, unless they hold classes */
    const char *const *measurement_names;
} talus_model_info;

/* `source` is a talus .json or .talus, a Marvin .json, or the name of a bundled model. The device is opened by the
 * first call that computes, which gives TALUS_NO_DEVICE if it is unusable. */
TALUS_API talus_status talus_model_load(const char *source, const talus_model_options *options, talus_model **model);
/* `json` is a model's definition. Its layers may be left for talus_model_add_layer. */
TALUS_API talus_status talus_model_create(const char *json, const talus_model_options *options, talus_model **model);
TALUS_API void talus_model_destroy(talus_model *model);

/* Appends a layer, such as {"type": "dense", "units": 10}, to a model from talus_model_create that has not been used.
 * A layer that is refused leaves the model as it was. Outputs and losses may name layers that are added later. */
TALUS_API talus_status talus_model_add_layer(talus_model *model, const char *json);
/* Takes each weight of the file that the model has a name for. */
TALUS_API talus_status talus_model_load_weights(talus_model *model, const char *path);
/* Replaces the factor that the inputs are multiplied by. Load any weights first, as they may bring their own. */
TALUS_API talus_status talus_model_set_scale(talus_model *model, double scale);
/* Writes a .talus, whole or not at all: the definition, weights, preprocessing and the last run's solver state. */
TALUS_API talus_status talus_model_save(const talus_model *model, const char *path);
TALUS_API talus_status talus_model_get_info(const talus_model *model, talus_model_info *info);

/* Both give JSON with the keys of `talus inspect --json`, and open no device. */
TALUS_API talus_status talus_model_describe(const talus_model *model, char **json);
/* `source` is whatever talus_model_load takes, or a file of weights, or an array file. */
TALUS_API talus_status talus_inspect(const char *source, const talus_model_options *options, char **json);

/* ---- Training, evaluating and predicting ---- */

typedef struct talus_progress {
    size_t size;
    int64_t done, total;             /* steps when training, otherwise items */
    double epochs;                   /* passes over the data so far */
    double loss;                     /* when training, the mean of the last 100 steps; otherwise NaN */
    double seconds;                  /* since the work began */
    const talus_figures *validation; /* when training, those of the last validation; otherwise NULL */
} talus_progress;

/* Called about ten times a second, and at the end. Anything but 0 stops the call with TALUS_CANCELLED. */
typedef int (*talus_progress_fn)(const talus_progress *progress, void *user);

/* Receives figures that last until it returns. Anything but 0 stops the call with TALUS_CANCELLED. */
typedef int (*talus_figures_fn)(const talus_figures *figures, void *user);

/* Whether layers act as they do in training, with dropout and a batch's own statistics. The numbers are stable. */
typedef enum talus_phase { TALUS_PHASE_TEST = 0, TALUS_PHASE_TRAIN = 1 } talus_phase;

/* The numbers are stable. */
typedef enum talus_stop_reason {
    TALUS_STOP_NONE = 0,      /* the run can go on, or a failure that is not listed here ended it */
    TALUS_STOP_COMPLETED = 1, /* it took all its steps */
    TALUS_STOP_EARLY = 2,     /* the monitored figure stopped improving */
    TALUS_STOP_CANCELLED = 3,
    TALUS_STOP_DIVERGED = 4
} talus_stop_reason;

/* Settings left zero come from the model's definition. */
typedef struct talus_train_options {
    size_t size;
    int64_t epochs, steps; /* at most one of them; totals, when resuming too */
    int64_t batch;
    double lr;
    const char *solver;
    const char *freeze; /* layers whose weights are to stay as they are: as talus_model_freeze takes them */
    uint64_t seed;
    double scale;             /* multiplies the inputs, and is stored; default 1/255 for bytes, otherwise 1 */
    talus_data *test;         /* checked before training, and evaluated after */
    const char *resume;       /* a .talus whose weights, solver state, data order and random stream to continue */
    const char *out;          /* a .talus to write at the end, at each checkpoint, and when cancelled */
    int64_t checkpoint_every; /* in steps; needs `out` */
    int32_t keep_existing;    /* if not 0 and `out` exists, a number is added to the name */
    talus_progress_fn on_progress;
    void *user; /* for each callback */

    talus_data *validation;     /* evaluated after each epoch */
    double validation_fraction; /* or this share of the training data, which the seed picks, is set aside for that */
    int64_t validate_every;     /* in steps, in place of each epoch */
    const char *monitor;        /* the figure that `patience`, `keep` and a plateau schedule follow; default "loss" */
    int64_t patience;           /* stop after this many validations with no new best */
    double tolerance;           /* if set, stop instead once the last `patience` validations differ by less than this */
    const char *keep;           /* the weights that the run ends with: "best" or "last" */
    const char *class_weights;  /* "balanced", or a number for each class with commas between */
    const char *augment;        /* as --augment takes it */
    int64_t first_step;         /* a run that is not resumed counts its steps, and so its schedules, from here */
    const char *log;            /* a .csv or .jsonl file of what on_step and on_epoch receive; resuming continues it */
    int64_t report_every;      /* steps between calls of on_step, default 1, and between rows of the log, default 100 */
    talus_figures_fn on_step;  /* "step", "epoch", "loss", "lr" and so on. The device waits for it */
    talus_figures_fn on_epoch; /* the same after each epoch or validation, with "validation.loss" and so on */
    talus_figures **figures;   /* if not NULL, receives the test data's figures at the end, or NULL */
    const char *unfreeze;      /* layers to train although the definition or `freeze` has them frozen */
    const char *report;        /* an .html page about the run, written when it ends */
    const char *tensorboard;   /* a folder for an event file with the rows of `log`; it is made if need be */
    int64_t sync_batch_norm;   /* if not 0, batch normalisation spans all ranks or devices, not each one's share */
} talus_train_options;

/* Filled as far as the run got, on failure too. A figure that was not measured is NaN. */
typedef struct talus_train_result {
    size_t size;
    int64_t steps;
    double loss; /* the mean of the last 100 steps */
    double accuracy, test_loss;
    double seconds;            /* the whole call */
    double first_step_seconds; /* from the call to the end of its first step */
    double steps_per_second;   /* after that step */
    const char *out;           /* the file written, or NULL; lasts until the model is trained again or destroyed */
    int64_t final_step;        /* at which the run is complete */
    int64_t best_step;         /* of the best validation, or 0 */
    double best;               /* the monitored figure then */
    talus_stop_reason stop_reason;
} talus_train_result;

/* Starts from the model's weights with a fresh solver, unless `resume` is set. `data` may be NULL if the definition
 * names its files; `result` may be NULL. A cancelled run keeps what it learnt. After a failed one, the model has the
 * weights that it started the run with, or those of the last checkpoint. */
TALUS_API talus_status talus_train(talus_model *model, talus_data *data, const talus_train_options *options,
                                   talus_train_result *result);

typedef struct talus_evaluate_options {
    size_t size;
    int64_t batch;
    /* If not NULL, receives i64 counts [true class, predicted class], or NULL if the model is no classifier. */
    talus_array **confusion;
    talus_progress_fn on_progress;
    void *user;
    talus_figures **figures;   /* if not NULL, receives each loss and metric */
    talus_figures_fn on_batch; /* receives those of each batch alone */
    int64_t first_item, items; /* default all. Past its last item, the data begins again */
    talus_phase phase;
} talus_evaluate_options;

typedef struct talus_evaluate_result {
    size_t size;
    int64_t items;
    double loss, accuracy;
} talus_evaluate_result;

/* `data` may be NULL if the definition names its test files. */
TALUS_API talus_status talus_evaluate(const talus_model *model, talus_data *data, const talus_evaluate_options *options,
                                      talus_evaluate_result *result);

/* Which of a layer's values a prediction gives. The numbers are stable. */
typedef enum talus_form {
    TALUS_FORM_USUAL = 0, /* a named layer's result as it is, and the default output as probabilities */
    TALUS_FORM_BEFORE_ACTIVATION = 1,
    TALUS_FORM_PROBABILITIES = 2 /* through the softmax or sigmoid that a loss on the layer adds, if it has one */
} talus_form;

typedef struct talus_predict_options {
    size_t size;
    const char
        *output;   /* a layer's or an input's name; default the model's first output: probabilities, for a classifier */
    int64_t batch; /* the most items computed at once */
    talus_progress_fn on_progress;
    void *user;
    int64_t first_item, items; /* default all. Past its last item, the data begins again */
    talus_phase phase;
    talus_form form;
} talus_predict_options;

/* `inputs` has an array for each of the model's inputs, with any number of items. The stored preprocessing is applied.
 * `output` is f32, or f64 if the model's dtype is. */
TALUS_API talus_status talus_predict(const talus_model *model, const talus_array *const *inputs, int32_t count,
                                     const talus_predict_options *options, talus_array **output);

/* The same for the inputs of a data set, whose targets are not needed. `data` may be NULL if the definition names its
 * files: the training files in TALUS_PHASE_TRAIN, otherwise the test files. */
TALUS_API talus_status talus_predict_data(const talus_model *model, talus_data *data,
                                          const talus_predict_options *options, talus_array **output);

/* Does what talus_predict_data would before it computes: reads `data`, which may be NULL, gives the model the shapes
 * that it leaves to its data, and checks that the two fit. The model needs no weights. `items` receives their number.
 */
TALUS_API talus_status talus_model_prepare(talus_model *model, talus_data *data, talus_phase phase, int64_t *items);

/* ---- Timing ---- */

typedef enum talus_bench_job { TALUS_BENCH_TRAIN = 0, TALUS_BENCH_INFER = 1 } talus_bench_job;

typedef struct talus_bench_options {
    size_t size;
    int64_t batch;
    char **plan;                   /* if not NULL, receives a line for each task of the plan, for people to read */
    talus_progress_fn on_progress; /* counts the timed rounds */
    void *user;
    /* If not NULL, receives JSON: the device's measured `gb_per_s` and `gflop_per_s`, and `tasks`, each with its
     * `layer`, `operation`, `kernel`, `ms`, `bytes`, `flop`, which limit it is `bound` by, and its `share_of_limit`. */
    char **profile;
    const char *trace; /* if not NULL, a file to write those tasks to, which Perfetto opens */
} talus_bench_options;

typedef struct talus_bench_result {
    size_t size;
    int64_t batch;
    int64_t launches;     /* of one step; on the CPU, stages between barriers */
    int64_t peak_bytes;   /* on the device */
    double step_seconds;  /* the median */
    double setup_seconds; /* to the end of the first step, without the check */
    double error;         /* relative, against the reference kernels */
} talus_bench_result;

/* Times the model's plan on generated data and weights, and checks it against the reference kernels. */
TALUS_API talus_status talus_bench(const talus_model *model, talus_bench_job job, const talus_bench_options *options,
                                   talus_bench_result *result);

#ifdef __cplusplus
}
#endif

#include <talus/algorithms.h>
#include <talus/data.h>
#include <talus/embedding.h>
#include <talus/export.h>
#include <talus/figures.h>
#include <talus/files.h>
#include <talus/generate.h>
#include <talus/gradients.h>
#include <talus/marvin.h>
#include <talus/minimize.h>
#include <talus/parameters.h>
#include <talus/ranks.h>
#include <talus/sparse.h>
#include <talus/tensors.h>
#include <talus/topopt.h>
#include <talus/trainer.h>

#endif
