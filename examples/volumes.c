/* Teaches the bundled 3-D U-Net to tell balls from cubes in noisy volumes, where both are equally bright.
 * usage: example_volumes [STEPS [SIDE]] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <talus/talus.h>

enum { BACKGROUND, BALL, CUBE, TRAINING_ITEMS = 256, TEST_ITEMS = 16 };

static double draw(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static void paint(uint8_t *labels, int64_t side, uint8_t shape, uint64_t *state) {
    double radius = (double)side * (0.15 + 0.1 * draw(state)), centre[3];
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = radius + ((double)side - 2 * radius) * draw(state);
    for (int64_t at = 0; at < side * side * side; at++) {
        double sum = 0, most = 0;
        for (int64_t axis = 0, rest = at; axis < 3; axis++, rest /= side) {
            double distance = (double)(rest % side) + 0.5 - centre[axis], square = distance * distance;
            sum += square;
            most = square > most ? square : most;
        }
        if ((shape == BALL ? sum : 1.5 * most) < radius * radius)
            labels[at] = shape;
    }
}

/* Both hold `items` volumes. */
static void make_volumes(float *volumes, uint8_t *labels, int64_t items, int64_t side, uint64_t state) {
    int64_t voxels = side * side * side;
    memset(labels, BACKGROUND, (size_t)(items * voxels));
    for (int64_t item = 0; item < items; item++) {
        paint(labels + item * voxels, side, item % 2 ? BALL : CUBE, &state);
        paint(labels + item * voxels, side, item % 2 ? CUBE : BALL, &state);
    }
    for (int64_t at = 0; at < items * voxels; at++)
        volumes[at] = (float)((labels[at] != BACKGROUND) + 1.5 * (draw(&state) - 0.5));
}

static talus_status make_data(int64_t items, int64_t side, uint64_t seed, talus_data **data) {
    const int64_t shape[] = {items, 1, side, side, side};
    float *volumes = calloc((size_t)(items * side * side * side), sizeof *volumes);
    uint8_t *labels = malloc((size_t)(items * side * side * side));
    talus_array *x = NULL, *y = NULL;
    if (volumes && labels)
        make_volumes(volumes, labels, items, side, seed);
    talus_status status = talus_array_wrap(volumes, TALUS_F32, 5, shape, &x);
    if (status == TALUS_OK)
        status = talus_array_wrap(labels, TALUS_U8, 5, shape, &y);
    if (status == TALUS_OK)
        status = talus_data_from_arrays((const talus_array *[]){x, y}, 2, data);
    talus_array_destroy(x), talus_array_destroy(y);
    free(volumes), free(labels);
    return status;
}

int main(int argc, char **argv) {
    int64_t steps = argc > 1 ? strtoll(argv[1], NULL, 10) : 600, side = argc > 2 ? strtoll(argv[2], NULL, 10) : 32;
    if (steps < 1 || side < 8 || side > 128) {
        fputs("usage: example_volumes [STEPS [SIDE]], where SIDE is 8 to 128\n", stderr);
        return 2;
    }
    talus_data *data = NULL;
    talus_model *model = NULL;
    talus_figures *figures = NULL;
    talus_train_options options = {.size = sizeof options, .steps = steps, .batch = 4, .figures = &figures};
    talus_train_result result = {.size = sizeof result};
    talus_figure overlap = {.size = sizeof overlap};
    talus_array_info by_class = {.size = sizeof by_class};
    int failed = make_data(TRAINING_ITEMS, side, 1, &data) || make_data(TEST_ITEMS, side, 2, &options.test) ||
                 talus_model_load("unet3d", NULL, &model) || talus_train(model, data, &options, &result) ||
                 talus_figures_find(figures, "iou", &overlap) || talus_array_get_info(overlap.array, &by_class);
    const double *iou = by_class.values;
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    else
        printf("IoU on unseen volumes: background %.3f, balls %.3f, cubes %.3f, after %.1f s\n", iou[BACKGROUND],
               iou[BALL], iou[CUBE], result.seconds);
    talus_figures_destroy(figures), talus_model_destroy(model);
    talus_data_destroy(data), talus_data_destroy(options.test);
    return failed;
}
