/* talus train */
#include "debug.h"
#include "figures.h"
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const cli_flag flags[] = {
    {"--data", CLI_PATHS, "D", "array files with commas between, a table, a folder of photos, or a known name"},
    CLI_TABLE_FLAGS,
    {"--test", CLI_PATHS, "D", "data to evaluate on, after training"},
    {"--validation", CLI_PATHS, "FRACTION|D",
     "a share of the data to set aside, or other data, to evaluate on after each epoch"},
    CLI_WEIGHTS_FLAG,
    {"--out", CLI_PATHS, "F.talus", "the file to write (default: the model's name, which never replaces a file)"},
    {"--epochs", CLI_COUNT, "N", "passes over the data, in total"},
    {"--steps", CLI_COUNT, "N", "steps, in total"},
    {"--batch", CLI_COUNT, "N", "items in a step"},
    {"--lr", CLI_POSITIVE, "R", "the learning rate"},
    {"--solver", CLI_TEXT, "S", "sgd, nesterov, adam, adamw, adamax, adagrad, adadelta, rmsprop or lbfgs"},
    {"--freeze", CLI_TEXT, "NAMES", "layers or blocks whose weights are to stay as they are, or backbone"},
    {"--unfreeze", CLI_TEXT, "NAMES", "layers or blocks to train although the model has them frozen"},
    {"--augment", CLI_TEXT, "LIST", "random changes to the inputs, such as flip,shift=2"},
    {"--class-weights", CLI_TEXT, "W", "balanced, or a weight for each class with commas between"},
    {"--validate-every", CLI_COUNT, "N", "validate every N steps, not after each epoch"},
    {"--monitor", CLI_TEXT, "FIGURE", "what --patience, --keep and a plateau schedule follow (default: loss)"},
    {"--patience", CLI_COUNT, "N", "stop after N validations with no new best"},
    {"--tolerance", CLI_POSITIVE, "X", "stop instead when the last N validations differ by less than X"},
    {"--keep", CLI_TEXT, "best|last", "the weights to end with (default: best with --patience, otherwise last)"},
    {"--seed", CLI_WHOLE, "N", "decides the first weights, the data's order and dropout (default: 0)"},
    {"--scale", CLI_POSITIVE, "X", "multiplies the inputs (default: 1/255 for bytes, otherwise 1)"},
    {"--checkpoint-every", CLI_COUNT, "N", "write the output every N steps; Ctrl-C and SIGTERM write it too"},
    {"--resume", CLI_PATHS, "F.talus", "continue that run, with its solver state, data order and random stream"},
    {"--log", CLI_PATHS, "F.csv|F.jsonl", "write the run's figures as it goes; --resume continues the file"},
    {"--report", CLI_PATHS, "F.html", "write a page with the curves, the worst mistakes, the layers and their times"},
    {"--tensorboard", CLI_PATHS, "DIR", "write the run's figures as it goes, as events for TensorBoard"},
    {"--report-every", CLI_COUNT, "N",
     "steps between rows of --log and --tensorboard (default: 100) and tables of --debug"},
    {"--sync-batch-norm", CLI_SWITCH, NULL,
     "with several ranks or devices, normalise by the whole batch, not by each share"},
    {"--debug", CLI_SWITCH, NULL, "show each layer's time and magnitude at the start, and where a NaN arises"},
    CLI_SHAPE_FLAG,
    CLI_SET_FLAG,
    {0},
};

/* The name comes from a file, so it may not choose the folder. */
static char *default_output(const talus_model *model) {
    char *path = NULL;
    if (asprintf(&path, "%s.talus", cli_model_info(model).name) < 0)
        return NULL;
    for (char *at = path; *at; at++)
        if (*at == '/' || *at == '\\' || (unsigned char)*at < ' ' || (at == path && (*at == '.' || *at == '-')))
            *at = '_';
    return path;
}

typedef struct job {
    const cli_args *args;
    talus_model *model;
    talus_data *data;
    talus_train_options options;
    cli_progress progress;
    char *default_output;
    talus_trainer *trainer;
    talus_train_result trained;
    talus_figures *last, *test;
} job;

static const char *const stop_reasons[] = {[TALUS_STOP_COMPLETED] = "completed",
                                           [TALUS_STOP_EARLY] = "early",
                                           [TALUS_STOP_CANCELLED] = "cancelled",
                                           [TALUS_STOP_DIVERGED] = "diverged"};

static const char validation_prefix[] = "validation.";

static bool has_validated(const job *self) {
    return talus_figures_find(self->last, "validation.loss", &(talus_figure){.size = sizeof(talus_figure)}) == TALUS_OK;
}

static void add_keys(const job *self, double lead_seconds, json_t *result) {
    const talus_train_result *trained = &self->trained;
    json_object_set_new(result, "steps", json_integer(trained->steps));
    json_object_set_new(result, "loss", cli_json_number(trained->loss));
    json_object_set_new(result, "seconds", cli_json_number(trained->seconds));
    json_object_set_new(result, "steps_per_second", cli_json_number(trained->steps_per_second));
    json_object_set_new(result, "first_step_s", cli_json_number(lead_seconds + trained->first_step_seconds));
    json_object_set_new(result, "out", cli_json_text(trained->out));
    json_object_set_new(result, "stop_reason", cli_json_text(stop_reasons[trained->stop_reason]));
    if (trained->best_step) {
        json_object_set_new(result, "best_step", json_integer(trained->best_step));
        json_object_set_new(result, "best", cli_json_number(trained->best));
    }
    if (self->last && has_validated(self))
        json_object_set_new(result, "validation", cli_json_figures(self->last, validation_prefix));
    if (self->test) {
        json_object_set_new(result, "accuracy", cli_json_number(trained->accuracy));
        json_object_set_new(result, "test_loss", cli_json_number(trained->test_loss));
        json_object_set_new(result, "test", cli_json_figures(self->test, ""));
    }
}

static void print_summary(const job *self) {
    const cli_args *args = self->args;
    const talus_train_result *trained = &self->trained;
    cli_print(args, "%s step %lld on %s in %.1f s; loss %.4g\n",
              trained->stop_reason == TALUS_STOP_EARLY ? "stopped early at" : "trained to", (long long)trained->steps,
              cli_model_info(self->model).device, trained->seconds, trained->loss);
    if (has_validated(self)) {
        cli_print(args, "last validation ");
        cli_print_figures(args, self->last, validation_prefix);
        cli_print(args, "\n");
    }
    if (self->test) {
        cli_print(args, "test ");
        cli_print_figures(args, self->test, "");
        cli_print(args, "\n");
    }
    cli_print(args, "wrote %s\n", trained->out);
    if (self->options.report)
        cli_print(args, "wrote %s\n", self->options.report);
}

static talus_status read_validation(job *self) {
    const char *text = cli_text(self->args, "--validation");
    char *end = NULL;
    double number = text ? strtod(text, &end) : 0;
    if (!text || end == text || (*end && strcmp(end, "%") != 0) || (number >= 1 && cli_file_exists(text)))
        return cli_open_data(self->args, "--validation", &self->options.validation);
    self->options.validation_fraction = *end ? number / 100 : number;
    if (self->options.validation_fraction > 0 && self->options.validation_fraction < 1)
        return TALUS_OK;
    return cli_fail(TALUS_BAD_INPUT, "--validation takes a fraction between 0 and 1, such as 0.1, or data; not %s",
                    text);
}

static talus_status read_options(job *self) {
    const cli_args *args = self->args;
    self->default_output = default_output(self->model);
    if (!self->default_output)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    self->options =
        (talus_train_options){.size = sizeof self->options,
                              .epochs = cli_integer(args, "--epochs"),
                              .steps = cli_integer(args, "--steps"),
                              .batch = cli_integer(args, "--batch"),
                              .lr = cli_number(args, "--lr"),
                              .solver = cli_text(args, "--solver"),
                              .freeze = cli_text(args, "--freeze"),
                              .seed = (uint64_t)cli_integer(args, "--seed"),
                              .scale = cli_number(args, "--scale"),
                              .resume = cli_text(args, "--resume"),
                              .out = cli_has(args, "--out") ? cli_text(args, "--out") : self->default_output,
                              .checkpoint_every = cli_integer(args, "--checkpoint-every"),
                              .keep_existing = !cli_has(args, "--out"),
                              .on_progress = cli_show_progress,
                              .user = &self->progress,
                              .validate_every = cli_integer(args, "--validate-every"),
                              .monitor = cli_text(args, "--monitor"),
                              .patience = cli_integer(args, "--patience"),
                              .tolerance = cli_number(args, "--tolerance"),
                              .keep = cli_text(args, "--keep"),
                              .class_weights = cli_text(args, "--class-weights"),
                              .augment = cli_text(args, "--augment"),
                              .log = cli_text(args, "--log"),
                              .report_every = cli_integer(args, "--report-every"),
                              .figures = &self->test,
                              .unfreeze = cli_text(args, "--unfreeze"),
                              .report = cli_text(args, "--report"),
                              .tensorboard = cli_text(args, "--tensorboard"),
                              .sync_batch_norm = cli_has(args, "--sync-batch-norm")};
    CLI_TRY(cli_open_data(args, "--data", &self->data));
    CLI_TRY(cli_open_data(args, "--test", &self->options.test));
    return read_validation(self);
}

static talus_status step_and_debug(job *self, json_t *result) {
    json_t *reports = json_array();
    json_object_set_new(result, "debug", reports);
    talus_status status = TALUS_OK;
    while (status == TALUS_OK && self->trained.stop_reason == TALUS_STOP_NONE) {
        CLI_TRY(cli_print_debug(self->args, self->trainer, reports));
        status = talus_trainer_step(self->trainer, self->options.report_every ? self->options.report_every : INT64_MAX);
        talus_trainer_get_result(self->trainer, &self->trained);
    }
    if (status != TALUS_DIVERGED)
        return status;
    cli_set_error("%s", talus_error());
    cli_print_debug(self->args, self->trainer, reports);
    return status;
}

static talus_status carry_out(job *self, json_t *result) {
    CLI_TRY(read_options(self));
    CLI_TRY(talus_trainer_open(self->model, self->data, &self->options, &self->trainer));
    CLI_TRY(cli_has(self->args, "--debug") ? step_and_debug(self, result)
                                           : talus_trainer_step(self->trainer, INT64_MAX));
    CLI_TRY(talus_trainer_finish(self->trainer));
    return talus_trainer_get_figures(self->trainer, &self->last);
}

static talus_status train(const cli_args *args, talus_model *model, json_t *result) {
    job self = {.args = args,
                .model = model,
                .progress = {.args = args, .unit = "step"},
                .trained = {.size = sizeof self.trained,
                            .loss = NAN,
                            .seconds = NAN,
                            .first_step_seconds = NAN,
                            .steps_per_second = NAN}};
    /* Until now the process has had one thread, so its processor time is close to the time since launch. */
    double lead_seconds = (double)clock() / CLOCKS_PER_SEC;
    talus_status status = carry_out(&self, result);
    if (self.trainer)
        talus_trainer_get_result(self.trainer, &self.trained);
    add_keys(&self, lead_seconds, result);
    if (status == TALUS_OK)
        print_summary(&self);
    talus_trainer_close(self.trainer);
    talus_figures_destroy(self.last);
    talus_figures_destroy(self.test);
    talus_data_destroy(self.options.validation);
    talus_data_destroy(self.options.test);
    talus_data_destroy(self.data);
    free(self.default_output);
    return status;
}

static talus_status run(const cli_args *args, json_t *result) {
    if (cli_has(args, "--resume") && cli_has(args, "--weights"))
        return cli_fail(TALUS_BAD_INPUT, "--resume takes its weights from the checkpoint; leave out --weights");
    cli_outlive_readers();
    return cli_run_job(args, args->operands[0], train, result);
}

static bool is_shared(const cli_args *args) {
    (void)args;
    return true;
}

const cli_command cli_train = {
    .name = "train",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Train a model, and write it to a .talus file",
    .example = "talus train lenet --data fashion-mnist --epochs 2 --out lenet.talus",
    .flags = flags,
    .run = run,
    .is_shared = is_shared,
};
