#include "model/initialisers.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/os/team.h"
#include "core/random.h"

#include <math.h>
#include <stdlib.h>

/* Layers draw from the streams that are their places; parameters from those after. */
enum { FIRST_PARAMETER_STREAM = 1 << 30 };

/* A value is mean + spread * (a uniform draw within 1, or a standard normal one). */
typedef struct distribution {
    bool is_normal;
    double spread, mean;
} distribution;

static distribution with_variance(bool is_normal, double variance) {
    return (distribution){is_normal, .spread = sqrt(is_normal ? variance : 3 * variance)};
}

static distribution usual_distribution(const tl_parameter *parameter) {
    switch (parameter->usual) {
    case TL_START_AT_0: return (distribution){.mean = 0};
    case TL_START_AT_1: return (distribution){.mean = 1};
    case TL_START_NORMAL: return with_variance(true, 1);
    case TL_START_BY_FAN: break;
    }
    return (distribution){.spread = 1 / sqrt((double)parameter->fan_in)};
}

static distribution distribution_of(const tl_parameter *parameter) {
    tl_initialiser init = parameter->settings->init;
    double value = parameter->settings->init_value;
    double fan_in = (double)tl_max(parameter->fan_in, 1), fan_out = (double)tl_max(parameter->fan_out, 1);
    switch (init) {
    case TL_INIT_CONSTANT: return (distribution){.mean = value};
    case TL_INIT_UNIFORM:
    case TL_INIT_GAUSSIAN: return (distribution){init == TL_INIT_GAUSSIAN, .spread = value};
    case TL_INIT_XAVIER:
    case TL_INIT_LECUN_UNIFORM:
    case TL_INIT_LECUN_NORMAL: return with_variance(init == TL_INIT_LECUN_NORMAL, 1 / fan_in);
    case TL_INIT_GLOROT_UNIFORM:
    case TL_INIT_GLOROT_NORMAL: return with_variance(init == TL_INIT_GLOROT_NORMAL, 2 / (fan_in + fan_out));
    case TL_INIT_HE_UNIFORM:
    case TL_INIT_HE_NORMAL: return with_variance(init == TL_INIT_HE_NORMAL, 2 / fan_in);
    case TL_INIT_HE_NORMAL_FAN_OUT: return with_variance(true, 2 / fan_out);
    case TL_INIT_ORTHOGONAL: return with_variance(true, 1);
    case TL_INIT_DEFAULT: break;
    }
    return usual_distribution(parameter);
}

/* Elements `first`, a multiple of 4, to `first + 3`. */
static void draw_four(const tl_model *model, int index, bool is_normal, int64_t first, double draws[4]) {
    talus_random_block block = tl_random_words((uint64_t)model->progress.seed, FIRST_PARAMETER_STREAM + (uint32_t)index,
                                               0, (uint64_t)first / 4);
    for (int i = 0; i < 4; i += 2) {
        double a = talus_unit_interval(block.word[i]), b = talus_unit_interval(block.word[i + 1]);
        /* Box and Muller: two uniform draws give two normal ones. */
        double radius = is_normal ? sqrt(-2 * log(1 - a)) : 0;
        draws[i] = is_normal ? radius * cos(2 * M_PI * b) : 2 * a - 1;
        draws[i + 1] = is_normal ? radius * sin(2 * M_PI * b) : 2 * b - 1;
    }
}

/* Rounded to f32, so that runs in either precision start from the same weights. */
static void store(const tl_model *model, const tl_parameter *parameter, int64_t at, double value) {
    const tl_parameter_settings *settings = parameter->settings;
    tl_element_set(parameter->values, model->dtype, at, (float)(value * settings->init_gain + settings->init_mean));
}

static double dot(const double *a, const double *b, int64_t length) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= length; i += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < length; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Modified Gram-Schmidt, a block of rows at a time so that each finished row is fetched once for all of them. */
static void orthonormalise(double *rows, int64_t count, int64_t length) {
    enum { BLOCK = 16 };
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t end = tl_min(first + BLOCK, count);
        for (int64_t done = 0; done < end; done++) {
            double *unit = rows + done * length, scale = done < first ? 1 : 1 / sqrt(dot(unit, unit, length));
            for (int64_t i = 0; done >= first && i < length; i++)
                unit[i] *= scale;
            for (double *row = rows + tl_max(first, done + 1) * length; row < rows + end * length; row += length) {
                double overlap = dot(row, unit, length);
#pragma omp simd
                for (int64_t i = 0; i < length; i++)
                    row[i] -= overlap * unit[i];
            }
        }
    }
}

/* The rows are orthonormal, or the columns if those are fewer. */
static talus_status draw_orthogonal(const tl_model *model, int index) {
    const tl_parameter *parameter = &model->parameters[index];
    int64_t rows = parameter->shape.dims[0], columns = parameter->count / rows;
    double *matrix = calloc((size_t)tl_round_up(parameter->count, 4), sizeof *matrix);
    if (!matrix)
        return tl_out_of_memory();
    for (int64_t first = 0; first < parameter->count; first += 4)
        draw_four(model, index, true, first, matrix + first);
    orthonormalise(matrix, tl_min(rows, columns), tl_max(rows, columns));
    for (int64_t at = 0; at < parameter->count; at++)
        store(model, parameter, at, matrix[rows <= columns ? at : at % columns * rows + at / columns]);
    free(matrix);
    return TALUS_OK;
}

enum { DRAW_COST = 4 }; /* in copies of an element */

typedef struct drawing {
    const tl_model *model;
    int index;
} drawing;

static void draw_fours(tl_range fours, void *context) {
    const drawing *job = context;
    const tl_parameter *parameter = &job->model->parameters[job->index];
    distribution from = distribution_of(parameter);
    for (int64_t first = 4 * fours.begin; first < 4 * fours.end; first += 4) {
        double draws[4];
        draw_four(job->model, job->index, from.is_normal, first, draws);
        for (int i = 0; i < 4 && first + i < parameter->count; i++)
            store(job->model, parameter, first + i, from.mean + from.spread * draws[i]);
    }
}

talus_status tl_parameter_draw(const tl_model *model, int index) {
    const tl_parameter *parameter = &model->parameters[index];
    if (parameter->start) {
        for (int64_t at = 0; at < parameter->count; at++)
            tl_element_set(parameter->values, model->dtype, at, parameter->start[at % parameter->start_count]);
        return TALUS_OK;
    }
    if (parameter->settings->init == TL_INIT_ORTHOGONAL)
        return draw_orthogonal(model, index);
    tl_share_out(tl_ceil_div(parameter->count, 4), 4 * DRAW_COST, draw_fours, &(drawing){model, index});
    return TALUS_OK;
}
