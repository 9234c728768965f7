#include "ops/cpu/ahead.h"

#include "core/numbers.h"

enum { LONGEST = 16 * TL_CACHE_LINE, ROWS_AT_ONCE = 8 };

static void add_run(tl_ahead *ahead, const char *first, int64_t bytes) {
    const char *end = first + bytes;
    ahead->bytes += bytes;
    for (first -= (uintptr_t)first % TL_CACHE_LINE; first < end && ahead->count < TL_MOST_AHEAD; first += LONGEST)
        ahead->lines[ahead->count++] = (tl_lines){first, first + tl_min(end - first, LONGEST)};
}

void tl_ahead_add(tl_ahead *ahead, const void *first, int64_t pitch_bytes, int64_t rows, int64_t bytes) {
    if (pitch_bytes == bytes)
        add_run(ahead, first, rows * bytes);
    else
        for (int64_t row = 0; row < rows; row++)
            add_run(ahead, (const char *)first + row * pitch_bytes, bytes);
}

void tl_ahead_add_block(tl_ahead *ahead, const tl_matrix *matrix, tl_range rows, tl_range columns) {
    enum { ROWS = 64, SHORTEST_RUN = 32 };
    const tl_walk *down = &matrix->rows, *along = &matrix->columns;
    if (tl_matrix_is_transposed(matrix)) {
        tl_ahead_add_block(ahead, &(tl_matrix){matrix->data, *along, *down}, columns, rows);
        return;
    }
    int64_t size = sizeof(float), offsets[ROWS];
    if (along->stride[along->axis_count - 1] != 1 ||
        (along->axis_count > 1 && along->extent[along->axis_count - 1] < SHORTEST_RUN))
        return;
    for (int64_t column = columns.begin, length; column < columns.end; column += length) {
        length = tl_min(tl_walk_run_length(along, column), columns.end - column);
        const float *first = matrix->data + tl_walk_offset(along, column);
        if (down->axis_count == 1) {
            tl_ahead_add(ahead, first + rows.begin * down->stride[0], down->stride[0] * size, rows.end - rows.begin,
                         length * size);
            continue;
        }
        for (int64_t row = rows.begin; row < rows.end; row += ROWS) {
            tl_walk_offsets(down, row, tl_min(ROWS, rows.end - row), offsets);
            for (int64_t i = 0; i < tl_min(ROWS, rows.end - row); i++)
                add_run(ahead, (const char *)(first + offsets[i]), length * size);
        }
    }
}

/* The streams take turns, so that the first rows of all arrive first. */
void tl_ahead_add_epilogue(tl_ahead *ahead, const tl_cpu_program *program, tl_tile tile) {
    int64_t step = program->stream_count > 1 ? ROWS_AT_ONCE : tl_max(tile.rows, 1);
    for (int64_t row = 0; row < tile.rows; row += step) {
        for (int i = 0; i < program->stream_count; i++) {
            tl_element_stream stream = program->streams[i];
            tl_ahead_add(ahead, stream.data + (tile.first + row * tile.pitch) * stream.element_size,
                         tile.pitch * stream.element_size, tl_min(step, tile.rows - row),
                         tile.columns * stream.element_size);
        }
    }
}

/* The usual pace is a line for two steps, and a step is six rows of a tile or fewer. */
bool tl_ahead_is_pressing(const tl_ahead *ahead, const tl_kernels *kernels, int64_t multiply_adds) {
    return ahead->bytes / TL_CACHE_LINE * 2 * 6 * tl_tile_width(kernels) > multiply_adds;
}

void tl_ahead_share(tl_ahead *ahead, int64_t calls, tl_strip *strip) {
    strip->ahead = ahead->lines + ahead->taken;
    strip->ahead_count = (uint32_t)(ahead->count - ahead->taken + calls - 1) / (uint32_t)calls;
    ahead->taken += strip->ahead_count;
}

void tl_ahead_move(tl_ahead *ahead, int64_t calls, tl_ahead *to) {
    tl_strip share;
    tl_ahead_share(ahead, calls, &share);
    for (const tl_lines *lines = share.ahead; lines < share.ahead + share.ahead_count; lines++)
        add_run(to, lines->first, lines->end - lines->first);
}
