/* The talus command: finds the command named, runs it, and turns its status into an exit status. */
#include "describe.h"
#include "job.h"

#include <errno.h>
#include <string.h>

enum { EXIT_DONE = 0, EXIT_JOB_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_NO_DEVICE = 3, EXIT_INTERRUPTED = 130 };

static const cli_command *const commands[] = {&cli_train,   &cli_eval,   &cli_predict, &cli_inspect, &cli_export,
                                              &cli_convert, &cli_fetch,  &cli_solve,   &cli_bench,   &cli_check,
                                              &cli_topopt,  &cli_doctor, &cli_marvin,  NULL};

static int exit_status(talus_status status) {
    switch (status) {
    case TALUS_OK: return EXIT_DONE;
    case TALUS_BAD_INPUT: return EXIT_BAD_INPUT;
    case TALUS_NO_DEVICE: return EXIT_NO_DEVICE;
    case TALUS_CANCELLED: return EXIT_INTERRUPTED;
    default: return EXIT_JOB_FAILED;
    }
}

static void print_overview(FILE *file) {
    fprintf(file, "talus trains and runs neural networks, solves sparse systems and optimises structures,\n"
                  "on CUDA, OpenCL or the CPU.\n\n"
                  "usage: talus COMMAND [FLAGS]\n\n");
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(file, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fprintf(file, "\ntalus COMMAND --help lists a command's flags; talus --version names the release.\n");
    fprintf(file, "\nexample:\n  %s\n", cli_train.example);
}

static void print_flags(const char *title, const cli_flag *flags) {
    if (!flags || !flags->name)
        return;
    printf("\n%s:\n", title);
    for (; flags->name; flags++)
        printf("  %s %-*s %s\n", flags->name, 21 - (int)strlen(flags->name),
               flags->placeholder ? flags->placeholder : "", flags->help);
}

static void print_help(const cli_command *command) {
    const char *operands = command->operands ? command->operands : "";
    printf("usage: talus %s %s%s[FLAGS]\n\n%s\n", command->name, operands, *operands ? " " : "", command->summary);
    print_flags("flags", command->flags);
    print_flags("flags of every command", cli_common_flags);
    printf("\nexample:\n  %s\n", command->example);
}

static talus_status find_command(const char *name, const cli_command **found) {
    cli_guess guess = {0};
    for (const cli_command *const *command = commands; *command; command++) {
        *found = *command;
        if (strcmp((*command)->name, name) == 0)
            return TALUS_OK;
        cli_offer(&guess, name, (*command)->name);
    }
    if (guess.word)
        return cli_fail(TALUS_BAD_INPUT, "there is no command \"%s\"; did you mean %s?", name, guess.word);
    return cli_fail(TALUS_BAD_INPUT, "there is no command \"%s\"; the command comes first, and talus --help lists them",
                    name);
}

/* For the flags that hold even when the rest of the line is wrong. */
static bool mentions(char **words, const char *flag) {
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, flag) == 0)
            return true;
    return false;
}

static talus_ranks_info ranks_info(const talus_ranks *ranks) {
    talus_ranks_info info = {.size = sizeof info};
    talus_ranks_get_info(ranks, &info);
    return info;
}

static talus_status run_together(const cli_command *command, cli_args *args, json_t *result) {
    CLI_TRY(talus_ranks_join(&args->ranks));
    args->is_follower = ranks_info(args->ranks).rank > 0;
    args->json |= args->is_follower;
    args->quiet |= args->is_follower;
    if (args->ranks && !args->quiet)
        cli_explain_signals();
    talus_status status = command->run(args, result);
    status = talus_ranks_finish(args->ranks, status, cli_error());
    talus_ranks_info info = ranks_info(args->ranks);
    if (status != TALUS_OK && info.is_cut_off)
        return cli_fail(status, "rank %lld: %s", (long long)info.rank, talus_error());
    return status == TALUS_OK ? status : cli_fail(status, "%s", talus_error());
}

static talus_status run(const cli_command *command, int count, char **words, json_t *result, talus_ranks **ranks) {
    cli_args args;
    talus_status status = cli_parse(command, count, words, &args);
    if (status == TALUS_OK)
        status = command->is_shared && command->is_shared(&args) ? run_together(command, &args, result)
                                                                 : command->run(&args, result);
    *ranks = args.ranks;
    cli_release_args(&args);
    return status;
}

/* Gives true if the line asked only about the program itself, and has been answered. */
static bool answer_question(int count, char **words) {
    if (strcmp(words[0], "--complete") == 0) {
        cli_print_completions(commands, count - 1, words + 1);
        return true;
    }
    if (strcmp(words[0], "--manual") == 0) {
        cli_print_manual(commands);
        return true;
    }
    bool says_help = strcmp(words[0], "help") == 0;
    if (mentions(words, "--version")) {
        printf("talus %s\n", talus_version());
        return true;
    }
    if (!says_help && !mentions(words, "--help") && !mentions(words, "-h"))
        return false;
    const cli_command *command = NULL;
    if (find_command(words[says_help && count > 1], &command) == TALUS_OK)
        print_help(command);
    else
        print_overview(stdout);
    return true;
}

static void print_ending(talus_status status, char **words, json_t *result) {
    if (status != TALUS_OK) {
        cli_print_error(cli_error());
        json_object_set_new(result, "error", cli_json_text(cli_error()));
    }
    if (mentions(words, "--json")) {
        json_dumpf(result, stdout, JSON_ENSURE_ASCII);
        putchar('\n');
    }
}

/* The first rank speaks for all that can reach it. The others succeed, or mpirun might stop it before it had spoken. */
static talus_status run_line(int count, char **words) {
    json_t *result = json_object();
    const cli_command *command = NULL;
    talus_ranks *ranks = NULL;
    talus_status status = find_command(words[0], &command);
    if (status == TALUS_OK)
        status = run(command, count - 1, words + 1, result, &ranks);
    talus_ranks_info info = ranks_info(ranks);
    if (info.rank == 0)
        print_ending(status, words, result);
    else if (info.is_cut_off)
        cli_print_error(cli_error());
    json_decref(result);
    talus_ranks_destroy(ranks);
    return info.rank == 0 || info.is_cut_off ? status : TALUS_OK;
}

int main(int argc, char **argv) {
    cli_guard_streams();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    /* Under Marvin's name, that name is the command. */
    char marvin[] = "marvin";
    const char *slash = argc > 0 ? strrchr(argv[0], '/') : NULL;
    int skipped = argc == 0 || strcmp(slash ? slash + 1 : argv[0], marvin) != 0;
    if (!skipped)
        argv[0] = marvin;
    if (argc <= skipped) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    talus_status status =
        answer_question(argc - skipped, argv + skipped) ? TALUS_OK : run_line(argc - skipped, argv + skipped);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_note(&(cli_args){0}, "error: cannot write the result: %s", strerror(errno));
        return EXIT_JOB_FAILED;
    }
    return exit_status(status);
}
