/* The tables of commands and flags, in the forms that shells and man read. Each list of commands ends in NULL. */
#pragma once

#include "cli.h"

/* Prints a line for each word that could stand for the last of `words`, which are those after "talus". A tab and an
 * explanation may follow the word. Where only a file's name would do, it prints nothing. */
void cli_print_completions(const cli_command *const *commands, int count, char **words);

/* Prints the middle of the manual page, which packaging/manual begins and ends. */
void cli_print_manual(const cli_command *const *commands);
