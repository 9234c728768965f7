/* talus fetch. */
#include "job.h"

#include <string.h>

static int show_progress(const talus_progress *progress, void *shown) {
    talus_progress in_kibibytes = *progress;
    in_kibibytes.done >>= 10;
    in_kibibytes.total >>= 10;
    return cli_show_progress(&in_kibibytes, shown);
}

static void show_notice(const char *message, void *shown) {
    cli_note(((cli_progress *)shown)->args, "%s", message);
}

static talus_status run(const cli_args *args, json_t *result) {
    cli_progress shown = {.args = args, .unit = "KiB"};
    int64_t tries = cli_integer(args, "--tries");
    talus_fetch_options options = {sizeof options,
                                   .folder = cli_text(args, "--out"),
                                   .file = cli_text(args, "--file"),
                                   .revision = cli_text(args, "--revision"),
                                   .tries = tries < INT32_MAX ? (int32_t)tries : INT32_MAX,
                                   .on_progress = show_progress,
                                   .on_notice = show_notice,
                                   .user = &shown};
    char *paths, *rest;
    cli_catch_signals();
    cli_outlive_readers();
    CLI_TRY(talus_fetch(args->operands[0], &options, &paths));
    json_t *files = json_array();
    for (const char *path = strtok_r(paths, "\n", &rest); path; path = strtok_r(NULL, "\n", &rest)) {
        cli_print(args, "%s\n", path);
        json_array_append_new(files, cli_json_text(path));
    }
    json_object_set_new(result, "files", files);
    talus_free(paths);
    return TALUS_OK;
}

static const cli_flag flags[] = {
    {"--out", CLI_PATHS, "FOLDER", "where the files go, in place of the folder in which talus looks for data sets"},
    {"--file", CLI_TEXT, "NAME", "the one file of a model to fetch, in place of its weights"},
    {"--revision", CLI_TEXT, "NAME", "a model's branch, tag or commit (main)"},
    {"--tries", CLI_COUNT, "N", "give up after so many tries in a row that bring nothing (5)"},
    {0},
};

const cli_command cli_fetch = {
    .name = "fetch",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Download mnist, fashion-mnist, cifar-10, cifar-100, or a Hugging Face model's OWNER/NAME",
    .example = "talus fetch timm/resnet50.a1_in1k --out resnet50",
    .flags = flags,
    .run = run,
};
