/* talus --complete, which the scripts in packaging/completion call. */
#include "describe.h"

#include <string.h>

static bool begins(const char *word, size_t length, const char *typed) {
    return strlen(typed) <= length && strncmp(word, typed, strlen(typed)) == 0;
}

/* In a usage such as "mbb|cantilever|FILE", the words in lower case stand for themselves. */
static void offer_words(const char *usage, const char *flag, const char *typed) {
    for (const char *word = usage; word && *word; word += strspn(word, "| ")) {
        size_t length = strcspn(word, "| ");
        bool is_literal = *word >= 'a' && strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-_") == length;
        if (is_literal && begins(word, length, typed))
            printf("%s%s%.*s\n", flag, *flag ? "=" : "", (int)length, word);
        word += length;
    }
}

static void offer_values(const cli_flag *flag, bool after_equals, const char *typed) {
    offer_words(flag->choices ? flag->choices : flag->placeholder, after_equals ? flag->name : "", typed);
}

static void offer_flags(const cli_flag *flags, const char *typed) {
    for (; flags && flags->name; flags++)
        if (begins(flags->name, strlen(flags->name), typed))
            printf("%s\t%s\n", flags->name, flags->help);
}

static void offer_commands(const cli_command *const *commands, const char *typed) {
    for (; *commands; commands++)
        if (begins((*commands)->name, strlen((*commands)->name), typed))
            printf("%s\t%s\n", (*commands)->name, (*commands)->summary);
}

static void complete_argument(const cli_command *command, int count, char **words) {
    const char *typed = words[count - 1], *equals = strchr(typed, '=');
    const cli_flag *flag = NULL; /* whose value comes next */
    int operands = 0;
    bool flags_ended = false;
    for (int i = 0; i < count - 1; i++)
        if (flag) /* bash makes a word of an equals sign */
            flag = strcmp(words[i], "=") == 0 ? flag : NULL;
        else if (flags_ended || words[i][0] != '-')
            operands++;
        else if (strcmp(words[i], "--") == 0)
            flags_ended = true;
        else if (cli_find_flag(command, words[i], &flag) != TALUS_OK || !flag->placeholder || strchr(words[i], '='))
            flag = NULL;
    if (flag) {
        offer_values(flag, false, typed + (typed[0] == '='));
    } else if (flags_ended || typed[0] != '-') {
        offer_words(operands == 0 ? command->operands : NULL, "", typed);
    } else if (!equals) {
        offer_flags(command->flags, typed);
        offer_flags(cli_common_flags, typed);
    } else if (cli_find_flag(command, typed, &flag) == TALUS_OK) {
        offer_values(flag, true, equals + 1);
    }
}

void cli_print_completions(const cli_command *const *commands, int count, char **words) {
    if (count == 1 && words[0][0] == '-')
        offer_flags(
            (const cli_flag[]){{"--help", .help = "list the commands"}, {"--version", .help = "name the release"}, {0}},
            words[0]);
    else if (count == 1 || (count == 2 && strcmp(words[0], "help") == 0))
        offer_commands(commands, words[count - 1]);
    else
        for (; count > 0 && *commands; commands++)
            if (strcmp((*commands)->name, words[0]) == 0)
                complete_argument(*commands, count - 1, words + 1);
}
