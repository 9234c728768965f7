/* What the commands that run a model share: loading it as the flags say, showing progress, and being interrupted. */
#pragma once

#include "cli.h"

#define CLI_WEIGHTS_FLAG                                                                                               \
    { "--weights", CLI_PATHS, "W[,W...]", "files of weights to load; the last wins" }
#define CLI_SET_FLAG                                                                                                   \
    { "--set", CLI_TEXT, "KEY.PATH=VALUE", "change the model's definition; may be repeated" }
#define CLI_SHAPE_FLAG                                                                                                 \
    { "--input-shape", CLI_TEXT, "CxHxW", "the shape of one item, in place of the model's" }

#define CLI_SCALE_FLAG                                                                                                 \
    { "--scale", CLI_POSITIVE, "X", "multiplies the inputs, in place of the model's factor" }

#define CLI_TABLE_FLAGS                                                                                                \
    {"--target", CLI_TEXT, "COLUMNS", "a table's target, by name or number (default: its last column)"},               \
        {"--features", CLI_TEXT, "COLUMNS", "a table's inputs (default: all other columns)"}, {                        \
        "--task", CLI_TEXT, "T", "classify or regress (default: as the model and the target suggest)"                  \
    }

/* job.c */

enum { CLI_MOST_AXES = 4, CLI_MOST_SETTINGS = 1024 };

typedef struct cli_model_options {
    talus_model_options library; /* points into the rest */
    int64_t shape[CLI_MOST_AXES];
    const char *settings[CLI_MOST_SETTINGS];
} cli_model_options;

talus_status cli_read_model_options(const cli_args *args, cli_model_options *options);

typedef talus_status (*cli_job)(const cli_args *args, talus_model *model, json_t *result);

/* Loads `source` as the flags say, runs `job`, and adds "device" to `result`. */
talus_status cli_run_job(const cli_args *args, const char *source, cli_job job, json_t *result);
/* `list` has commas between its files. */
talus_status cli_load_weights(talus_model *model, const char *list);
talus_status cli_apply_scale(const cli_args *args, talus_model *model);
/* The data set that a flag names, read as CLI_TABLE_FLAGS say, or NULL if the flag is absent. The caller destroys it.
 */
talus_status cli_open_data(const cli_args *args, const char *flag, talus_data **data);
/* Whether `path` is the flag's file, or one in its list. */
bool cli_flag_names_file(const cli_args *args, const char *flag, const char *path);
bool cli_list_names_file(const char *list, const char *path); /* `list` may be NULL */
/* Points into the model. */
talus_model_info cli_model_info(const talus_model *model);

/* progress.c */

typedef struct cli_progress {
    const cli_args *args;
    const char *unit; /* "step" */
    double last_line_seconds;
} cli_progress;

/* The library's progress callback, for a cli_progress. It cancels once a signal has asked for that. */
int cli_show_progress(const talus_progress *progress, void *state);

/* system.c */

/* The first SIGINT, SIGTERM or SIGHUP only sets a flag; a second ends the process at once. */
void cli_catch_signals(void);
/* From now on the first says so at once: a rank that waits for a dead one is killed before it can say anything else. */
void cli_explain_signals(void);
bool cli_interrupted(void);
/* From now on, losing the reader of stdout or stderr fails the write, and does not end the process. */
void cli_outlive_readers(void);
/* Holds the places of standard streams that are closed, so that no file takes one and receives what is printed. */
void cli_guard_streams(void);
/* The columns of the terminal that stderr shows on, or 0 if it is not one that can redraw a line. */
int cli_terminal_width(void);
double cli_seconds(void); /* on a clock that never goes back */
bool cli_file_exists(const char *path);
bool cli_same_file(const char *a, const char *b); /* false unless it is a regular file */
