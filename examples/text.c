/* Teaches an LSTM the bytes of a text file, and has it write more.   usage: example_text FILE [STEPS] */
#include <stdio.h>
#include <stdlib.h>
#include <talus/talus.h>

enum { WINDOW = 64, MOST_BYTES = 1 << 24, WRITTEN = 400 };

static const char network[] =
    "{\"input\": [1, 64], \"classes\": 256, \"layers\": ["
    "  {\"type\": \"embedding\", \"count\": 256, \"units\": 32},"
    "  {\"type\": \"lstm\", \"units\": 192},"
    "  {\"type\": \"conv\", \"filters\": 256, \"window\": 1}]," /* a dense layer at each step */
    " \"loss\": \"cross_entropy\","
    " \"train\": {\"lr\": 0.01, \"schedule\": {\"type\": \"cosine\"}, \"clip_norm\": 1, \"batch\": 16}}";

/* Each item is a window of the text, and its labels are the same window one byte on. */
static talus_status learn(talus_model *model, const unsigned char *text, int64_t bytes, int64_t steps) {
    const int64_t shape[] = {(bytes - 1) / WINDOW, 1, WINDOW};
    talus_array *seen = NULL, *next = NULL;
    talus_data *data = NULL;
    talus_train_result result = {.size = sizeof result};
    talus_status status = talus_array_wrap(text, TALUS_U8, 3, shape, &seen);
    if (status == TALUS_OK)
        status = talus_array_wrap(text + 1, TALUS_U8, 3, shape, &next);
    if (status == TALUS_OK)
        status = talus_data_from_arrays((const talus_array *[]){seen, next}, 2, &data);
    if (status == TALUS_OK)
        status = talus_train(model, data, &(talus_train_options){sizeof(talus_train_options), .steps = steps}, &result);
    if (status == TALUS_OK)
        fprintf(stderr, "%.3f nats a byte after %lld steps in %.1f s\n", result.loss, (long long)steps, result.seconds);
    talus_data_destroy(data), talus_array_destroy(seen), talus_array_destroy(next);
    return status;
}

static talus_status write_more(const talus_model *model, const unsigned char *text) {
    int32_t symbols[WINDOW + WRITTEN] = {0};
    for (int i = 0; i < WINDOW; i++)
        symbols[i] = text[i];
    talus_generate_options options = {.size = sizeof options, .temperature = 0.5};
    talus_status status = talus_generate(model, symbols, WINDOW, &options, symbols + WINDOW, WRITTEN);
    for (int i = 0; status == TALUS_OK && i < WINDOW + WRITTEN; i++)
        putchar(symbols[i] >= ' ' || symbols[i] == '\n' ? symbols[i] : ' ');
    putchar('\n');
    return status;
}

int main(int argc, char **argv) {
    static unsigned char text[MOST_BYTES];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    int64_t bytes = file ? (int64_t)fread(text, 1, sizeof text, file) : 0;
    if (file)
        fclose(file);
    if (bytes <= WINDOW) {
        fprintf(stderr, "usage: example_text FILE [STEPS], where FILE has more than %d bytes\n", WINDOW);
        return 2;
    }
    talus_model *model = NULL;
    int failed = talus_model_create(network, NULL, &model) ||
                 learn(model, text, bytes, argc > 2 ? strtoll(argv[2], NULL, 10) : 2000) || write_more(model, text);
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    talus_model_destroy(model);
    return failed;
}
