#include "optim/space.h"

#include "core/dtype.h"
#include "core/numbers.h"

#include <stdlib.h>

extern const talus_kernel_file tl_minimize_kernels, tl_minimize_kernels_f64;

/* Four groups for each multiprocessor of a large card. It is the same on every card, and so are the sums. */
enum { MOST_SLICES = 528, LEAST_CPU_SLICE = 2560 };
/* Keeps vectors whose length is a power of two out of each other's cache sets. */
enum { SKEW = 32 };

static const char *const kernel_names[] = {"place",           "move",         "measure",         "measure_bounds",
                                           "measure_penalty", "total",        "multiply",        "multiply_bounded",
                                           "measure_met",     "multiply_met", "multiply_changed"};

static int64_t take(int64_t *used, int64_t count) {
    *used += count;
    return *used - count;
}

static int64_t lay_out(tl_space *space) {
    int64_t used = 0, stride = space->stride;
    tl_point *points[] = {&space->current, &space->trial, &space->lowest};
    for (int i = 0; i < TL_LENGTH(points); i++) {
        points[i]->x = take(&used, stride);
        points[i]->gradient = take(&used, stride);
    }
    space->direction = take(&used, stride);
    if (space->method != TL_UNCONSTRAINED)
        space->steepest = take(&used, stride);
    int64_t *for_bounds[] = {&space->lower, &space->upper, &space->division.breakpoints, &space->new_breakpoints};
    for (int i = 0; i < TL_LENGTH(for_bounds); i++)
        *for_bounds[i] = space->method == TL_BOUNDED ? take(&used, stride) : space->direction;
    space->terms = take(&used, space->padded_terms);
    space->coefficients = take(&used, 2 * space->options->history + 1);
    return used;
}

static talus_status create(tl_space *space, int32_t type, int64_t count, talus_buffer **buffer) {
    space->bytes += count * (type == TALUS_RAW ? 1 : (int64_t)tl_dtype_size((talus_dtype)type));
    return talus_buffer_create(space->context, type, count, buffer);
}

static talus_status allocate(tl_space *space) {
    int64_t used = lay_out(space), vectors = 2 * space->options->history, width = tl_round_up(vectors, TL_CHUNK);
    int64_t rows = TL_FIRST_PRODUCT + width * TL_MOST_PROBES, parts = rows * space->slices;
    if (space->method == TL_BOUNDED) {
        rows = TL_FIRST_PRODUCT + width * width;
        parts = tl_max(parts, rows * tl_min(space->slices, tl_ceil_div(1 << 20, rows)));
    }
    TL_TRY(create(space, space->dtype, used, &space->vectors));
    TL_TRY(create(space, space->dtype, vectors * space->stride, &space->history));
    TL_TRY(create(space, TALUS_RAW, parts * (int64_t)sizeof(double), &space->parts));
    TL_TRY(create(space, TALUS_RAW, rows * (int64_t)sizeof(double), &space->totals));
    space->figures = calloc((size_t)rows, sizeof(double));
    if (!space->figures)
        return tl_out_of_memory();
    TL_TRY(talus_buffer_zero(space->context, space->totals, 0, space->totals->count));
    return talus_buffer_zero(space->context, space->vectors, 0, used);
}

talus_status tl_space_open(tl_space *space, talus_context *context, int64_t n, talus_dtype dtype,
                           const talus_minimize_options *options) {
    const tl_device *device = tl_context_device(context);
    if (dtype == TALUS_F64 && !device->has_f64)
        return tl_fail(TALUS_NO_DEVICE, "%s (%s) has no f64; use f32, or another device", device->name, device->model);
    bool is_cpu = device->kind == TL_CPU;
    int64_t tile = is_cpu ? TL_CPU_TILE : TL_GPU_TILE, longest = tl_max(n, options->term_count);
    *space = (tl_space){.context = context,
                        .options = options,
                        .method = options->l1 > 0 ? TL_PENALISED : TL_UNCONSTRAINED,
                        .dtype = dtype,
                        .is_cpu = is_cpu,
                        .n = n,
                        .padded = tl_round_up(n, tile),
                        .stride = tl_round_up(n, tile) + SKEW,
                        .padded_terms = tl_round_up(options->term_count, tile),
                        .slices = tl_min(tl_ceil_div(longest, is_cpu ? LEAST_CPU_SLICE : tile), MOST_SLICES)};
    if (options->lower || options->upper)
        space->method = TL_BOUNDED;
    for (int i = 0; i < TL_MINIMIZE_KERNEL_COUNT; i++)
        TL_TRY(tl_context_kernel(context, dtype == TALUS_F64 ? &tl_minimize_kernels_f64 : &tl_minimize_kernels,
                                 kernel_names[i], &space->kernels[i]));
    talus_status status = allocate(space);
    if (status == TALUS_OUT_OF_MEMORY)
        return tl_fail(status, "%lld variables with a history of %lld: %s, or a shorter history", (long long)n,
                       (long long)options->history, talus_error());
    TL_TRY(status);
    if (options->lower)
        TL_TRY(tl_space_import(space, space->lower, options->lower));
    if (options->upper)
        TL_TRY(tl_space_import(space, space->upper, options->upper));
    return talus_context_wait(context);
}

void tl_space_close(tl_space *space) {
    if (space->context)
        talus_context_wait(space->context);
    talus_buffer_destroy(space->vectors);
    talus_buffer_destroy(space->history);
    talus_buffer_destroy(space->parts);
    talus_buffer_destroy(space->totals);
    free(space->figures);
    *space = (tl_space){0};
}

talus_buffer tl_space_view(const tl_space *space, int64_t vector, int64_t count) {
    talus_buffer view = *space->vectors;
    view.offset += (size_t)vector * tl_dtype_size(space->dtype);
    view.count = count;
    view.owns_memory = false;
    return view;
}

static talus_status copy_on_device(tl_space *space, int64_t vector, void *array, bool is_import) {
    talus_buffer *given = NULL;
    TL_TRY(talus_buffer_wrap(space->context, space->dtype, space->n, array, &given));
    talus_status status = is_import ? talus_buffer_copy(space->context, space->vectors, vector, given, 0, space->n)
                                    : talus_buffer_copy(space->context, given, 0, space->vectors, vector, space->n);
    talus_buffer_destroy(given);
    return status;
}

talus_status tl_space_import(tl_space *space, int64_t vector, const void *array) {
    return space->options->arrays_on_device
               ? copy_on_device(space, vector, (void *)array, true)
               : talus_buffer_write(space->context, space->vectors, vector, space->n, array);
}

talus_status tl_space_export(tl_space *space, int64_t vector, void *array) {
    if (!space->options->arrays_on_device)
        return talus_buffer_read(space->context, space->vectors, vector, space->n, array);
    TL_TRY(copy_on_device(space, vector, array, false));
    return talus_context_wait(space->context);
}

enum { STAGED = 4096 };

talus_status tl_space_read(tl_space *space, int64_t vector, int64_t first, int64_t count, double *values) {
    if (space->dtype == TALUS_F64)
        return talus_buffer_read(space->context, space->vectors, vector + first, count, values);
    float staged[STAGED];
    for (int64_t done = 0; done < count; done += STAGED) {
        int64_t taken = tl_min(STAGED, count - done);
        TL_TRY(talus_buffer_read(space->context, space->vectors, vector + first + done, taken, staged));
        tl_convert(values + done, TALUS_F64, staged, TALUS_F32, taken);
    }
    return TALUS_OK;
}

talus_status tl_space_write(tl_space *space, int64_t vector, int64_t first, int64_t count, const double *values) {
    if (space->dtype == TALUS_F64)
        return talus_buffer_write(space->context, space->vectors, vector + first, count, values);
    float staged[STAGED];
    for (int64_t done = 0; done < count; done += STAGED) {
        int64_t taken = tl_min(STAGED, count - done);
        tl_convert(staged, TALUS_F32, values + done, TALUS_F64, taken);
        TL_TRY(talus_buffer_write(space->context, space->vectors, vector + first + done, taken, staged));
    }
    return TALUS_OK;
}
