/* Logistic regression with an L1 penalty, which finds the 5 of 100 features that decide the labels. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <talus/talus.h>

enum { ITEMS = 2000, FEATURES = 100, BIAS = FEATURES };

typedef struct table {
    double features[ITEMS][FEATURES], labels[ITEMS];
} table;

/* Between 0 and 1. */
static double draw(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static double score(const double *weights, const double *features) {
    double sum = weights[BIAS];
    for (int j = 0; j < FEATURES; j++)
        sum += weights[j] * features[j];
    return sum;
}

static void make_table(table *data) {
    const double truth[FEATURES + 1] = {[3] = 3, [14] = -2, [15] = 2, [65] = -3, [92] = 2.5, [BIAS] = 0.5};
    uint64_t state = 1;
    for (int i = 0; i < ITEMS; i++) {
        for (int j = 0; j < FEATURES; j++)
            data->features[i][j] = 2 * draw(&state) - 1;
        data->labels[i] = draw(&state) < 1 / (1 + exp(-score(truth, data->features[i])));
    }
}

/* The penalty is the minimiser's to add. */
static int mean_loss(talus_evaluation *at, void *user) {
    const table *data = user;
    double *gradient = memset(at->gradient, 0, (size_t)at->n * sizeof(double));
    at->f = 0;
    for (int i = 0; i < ITEMS; i++) {
        double z = score(at->x, data->features[i]), error = (1 / (1 + exp(-z)) - data->labels[i]) / ITEMS;
        at->f += (fmax(z, 0) + log1p(exp(-fabs(z))) - data->labels[i] * z) / ITEMS;
        for (int j = 0; j < FEATURES; j++)
            gradient[j] += error * data->features[i][j];
        gradient[BIAS] += error;
    }
    return 0;
}

int main(void) {
    static table data;
    make_table(&data);
    double weights[FEATURES + 1] = {0};
    talus_minimize_options options = {sizeof options, .l1 = 0.02, .l1_count = FEATURES, .user = &data};
    talus_minimize_result result = {sizeof result};
    if (talus_check_gradient(mean_loss, weights, FEATURES + 1, TALUS_F64, &options, NULL) != TALUS_OK ||
        talus_minimize(mean_loss, weights, FEATURES + 1, TALUS_F64, &options, &result) != TALUS_OK) {
        fprintf(stderr, "%s\n", talus_error());
        return 1;
    }
    printf("%s at f = %.6f after %lld evaluations\n", talus_minimize_status_name(result.status), result.f,
           (long long)result.evaluations);
    for (int j = 0; j < FEATURES; j++)
        if (weights[j] != 0)
            printf("feature %d: %.3f\n", j, weights[j]);
    return 0;
}
