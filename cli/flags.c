/* Parses a command's words against its table of flags. */
#include "cli.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

const cli_flag cli_common_flags[] = {
    {"--device", CLI_TEXT, "D",
     "auto, cpu, cuda[:N], opencl[:N], or to train cuda:0,1 (default: TALUS_DEVICE, else auto)",
     "auto|cpu|cuda|opencl"},
    {"--dtype", CLI_TEXT, "T", "the arithmetic: f32 (default), tf32, f64, or bf16 or f16 with f32 master weights",
     "f32|tf32|f64|bf16|f16"},
    {"--threads", CLI_COUNT, "N", "threads on the CPU (default: all that this process may use)"},
    {"--deterministic", CLI_SWITCH, NULL, "choose kernels by rule, for the same bits on every run"},
    {"--tune", CLI_SWITCH, NULL, "choose kernels by timing them, even for a short job"},
    {"--trust-kernels", CLI_SWITCH, NULL, "let the model's own kernels, which are code, be compiled and run"},
    {"--json", CLI_SWITCH, NULL, "print the result as one JSON object"},
    {"--quiet", CLI_SWITCH, NULL, "print no progress and no notices"},
    {"--help", CLI_SWITCH, NULL, "print this help"},
    {0},
};

/* Levenshtein's distance, one row at a time. `b` has at most LONGEST_WORD characters. */
static size_t edits_between(const char *a, const char *b) {
    size_t row[LONGEST_WORD + 1], width = strlen(b);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]), moved = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < moved ? replaced : moved;
        }
    }
    return row[width];
}

void cli_offer(cli_guess *guess, const char *typed, const char *known) {
    const char *a = typed + strspn(typed, "-"), *b = known + strspn(known, "-");
    size_t length = strlen(a), shorter = length < strlen(b) ? length : strlen(b);
    if (length > LONGEST_WORD)
        return;
    size_t distance = edits_between(b, a);
    bool is_prefix = shorter >= 3 && strncmp(a, b, shorter) == 0;
    if ((is_prefix || distance <= (length > 3 ? 2 : 1)) && (!guess->word || distance < guess->distance))
        *guess = (cli_guess){known, distance};
}

talus_status cli_find_flag(const cli_command *command, const char *word, const cli_flag **found) {
    char name[LONGEST_WORD + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const cli_flag *lists[] = {command->flags, cli_common_flags};
    cli_guess guess = {0};
    for (int i = 0; i < 2; i++)
        for (const cli_flag *flag = lists[i]; flag && flag->name; flag++) {
            *found = flag;
            if (strcmp(flag->name, name) == 0)
                return TALUS_OK;
            cli_offer(&guess, name, flag->name);
        }
    if (guess.word)
        return cli_fail(TALUS_BAD_INPUT, "%s has no flag %s; did you mean %s?", command->name, name, guess.word);
    return cli_fail(TALUS_BAD_INPUT, "%s has no flag %s; see talus %s --help", command->name, name, command->name);
}

static talus_status check_value(const cli_flag *flag, const char *value) {
    if (!value || !*value)
        return cli_fail(TALUS_BAD_INPUT, "%s needs a value; write %s %s", flag->name, flag->name, flag->placeholder);
    char *end = NULL;
    errno = 0;
    if (flag->kind == CLI_POSITIVE) {
        double number = strtod(value, &end);
        if (*end || !isfinite(number) || number <= 0)
            return cli_fail(TALUS_BAD_INPUT, "%s takes a number above 0, not \"%s\"", flag->name, value);
    } else if (flag->kind == CLI_COUNT || flag->kind == CLI_WHOLE) {
        int least = flag->kind == CLI_COUNT;
        if (strtoll(value, &end, 10) < least || *end)
            return cli_fail(TALUS_BAD_INPUT, "%s takes a whole number from %d, not \"%s\"", flag->name, least, value);
        if (errno == ERANGE)
            return cli_fail(TALUS_BAD_INPUT, "%s %s is too large; the limit is 2^63 - 1", flag->name, value);
    }
    return TALUS_OK;
}

static talus_status expand_home(cli_setting *setting) {
    const char *home = getenv("HOME");
    if (!home || !strstr(setting->value, "~/"))
        return TALUS_OK;
    size_t length = 0;
    FILE *text = open_memstream(&setting->own_value, &length);
    for (const char *at = setting->value; text && *at; at++)
        if (strncmp(at, "~/", 2) == 0 && (at == setting->value || at[-1] == ','))
            fputs(home, text);
        else
            fputc(*at, text);
    if (!text || fclose(text) != 0)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    setting->value = setting->own_value;
    return TALUS_OK;
}

/* Takes the flag at words[*at], with its value after an equals sign or in the next word. */
static talus_status take_flag(const cli_command *command, int count, char **words, int *at, cli_args *args) {
    const cli_flag *flag = NULL;
    CLI_TRY(cli_find_flag(command, words[*at], &flag));
    const char *equals = strchr(words[*at], '='), *value = equals ? equals + 1 : NULL;
    if (flag->kind == CLI_SWITCH) {
        if (value)
            return cli_fail(TALUS_BAD_INPUT, "%s takes no value; write it alone", flag->name);
        value = "";
    } else {
        if (!value && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
            value = words[++*at];
        CLI_TRY(check_value(flag, value));
    }
    cli_setting *setting = &args->settings[args->setting_count++];
    *setting = (cli_setting){.flag = flag, .value = value};
    return flag->kind == CLI_PATHS ? expand_home(setting) : TALUS_OK;
}

static bool takes_data(const cli_command *command) {
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++)
        if (strcmp(flag->name, "--data") == 0)
            return true;
    return false;
}

static talus_status check_operands(const cli_command *command, const cli_args *args) {
    if (args->operand_count < command->min_operands)
        return cli_fail(TALUS_BAD_INPUT, "%s needs %s; for example: %s", command->name, command->operands,
                        command->example);
    if (args->operand_count > command->max_operands)
        return cli_fail(
            TALUS_BAD_INPUT, "%s does not expect \"%s\"; %s", command->name, args->operands[command->max_operands],
            takes_data(command) ? "give data as --data INPUTS,LABELS, with no space" : "--help shows what it takes");
    return TALUS_OK;
}

talus_status cli_parse(const cli_command *command, int count, char **words, cli_args *args) {
    *args = (cli_args){.operands = calloc((size_t)count + 1, sizeof *args->operands),
                       .settings = calloc((size_t)count + 1, sizeof *args->settings)};
    if (!args->operands || !args->settings)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    bool flags_ended = false;
    for (int at = 0; at < count; at++) {
        if (flags_ended || words[at][0] != '-' || !words[at][1])
            args->operands[args->operand_count++] = words[at];
        else if (strcmp(words[at], "--") == 0)
            flags_ended = true;
        else
            CLI_TRY(take_flag(command, count, words, &at, args));
    }
    args->json = cli_has(args, "--json");
    args->quiet = cli_has(args, "--quiet");
    return check_operands(command, args);
}

void cli_release_args(cli_args *args) {
    for (int i = 0; i < args->setting_count; i++)
        free(args->settings[i].own_value);
    free((void *)args->operands);
    free(args->settings);
}

const char *cli_text(const cli_args *args, const char *flag) {
    for (int i = args->setting_count - 1; i >= 0; i--)
        if (strcmp(args->settings[i].flag->name, flag) == 0)
            return args->settings[i].value;
    return NULL;
}

bool cli_has(const cli_args *args, const char *flag) {
    return cli_text(args, flag) != NULL;
}

int64_t cli_integer(const cli_args *args, const char *flag) {
    const char *text = cli_text(args, flag);
    return text ? strtoll(text, NULL, 10) : 0;
}

double cli_number(const cli_args *args, const char *flag) {
    const char *text = cli_text(args, flag);
    return text ? strtod(text, NULL) : 0;
}
