/* talus --manual, which the build makes into a manual page. */
#include "describe.h"

/* Escapes what roff would obey, or would set as a character that a shell does not take. */
static void print_text(const char *before, const char *text, const char *after) {
    printf("%s%s", before, text[0] == '.' ? "\\&" : "");
    for (; *text; text++)
        switch (*text) {
        case '\\': printf("\\e"); break;
        case '-': printf("\\-"); break;
        case '\'': printf("\\(aq"); break;
        default: putchar(*text);
        }
    printf("%s", after);
}

static void print_flags(const cli_flag *flags) {
    for (; flags && flags->name; flags++) {
        print_text(".TP\n\\fB", flags->name, "\\fR");
        if (flags->placeholder)
            print_text(" \\fI", flags->placeholder, "\\fR");
        print_text("\n", flags->help, "\n");
    }
}

void cli_print_manual(const cli_command *const *commands) {
    printf(".SH FLAGS OF EVERY COMMAND\n");
    print_flags(cli_common_flags);
    printf(".SH COMMANDS\n");
    for (; *commands; commands++) {
        const cli_command *command = *commands;
        print_text(".SS talus ", command->name, "");
        if (command->operands && *command->operands)
            print_text(" ", command->operands, "");
        print_text("\n", command->summary, ". For example:\n");
        print_text(".PP\n.RS\n.EX\n", command->example, "\n.EE\n.RE\n");
        print_flags(command->flags);
    }
}
