/* Trials with chosen data, and results checked against stored digests (see tests/ops/make_windows.py). */
#pragma once

#include "plan/trial.h"

#include <jansson.h>

tl_value *given(tl_trial *trial, tl_shape shape, const double *elements);
/* Element i is function(frequency * i). */
tl_value *wave(tl_trial *trial, tl_shape shape, double (*function)(double), double frequency);
void run_trial(tl_trial *trial, tl_device *device, tl_choice choice, int times);

/* Reads the list of integers in `column` of `row`, and gives its length. */
int read_list(const json_t *row, size_t column, int64_t *numbers);
/* Builds each row of the file in f64, and compares the result with the row's last two columns: a shape and a digest. */
void check_digests(const char *path, tl_value *(*build)(tl_trial *trial, const json_t *row), double tolerance);
