/* The data of the tests of the public API, with a set-up and a tear-down for their group. */
#pragma once

#include "support/check.h"

#include <math.h>
#include <string.h>
#include <talus/talus.h>

enum { ITEMS = 40, CLASSES = 2 };

/* Points on a circle, labelled by their half. */
static float points[ITEMS][2];
static int32_t halves[ITEMS];
static talus_data *data;

static talus_status wrap_points(int64_t first, int64_t count, talus_array **array) {
    return talus_array_wrap(points[first], TALUS_F32, 2, (int64_t[]){count, 2}, array);
}

static inline talus_status predict(const talus_model *model, int64_t first, int64_t count, float (*scores)[CLASSES]) {
    talus_array *input = NULL, *output = NULL;
    talus_array_info info = {.size = sizeof info};
    talus_status status = wrap_points(first, count, &input);
    if (status == TALUS_OK)
        status = talus_predict(model, (const talus_array *[]){input}, 1, NULL, &output);
    if (status == TALUS_OK && talus_array_get_info(output, &info) == TALUS_OK)
        memcpy(scores, info.values, (size_t)info.count * sizeof(float));
    talus_array_destroy(input);
    talus_array_destroy(output);
    return status;
}

static int make_data(UNUSED void **state) {
    for (int i = 0; i < ITEMS; i++) {
        points[i][0] = (float)cos(2 * M_PI * (i + 0.5) / ITEMS);
        points[i][1] = (float)sin(2 * M_PI * (i + 0.5) / ITEMS);
        halves[i] = points[i][1] > 0;
    }
    talus_array *x = NULL, *y = NULL;
    int failed = wrap_points(0, ITEMS, &x) || talus_array_wrap(halves, TALUS_I32, 1, (int64_t[]){ITEMS}, &y) ||
                 talus_data_from_arrays((const talus_array *[]){x, y}, 2, &data);
    talus_array_destroy(x);
    talus_array_destroy(y);
    return failed;
}

static int destroy_data(UNUSED void **state) {
    talus_data_destroy(data);
    return 0;
}
