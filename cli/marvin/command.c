/* talus marvin: Marvin's own command line. */
#include "marvin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const cli_flag flags[] = {
    {"--data", CLI_PATHS, "D", "training data, in place of the files that the network names"},
    {"--test", CLI_PATHS, "D", "testing data, likewise"},
    {"--seed", CLI_WHOLE, "N", "decides the first weights, the data's order and dropout (default: 0)"},
    CLI_SET_FLAG,
    {0},
};

enum { MOST_GPUS = 64, GPU_NAME_SIZE = 32, GPU_LIST_SIZE = MOST_GPUS * (GPU_NAME_SIZE + 1) };

typedef struct mode {
    const char *name, *operands;
    unsigned word_counts; /* a bit for each that is allowed */
    talus_phase phase;    /* whose GPU it runs on */
    talus_status (*run)(marvin_job *job);
} mode;

static const mode modes[] = {
    {"train", "NETWORK [WEIGHTS[,...] [START_ITERATION]]", 1 << 1 | 1 << 2 | 1 << 3, TALUS_PHASE_TRAIN, marvin_train},
    {"test", "NETWORK WEIGHTS[,...] [RESPONSE[,...] FILE[,...] [ITERATIONS_PER_FILE]]", 1 << 2 | 1 << 4 | 1 << 5,
     TALUS_PHASE_TEST, marvin_test},
    {"activate", "NETWORK WEIGHTS[,...] DATA_RESPONSE RESPONSE[,...] [CHANNEL,...][,...] PREFIX TOP_K MAX_ITERATIONS",
     1 << 8, TALUS_PHASE_TEST, marvin_activate},
    {0},
};

const json_t *marvin_setting(const marvin_job *job, talus_phase phase, const char *key) {
    return json_object_get(json_object_get(job->file, marvin_phase_name(phase)), key);
}

bool marvin_has_data(const marvin_job *job, talus_phase phase) {
    return job->data[phase] || marvin_setting(job, phase, "data");
}

talus_status marvin_read_count(const char *what, const char *word, int64_t least, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(word, &end, 10);
    if (end == word || *end || errno || *count < least || *count > INT32_MAX)
        return cli_fail(TALUS_BAD_INPUT, "%s is a whole number from %lld, not \"%s\"", what, (long long)least, word);
    return TALUS_OK;
}

json_t *marvin_split(const char *word) {
    json_t *parts = json_array();
    for (size_t length = strcspn(word, ",");; word += length + 1, length = strcspn(word, ",")) {
        if (json_array_append_new(parts, json_stringn_nocheck(word, length)) != 0) {
            json_decref(parts);
            return NULL;
        }
        if (!word[length])
            return parts;
    }
}

talus_status marvin_refuse_input(const marvin_job *job, const char *path) {
    const char *const lists[] = {job->words[0],
                                 job->words[1],
                                 cli_text(job->args, "--data"),
                                 cli_text(job->args, "--test"),
                                 json_string_value(marvin_setting(job, TALUS_PHASE_TRAIN, "data")),
                                 json_string_value(marvin_setting(job, TALUS_PHASE_TEST, "data"))};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        if (cli_list_names_file(lists[i], path))
            return cli_fail(TALUS_BAD_INPUT, "%s is one of the job's own files; write to another", path);
    return TALUS_OK;
}

static talus_status find_mode(const cli_args *args, const mode **found) {
    cli_guess guess = {0};
    for (*found = modes; (*found)->name; ++*found) {
        if (strcmp((*found)->name, args->operands[0]) != 0)
            cli_offer(&guess, args->operands[0], (*found)->name);
        else if ((*found)->word_counts >> (args->operand_count - 1) & 1)
            return TALUS_OK;
        else
            return cli_fail(TALUS_BAD_INPUT, "usage: marvin %s %s", (*found)->name, (*found)->operands);
    }
    if (guess.word)
        return cli_fail(TALUS_BAD_INPUT, "marvin has no mode \"%s\"; did you mean %s?", args->operands[0], guess.word);
    return cli_fail(TALUS_BAD_INPUT, "marvin has no mode \"%s\"; use train, test or activate", args->operands[0]);
}

static bool is_usable(const talus_survey *survey, const char *name) {
    const talus_finding *device = NULL;
    for (int32_t i = 0; (device = talus_survey_device(survey, i)); i++)
        if (device->usable && strcmp(device->name, name) == 0)
            return true;
    return false;
}

/* The file's GPUs are only a hint. Lists those that are usable; however many they are, a step is the same. */
static talus_status choose_gpus(const marvin_job *job, talus_phase phase, char list[GPU_LIST_SIZE]) {
    talus_survey *survey = NULL;
    CLI_TRY(talus_survey_take(TALUS_SURVEY_DEVICES, &survey));
    const json_t *wanted = marvin_setting(job, phase, "GPUs");
    char name[GPU_NAME_SIZE], missing[GPU_LIST_SIZE] = "";
    for (size_t i = 0; i < json_array_size(wanted) && i < MOST_GPUS; i++) {
        snprintf(name, sizeof name, "cuda:%lld", json_integer_value(json_array_get(wanted, i)));
        char *names = is_usable(survey, name) ? list : missing;
        snprintf(names + strlen(names), GPU_NAME_SIZE + 1, "%s%s", *names ? "," : "", name);
    }
    if (*missing)
        cli_note(job->args, "%s: it asks for %s, which is not usable here; using %s", job->words[0], missing,
                 *list ? list : talus_survey_choice(survey));
    talus_survey_destroy(survey);
    return TALUS_OK;
}

/* With other data a missing mean is only a warning, but with the file's own it would give wrong answers. */
static talus_status check_means(const marvin_job *job) {
    const json_t *means = json_object_get(job->file, "means");
    for (size_t i = 0; i < json_array_size(means) && !cli_has(job->args, "--data") && !cli_has(job->args, "--test");
         i++) {
        const char *path = json_string_value(json_array_get(means, i));
        if (!cli_file_exists(path))
            return cli_fail(TALUS_BAD_INPUT,
                            "%s: its \"file_mean\" %s is missing; run from the folder that its paths start in",
                            job->words[0], path);
    }
    return TALUS_OK;
}

static talus_status load(marvin_job *job, talus_phase phase) {
    cli_model_options options;
    char *text = NULL, gpus[GPU_LIST_SIZE] = "";
    CLI_TRY(cli_read_model_options(job->args, &options));
    CLI_TRY(talus_marvin_describe(job->words[0], &options.library, &text));
    job->file = json_loads(text, 0, NULL);
    talus_free(text);
    if (!job->file)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    job->batch = marvin_integer(job->file, "batch");
    const char *chosen = getenv("TALUS_DEVICE");
    if (!options.library.device && !(chosen && *chosen))
        CLI_TRY(choose_gpus(job, phase, gpus));
    if (*gpus && strcmp(gpus, "cuda:0") != 0) /* else "auto" takes it, and can still step down */
        options.library.device = gpus;
    CLI_TRY(check_means(job));
    CLI_TRY(marvin_read_letters(job, phase, &options));
    CLI_TRY(talus_model_load(job->words[0], &options.library, &job->model));
    if (job->word_count > 1)
        CLI_TRY(cli_load_weights(job->model, job->words[1]));
    CLI_TRY(cli_open_data(job->args, "--data", &job->data[TALUS_PHASE_TRAIN]));
    return cli_open_data(job->args, "--test", &job->data[TALUS_PHASE_TEST]);
}

static talus_status run(const cli_args *args, json_t *result) {
    if (args->operand_count == 0) {
        for (const mode *each = modes; each->name; each++)
            cli_print(args, "%s marvin %s %s\n", each == modes ? "usage:" : "      ", each->name, each->operands);
        return TALUS_OK;
    }
    const mode *chosen = NULL;
    CLI_TRY(find_mode(args, &chosen));
    cli_catch_signals();
    marvin_job job = {args, args->operands + 1, args->operand_count - 1, .result = result};
    talus_status status = load(&job, chosen->phase);
    if (status == TALUS_OK)
        status = chosen->run(&job);
    if (job.model && cli_model_info(job.model).device)
        json_object_set_new(result, "device", json_string(cli_model_info(job.model).device));
    talus_data_destroy(job.data[TALUS_PHASE_TRAIN]);
    talus_data_destroy(job.data[TALUS_PHASE_TEST]);
    talus_model_destroy(job.model);
    talus_array_destroy(job.letters);
    json_decref(job.shapes);
    json_decref(job.file);
    return status;
}

static bool is_shared(const cli_args *args) {
    return args->operand_count > 0 && strcmp(args->operands[0], "train") == 0;
}

const cli_command cli_marvin = {
    .name = "marvin",
    .operands = "train|test|activate NETWORK ...",
    .min_operands = 0,
    .max_operands = 9,
    .summary = "Run a network of Marvin's, with Marvin's arguments and files",
    .example = "talus marvin test lenet.json lenet.marvin ip1,conv2 ip1.tensor,conv2.tensor",
    .flags = flags,
    .run = run,
    .is_shared = is_shared,
};
