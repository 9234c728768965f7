/* The launches of a space's kernels. */
#include "core/numbers.h"
#include "optim/box.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LAUNCH(kernel, range, ...) TALUS_LAUNCH(space->context, space->kernels[kernel], range, __VA_ARGS__)
#define VECTOR(offset) talus_part(space->vectors, offset)
#define HISTORY(vectors)                                                                                               \
    talus_integer(space->padded), talus_integer(vectors), talus_integer(space->stride), talus_whole(space->history)
#define PENALISED_RANGE                                                                                                \
    talus_integer(space->options->l1_first), talus_integer(space->options->l1_first + space->options->l1_count)

static talus_status total(tl_space *space, int64_t first, int64_t count, int64_t slices, int maxima) {
    return LAUNCH(TL_KERNEL_TOTAL, (count), talus_integer(first), talus_integer(slices), talus_integer(maxima),
                  talus_whole(space->parts), talus_whole(space->totals));
}

static talus_status read_totals(tl_space *space, int64_t first, int64_t count) {
    const int64_t size = sizeof(double);
    double *figures = space->figures + first;
    TL_TRY(talus_buffer_read(space->context, space->totals, first * size, count * size, figures));
    const tl_device *device = tl_context_device(space->context);
    for (int64_t i = 0; i < count && !device->has_f64; i++)
        figures[i] = tl_wide_value(device, &figures[i]);
    return TALUS_OK;
}

static talus_status explain_refusal(tl_space *space) {
    tl_box box;
    talus_status status = tl_box_open(&box, space);
    for (int64_t i = 0; status == TALUS_OK && i < space->n; i++) {
        double lower = box.lower[i], upper = box.upper[i];
        if (!(lower <= upper) || lower == INFINITY || upper == -INFINITY)
            status = tl_fail(TALUS_BAD_INPUT,
                             "no value of x[%lld] lies between its bounds, %g and %g; give the lower first, and an "
                             "infinity where there is none",
                             (long long)i, lower, upper);
        else if (!isfinite(box.x[i]))
            status = tl_fail(TALUS_BAD_INPUT, "x[%lld] starts at %g; give a finite start", (long long)i, box.x[i]);
    }
    tl_box_close(&box);
    return status;
}

talus_status tl_space_place(tl_space *space, const void *x) {
    TL_TRY(tl_space_import(space, space->trial.x, x));
    if (space->padded > space->n) /* an earlier search's step may have overflowed */
        TL_TRY(talus_buffer_zero(space->context, space->vectors, space->trial.x + space->n, space->padded - space->n));
    TL_TRY(LAUNCH(TL_KERNEL_PLACE, (space->slices), talus_integer(space->padded),
                  talus_integer(!!space->options->lower), talus_integer(!!space->options->upper),
                  VECTOR(space->trial.x), VECTOR(space->lower), VECTOR(space->upper), talus_whole(space->parts)));
    TL_TRY(total(space, 0, 1, space->slices, 0));
    TL_TRY(read_totals(space, 0, 1));
    return space->figures[0] == 0 ? TALUS_OK : explain_refusal(space);
}

static int64_t steepest_at(const tl_space *space, const tl_point *point) {
    return space->method == TL_UNCONSTRAINED ? point->gradient : space->steepest;
}

/* A number that the vectors' type can hold. */
static talus_argument finite_number(const tl_space *space, double value) {
    double most = space->dtype == TALUS_F32 ? FLT_MAX : DBL_MAX;
    return talus_number(fmax(fmin(value, most), -most));
}

static talus_status move(tl_space *space, double step, int vectors) {
    return LAUNCH(TL_KERNEL_MOVE, (space->is_cpu ? space->slices : space->padded / TL_GPU_TILE),
                  talus_integer(space->padded), talus_integer(space->method), finite_number(space, step),
                  talus_integer(vectors), talus_integer(space->stride), talus_whole(space->history),
                  VECTOR(space->coefficients), VECTOR(steepest_at(space, &space->current)),
                  VECTOR(space->division.breakpoints), talus_number(space->division.time), VECTOR(space->lower),
                  VECTOR(space->upper), PENALISED_RANGE, VECTOR(space->current.x), VECTOR(space->direction),
                  VECTOR(space->trial.x));
}

talus_status tl_space_aim(tl_space *space, const double *coefficients, int vectors, double step) {
    TL_TRY(tl_space_write(space, space->coefficients, 0, vectors + 1, coefficients));
    return move(space, step, vectors);
}

talus_status tl_space_move(tl_space *space, double step) {
    return move(space, step, -1);
}

static talus_argument in_slot(const tl_space *space, int slot, int which) {
    return talus_part(space->history, (2 * slot + which) * space->stride);
}

static talus_status measure_step(tl_space *space, const tl_point *from, int64_t count, int slot) {
    return LAUNCH(TL_KERNEL_MEASURE, (space->slices), talus_integer(count), VECTOR(from->x), VECTOR(from->gradient),
                  VECTOR(space->trial.x), VECTOR(space->trial.gradient), VECTOR(space->direction),
                  talus_integer(space->padded_terms), VECTOR(space->terms), in_slot(space, slot, 0),
                  in_slot(space, slot, 1), talus_whole(space->parts));
}

talus_status tl_space_sum_terms(tl_space *space, double *f) {
    TL_TRY(measure_step(space, &space->trial, 0, 0));
    TL_TRY(total(space, TL_TERMS, 1, space->slices, 0));
    TL_TRY(read_totals(space, TL_TERMS, 1));
    *f = space->figures[TL_TERMS];
    return TALUS_OK;
}

static talus_status measure_acting(tl_space *space, const tl_point *from, int slot) {
    const tl_point *to = &space->trial;
    if (space->method == TL_BOUNDED)
        return LAUNCH(TL_KERNEL_MEASURE_BOUNDS, (space->slices), talus_integer(space->padded), VECTOR(to->x),
                      VECTOR(to->gradient), VECTOR(space->direction), VECTOR(space->lower), VECTOR(space->upper),
                      VECTOR(space->division.breakpoints), talus_number(space->division.time), VECTOR(space->steepest),
                      VECTOR(space->new_breakpoints), talus_whole(space->parts));
    return LAUNCH(TL_KERNEL_MEASURE_PENALTY, (space->slices), talus_integer(space->padded), VECTOR(from->x),
                  VECTOR(from->gradient), VECTOR(to->x), VECTOR(to->gradient), VECTOR(space->direction),
                  talus_number(space->options->l1), PENALISED_RANGE, VECTOR(space->steepest), in_slot(space, slot, 1),
                  talus_whole(space->parts));
}

int tl_space_probes(const tl_space *space) {
    return space->method == TL_BOUNDED ? TL_MOST_PROBES : 2;
}

static int64_t product_count(const tl_space *space, tl_pairs pairs) {
    return (int64_t)pairs.vectors * tl_space_probes(space);
}

static int64_t chunks(const tl_space *space, int vectors, int probes) {
    return tl_ceil_div(vectors, probes == 2 && !space->is_cpu ? 2 * TL_CHUNK : TL_CHUNK);
}

/* A `c2` of 0 opens the gate. */
static talus_status multiply(tl_space *space, tl_pairs pairs, double highest, double c2) {
    bool is_bounded = space->method == TL_BOUNDED;
    const talus_argument arguments[] = {
        HISTORY(pairs.vectors),
        VECTOR(steepest_at(space, &space->trial)),
        in_slot(space, pairs.slot, 0),
        talus_whole(space->totals),
        finite_number(space, highest),
        talus_integer(space->method == TL_PENALISED ? TL_STEP_FIGURES + TL_ACTING_FIRST_SLOPE : TL_FIRST_SLOPE),
        talus_integer(space->method == TL_UNCONSTRAINED ? TL_SLOPE : TL_STEP_FIGURES + TL_ACTING_SLOPE),
        talus_number(c2),
        talus_whole(space->parts),
        VECTOR(space->division.breakpoints),
        talus_number(space->division.time)};
    const int64_t range[] = {chunks(space, pairs.vectors, tl_space_probes(space)), space->slices};
    TL_TRY(talus_launch(space->context, space->kernels[is_bounded ? TL_KERNEL_MULTIPLY_BOUNDED : TL_KERNEL_MULTIPLY], 2,
                        range, TL_LENGTH(arguments) - (is_bounded ? 0 : 2), arguments));
    return total(space, TL_FIRST_PRODUCT, product_count(space, pairs), space->slices, 0);
}

talus_status tl_space_measure(tl_space *space, const tl_point *from, tl_pairs pairs, double highest) {
    const int maxima = 1 << TL_G_LARGEST | (1 << TL_ACTING_G_LARGEST | 1 << TL_MINUS_FIRST_BREAKPOINT)
                                               << TL_STEP_FIGURES;
    bool is_plain = space->method == TL_UNCONSTRAINED;
    TL_TRY(measure_step(space, from, space->padded, pairs.slot));
    if (!is_plain)
        TL_TRY(measure_acting(space, from, pairs.slot));
    TL_TRY(total(space, 0, is_plain ? TL_STEP_FIGURES : TL_FIRST_PRODUCT, space->slices, maxima));
    if (highest == -INFINITY || space->is_cpu) { /* where waiting is free, there is no need to guess */
        memset(space->figures + TL_FIRST_PRODUCT, 0, (size_t)product_count(space, pairs) * sizeof(double));
        return read_totals(space, 0, TL_FIRST_PRODUCT);
    }
    TL_TRY(multiply(space, pairs, highest, space->options->c2));
    return read_totals(space, 0, TL_FIRST_PRODUCT + product_count(space, pairs));
}

talus_status tl_space_multiply(tl_space *space, tl_pairs pairs) {
    TL_TRY(multiply(space, pairs, 0, 0));
    return read_totals(space, TL_FIRST_PRODUCT, product_count(space, pairs));
}

talus_status tl_space_meet(tl_space *space, int vectors, double time) {
    TL_TRY(LAUNCH(TL_KERNEL_MEASURE_MET, (space->slices), talus_integer(space->padded), VECTOR(space->steepest),
                  VECTOR(space->new_breakpoints), finite_number(space, time), talus_whole(space->parts)));
    TL_TRY(LAUNCH(TL_KERNEL_MULTIPLY_MET, (chunks(space, vectors, 2), space->slices), HISTORY(vectors),
                  VECTOR(space->steepest), VECTOR(space->new_breakpoints), finite_number(space, time),
                  talus_whole(space->parts)));
    int64_t count = TL_FIRST_PRODUCT + 2 * vectors;
    TL_TRY(total(space, 0, count, space->slices, 1 << TL_LAST_BREAKPOINT | 1 << TL_MINUS_NEXT_BREAKPOINT));
    return read_totals(space, 0, count);
}

talus_status tl_space_divide(tl_space *space, int vectors, double time) {
    tl_division old = space->division;
    space->division = (tl_division){space->new_breakpoints, finite_number(space, time).real};
    space->new_breakpoints = old.breakpoints;
    if (vectors == 0)
        return TALUS_OK;
    int64_t width = tl_round_up(vectors, TL_CHUNK), bands = tl_ceil_div(vectors, TL_MOST_PROBES);
    int64_t room = space->parts->count / (int64_t)sizeof(double) / (TL_FIRST_PRODUCT + width * width);
    int64_t slices = tl_min(space->slices, room);
    TL_TRY(LAUNCH(TL_KERNEL_MULTIPLY_CHANGED, (bands * width / TL_CHUNK, slices), HISTORY(vectors),
                  talus_integer(width), VECTOR(old.breakpoints), talus_number(old.time),
                  VECTOR(space->division.breakpoints), talus_number(space->division.time), talus_whole(space->parts)));
    TL_TRY(total(space, TL_FIRST_PRODUCT, vectors * width, slices, 0));
    return read_totals(space, TL_FIRST_PRODUCT, vectors * width);
}
