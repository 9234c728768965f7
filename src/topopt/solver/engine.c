#include "topopt/solver/engine.h"

#include "core/dtype.h"
#include "core/numbers.h"

#include <stdlib.h>

enum { WIDE_BYTES = 8, LEAST_SPAN = 1024, MOST_SPANS = 8192, PLANES_IN_A_MARCH = 32, ENOUGH_TILES = 1024 };

static int count_of(tl_extent extent) {
    return extent.x * extent.y * extent.z;
}

void tl_engine_open(tl_engine *engine, talus_context *context, talus_dtype type, const tl_grid *finest) {
    static const talus_kernel_file *const files[2][4] = {
        {&tl_plane_kernels, &tl_solid_kernels, &tl_topopt_vector_kernels, &tl_topopt_design_kernels},
        {&tl_plane_kernels_f64, &tl_solid_kernels_f64, &tl_topopt_vector_kernels_f64, &tl_topopt_design_kernels_f64}};
    const talus_kernel_file *const *own = files[type == TALUS_F64];
    *engine = (tl_engine){context, type, own[finest->dimensions - 2], own[2], own[3]};
    int64_t parts = tl_max(MOST_SPANS, count_of(tl_product_groups(finest)));
    engine->parts = tl_engine_buffer(engine, TALUS_RAW, WIDE_BYTES * parts, NULL);
    engine->sums = tl_engine_buffer(engine, TALUS_RAW, (int64_t)WIDE_BYTES * TL_SUMS, NULL);
}

void tl_engine_close(tl_engine *engine) {
    if (engine->context)
        talus_context_wait(engine->context);
    for (size_t i = 0; i < engine->buffer_count; i++)
        talus_buffer_destroy(engine->buffers[i]);
    tl_arena_release(&engine->arena);
    *engine = (tl_engine){0};
}

void tl_engine_check(tl_engine *engine, talus_status status) {
    if (engine->status == TALUS_OK)
        engine->status = status;
}

talus_buffer *tl_engine_buffer(tl_engine *engine, int32_t type, int64_t count, const void *values) {
    if (engine->status != TALUS_OK)
        return NULL;
    talus_buffer *buffer = NULL, **list = (talus_buffer **)tl_arena_grow(&engine->arena, (void *)engine->buffers,
                                                                         engine->buffer_count, sizeof(talus_buffer *));
    engine->status = list ? talus_buffer_create(engine->context, type, tl_max(count, 1), &buffer) : tl_out_of_memory();
    if (engine->status != TALUS_OK)
        return NULL;
    engine->buffers = list;
    list[engine->buffer_count++] = buffer;
    engine->bytes += (int64_t)buffer->memory.bytes;
    if (values && count)
        engine->status = talus_buffer_write(engine->context, buffer, 0, count, values);
    else
        tl_engine_zero(engine, buffer);
    return buffer;
}

talus_buffer *tl_engine_reals(tl_engine *engine, int64_t count, const double *values) {
    talus_buffer *buffer = tl_engine_buffer(engine, engine->type, count, NULL);
    if (values)
        tl_engine_write(engine, buffer, count, values);
    return buffer;
}

void tl_engine_write(tl_engine *engine, talus_buffer *buffer, int64_t count, const double *values) {
    if (engine->status != TALUS_OK || !count)
        return;
    float *narrow = engine->type == TALUS_F32 ? malloc((size_t)count * sizeof *narrow) : NULL;
    if (narrow)
        tl_convert(narrow, TALUS_F32, values, TALUS_F64, count);
    const void *source = engine->type == TALUS_F32 ? (const void *)narrow : values;
    engine->status = source ? talus_buffer_write(engine->context, buffer, 0, count, source) : tl_out_of_memory();
    free(narrow);
}

void tl_engine_read(tl_engine *engine, const talus_buffer *buffer, int64_t count, double *values) {
    if (engine->status != TALUS_OK)
        return;
    float *narrow = engine->type == TALUS_F32 ? malloc((size_t)count * sizeof *narrow) : NULL;
    void *target = engine->type == TALUS_F32 ? (void *)narrow : values;
    engine->status = target ? talus_buffer_read(engine->context, buffer, 0, count, target) : tl_out_of_memory();
    if (narrow && engine->status == TALUS_OK)
        tl_convert(values, TALUS_F64, narrow, TALUS_F32, count);
    free(narrow);
}

void tl_engine_zero(tl_engine *engine, talus_buffer *buffer) {
    if (engine->status == TALUS_OK)
        engine->status = talus_buffer_zero(engine->context, buffer, 0, buffer->count);
}

tl_extent tl_extent_of(const int *sizes) {
    return (tl_extent){sizes[0], sizes[1], sizes[2]};
}

tl_extent tl_items(int count) {
    return (tl_extent){count, 1, 1};
}

tl_extent tl_spans(int count) {
    return tl_items((int)tl_min(tl_ceil_div(count, LEAST_SPAN), MOST_SPANS));
}

/* A march starts one plane early, so short ones waste work; but a small grid needs them to fill a card. */
tl_extent tl_product_groups(const tl_grid *grid) {
    if (grid->dimensions == 2)
        return tl_spans(grid->count);
    int64_t across = tl_ceil_div(grid->nodes[0], TL_TILE_WIDTH - 1),
            up = tl_ceil_div(grid->nodes[1], TL_TILE_HEIGHT - 1);
    int64_t wanted = tl_min(tl_ceil_div(ENOUGH_TILES, across * up), grid->nodes[2] / (PLANES_IN_A_MARCH / 4));
    return (tl_extent){(int)across, (int)up, (int)tl_max(tl_ceil_div(grid->nodes[2], PLANES_IN_A_MARCH), wanted)};
}

void tl_engine_launch(tl_engine *engine, const talus_kernel_file *file, const char *name, tl_extent range, int count,
                      const talus_argument *arguments) {
    const talus_kernel *kernel = NULL;
    if (engine->status != TALUS_OK || !range.x || !range.y || !range.z)
        return;
    engine->status = tl_context_kernel(engine->context, file, name, &kernel);
    if (engine->status == TALUS_OK)
        engine->status = talus_launch(engine->context, kernel,
                                      range.z > 1   ? 3
                                      : range.y > 1 ? 2
                                                    : 1,
                                      (int64_t[]){range.x, range.y, range.z}, count, arguments);
}

void tl_engine_add_parts(tl_engine *engine, tl_extent groups, int sum) {
    TL_RUN(engine, vectors, "add_parts", tl_items(1), talus_integer(count_of(groups)), talus_whole(engine->parts),
           talus_integer(sum == TL_DESCENT), talus_part(engine->sums, (int64_t)WIDE_BYTES * sum));
}

void tl_engine_read_sums(tl_engine *engine, double *sums) {
    uint64_t wide[TL_SUMS] = {0};
    if (engine->status == TALUS_OK)
        engine->status = talus_buffer_read(engine->context, engine->sums, 0, sizeof wide, wide);
    for (int i = 0; i < TL_SUMS; i++)
        sums[i] = tl_wide_value(tl_context_device(engine->context), &wide[i]);
}

double tl_engine_total(tl_engine *engine, tl_extent groups) {
    double sums[TL_SUMS];
    tl_engine_add_parts(engine, groups, TL_SUM);
    tl_engine_read_sums(engine, sums);
    return sums[TL_SUM];
}
