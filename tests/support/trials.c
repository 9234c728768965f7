#include "support/trials.h"

#include "support/check.h"
#include "support/devices.h"

#include <math.h>
#include <string.h>

tl_value *given(tl_trial *trial, tl_shape shape, const double *elements) {
    tl_value *value = tl_trial_input(trial, shape);
    memcpy(trial->tensors[value->slot].elements, elements, (size_t)value->count * sizeof *elements);
    return value;
}

void run_trial(tl_trial *trial, tl_device *device, tl_choice choice, int times) {
    assert_ok(tl_trial_plan(trial, device, &(tl_plan_options){.choice = choice}));
    assert_ok(tl_trial_run(trial, times));
}

int read_list(const json_t *row, size_t column, int64_t *numbers) {
    const json_t *list = json_array_get(row, column);
    for (size_t i = 0; i < json_array_size(list); i++)
        numbers[i] = json_integer_value(json_array_get(list, i));
    return (int)json_array_size(list);
}

tl_value *wave(tl_trial *trial, tl_shape shape, double (*function)(double), double frequency) {
    tl_value *value = tl_trial_input(trial, shape);
    for (int64_t i = 0; i < value->count; i++)
        trial->tensors[value->slot].elements[i] = function(frequency * (double)i);
    return value;
}

void check_digests(const char *path, tl_value *(*build)(tl_trial *trial, const json_t *row), double tolerance) {
    json_t *rows = json_load_file(path, 0, NULL);
    assert_true(json_array_size(rows) > 0);
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        size_t last = json_array_size(row) - 1;
        tl_trial trial;
        tl_shape expected;
        expected.rank = read_list(row, last - 1, expected.dims);
        assert_ok(tl_trial_begin(&trial, TALUS_F64));
        tl_value *y = build(&trial, row);
        const double *elements = tl_trial_output(&trial, y);
        run_trial(&trial, open_or_skip("cpu"), TL_CHOOSE_REFERENCE, 1);
        assert_true(tl_shape_equal(&y->shape, &expected));
        double digest = 0, right = json_number_value(json_array_get(row, last));
        for (int64_t i = 0; i < y->count; i++)
            digest += elements[i] * sin((double)i + 1);
        if (!(fabs(digest - right) <= tolerance))
            fail_msg("%s, line %zu: the digest is %.12g, not %.12g", path, r + 2, digest, right);
        tl_trial_release(&trial);
    }
    json_decref(rows);
}
