/* Holds a trained model in memory, and scores each line of numbers on its input, with no allocation for any. */
#include <stdio.h>
#include <stdlib.h>
#include <talus/talus.h>

enum { FEATURES = 2, CLASSES = 2 };

int main(int argc, char **argv) {
    static char bytes[1 << 24]; /* a real program might link these in */
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file)
        fclose(file);

    float item[FEATURES] = {0}, scores[CLASSES];
    talus_model_options options = {.size = sizeof options, .device = "cpu", .threads = 1};
    talus_model *model = NULL;
    talus_array *example = NULL;
    talus_predictor *predictor = NULL;
    int failed = talus_model_load_memory(bytes, size, &options, &model) ||
                 talus_array_wrap(item, TALUS_F32, 2, (int64_t[]){1, FEATURES}, &example) ||
                 talus_predictor_open(model, (const talus_array *[]){example}, 1, NULL, &predictor);
    for (char line[256]; !failed && fgets(line, sizeof line, stdin);) {
        char *next = line;
        for (int i = 0; i < FEATURES; i++)
            item[i] = strtof(next, &next);
        failed = talus_predictor_run(predictor, (const void *[]){item}, scores, sizeof scores) != TALUS_OK;
        if (!failed)
            printf("%.2f\n", scores[1]);
    }
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    talus_predictor_close(predictor);
    talus_array_destroy(example);
    talus_model_destroy(model);
    return failed;
}
