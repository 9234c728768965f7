/* marvin test, for a network with a SequenceGeneration layer: each step's likeliest symbol is the next step's input. */
#include "marvin.h"

#include <stdlib.h>

talus_status marvin_read_letters(marvin_job *job, talus_phase phase, cli_model_options *options) {
    const char *path = marvin_text(json_object_get(job->file, "generation"), "map2char");
    if (!path || phase != TALUS_PHASE_TEST || cli_has(job->args, "--test"))
        return TALUS_OK;
    CLI_TRY(talus_array_read(path, &job->letters));
    talus_array_info letters = marvin_array_info(job->letters);
    if (letters.dtype != TALUS_I8 && letters.dtype != TALUS_U8)
        return cli_fail(TALUS_BAD_INPUT, "%s: it holds numbers; \"map2char\" names a tensor of characters", path);
    options->shape[0] = 1;
    options->shape[1] = letters.count;
    options->library.input_shape = options->shape;
    options->library.input_rank = 2;
    return TALUS_OK;
}

/* Both lists have room for the seed and `length` more. */
static talus_status spell(const marvin_job *job, const json_t *settings, int32_t *symbols, char *text) {
    int64_t length = marvin_integer(settings, "length");
    const char *letters = marvin_array_info(job->letters).values;
    marvin_response result;
    CLI_TRY(marvin_find_response(job, TALUS_PHASE_TEST, marvin_text(settings, "result"), &result));
    symbols[0] = (int32_t)marvin_integer(settings, "seed");
    talus_generate_options options = {.size = sizeof options, .output = result.layer};
    CLI_TRY(talus_generate(job->model, symbols, 1, &options, symbols + 1, length));
    for (int64_t i = 0; i <= length; i++) {
        bool has_letter = symbols[i] < marvin_array_info(job->letters).count && letters[symbols[i]];
        text[i] = (char)(has_letter ? letters[symbols[i]] : '?');
    }
    cli_print(job->args, "%s\n", text);
    json_object_set_new(job->result, "text", cli_json_text(text));
    return TALUS_OK;
}

talus_status marvin_generate(const marvin_job *job) {
    const json_t *settings = json_object_get(job->file, "generation");
    if (job->word_count > 2)
        return cli_fail(TALUS_BAD_INPUT,
                        "%s: a generated sequence is printed, and has no responses to save; give only the weights",
                        job->words[0]);
    size_t room = (size_t)marvin_integer(settings, "length") + 2;
    int32_t *symbols = calloc(room, sizeof *symbols);
    char *text = calloc(room, 1);
    talus_status status =
        symbols && text ? spell(job, settings, symbols, text) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    free(text);
    free(symbols);
    return status;
}
