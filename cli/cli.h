/* What the commands share: how one is declared, its parsed arguments, and its output.
 * To add a command, define a cli_command in a file of its own, declare it here and list it in main.c. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <talus/talus.h>

#define CLI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* What a flag's value must be. The parser refuses anything else, so commands need no checks of their own. */
typedef enum cli_kind {
    CLI_SWITCH,   /* no value */
    CLI_TEXT,     /* not empty */
    CLI_PATHS,    /* the same; a ~/ that the shell leaves after = or a comma becomes the home folder */
    CLI_COUNT,    /* a whole number from 1 */
    CLI_WHOLE,    /* a whole number from 0 */
    CLI_POSITIVE, /* a finite number above 0 */
} cli_kind;

typedef struct cli_flag {
    const char *name; /* "--batch"; NULL ends a list */
    cli_kind kind;
    const char *placeholder; /* "N"; NULL for a switch */
    const char *help;
    const char *choices; /* for shells to offer, where the placeholder does not list them: "a|b" */
} cli_flag;

typedef struct cli_args cli_args;

typedef struct cli_command {
    const char *name;
    const char *operands; /* as the usage line shows them: "MODEL INPUT..." */
    int min_operands, max_operands;
    const char *summary;
    const char *example;
    const cli_flag *flags; /* beside cli_common_flags */
    /* Adds the keys of --json to `result`, and prints the same for people with cli_print. On failure the message is
     * cli_fail's if that was called, else talus_error(). */
    talus_status (*run)(const cli_args *args, json_t *result);
    /* Whether the processes that mpirun has started do this work together. NULL for never. */
    bool (*is_shared)(const cli_args *args);
} cli_command;

extern const cli_command cli_train, cli_eval, cli_predict, cli_inspect, cli_export, cli_convert, cli_fetch, cli_solve,
    cli_bench, cli_check, cli_topopt, cli_doctor, cli_marvin;

/* flags.c. Text lasts until cli_release_args. */

typedef struct cli_setting {
    const cli_flag *flag;
    const char *value;
    char *own_value; /* `value`, if it had to be made */
} cli_setting;

struct cli_args {
    bool json, quiet;
    talus_ranks *ranks; /* NULL for a process alone */
    bool is_follower;   /* a rank other than the first: it prints and writes nothing */
    int operand_count, setting_count;
    const char **operands;
    cli_setting *settings; /* in the order given */
};

extern const cli_flag cli_common_flags[];

/* `word` may go on with an equals sign and a value. */
talus_status cli_find_flag(const cli_command *command, const char *word, const cli_flag **found);
/* `words` are those after the command's name. Call cli_release_args whatever the status. */
talus_status cli_parse(const cli_command *command, int count, char **words, cli_args *args);
void cli_release_args(cli_args *args);

/* The last value given for a flag; NULL or 0 if there is none. */
bool cli_has(const cli_args *args, const char *flag);
const char *cli_text(const cli_args *args, const char *flag);
int64_t cli_integer(const cli_args *args, const char *flag);
double cli_number(const cli_args *args, const char *flag);

/* Start from a zeroed one. After every known word is offered, `word` is the likely meaning of `typed`, or NULL. */
typedef struct cli_guess {
    const char *word;
    size_t distance;
} cli_guess;

void cli_offer(cli_guess *guess, const char *typed, const char *known);

/* output.c. Printed text loses its control characters, so that no file's contents can drive a terminal. */

void cli_print(const cli_args *args, const char *format, ...) CLI_PRINTF(2); /* to stdout, unless --json */
void cli_note(const cli_args *args, const char *format, ...) CLI_PRINTF(2);  /* a line to stderr, unless --quiet */
void cli_notice(const char *message, void *args);                            /* cli_note, as the library's callback */
/* Replaces the last status line on a terminal. The next output of any kind erases it. */
void cli_status_line(const char *line);
void cli_print_error(const char *message);

void cli_set_error(const char *format, ...) CLI_PRINTF(1);
#define cli_fail(status, ...) (cli_set_error(__VA_ARGS__), (status))
const char *cli_error(void);

/* Passes a failure up, in functions that have nothing to release. */
#define CLI_TRY(call)                                                                                                  \
    do {                                                                                                               \
        talus_status cli_try_status = (call);                                                                          \
        if (cli_try_status != TALUS_OK)                                                                                \
            return cli_try_status;                                                                                     \
    } while (0)

json_t *cli_json_number(double number);  /* null unless finite */
json_t *cli_json_text(const char *text); /* null for NULL; bytes that are not UTF-8 become '?' */
