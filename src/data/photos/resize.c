#include "data/photos/resize.h"

#include "core/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A pixel is one vector, of a size that every processor has. */
typedef float colour __attribute__((vector_size(16)));
typedef int32_t whole_colour __attribute__((vector_size(16)));

/* Output position i is the sum of `width` source pixels from first[i], by its row of `weights`. */
typedef struct taps {
    int64_t width;
    int64_t *first;
    float *weights;
} taps;

static double stretch(tl_filter filter, double step) {
    return filter == TL_OPENCV_LINEAR ? 1 : fmax(step, 1);
}

double tl_filter_reach(tl_filter filter, double step) {
    return (filter == TL_BICUBIC ? 2 : 1) * stretch(filter, step);
}

/* A tent, or Keys's cubic with a = -1/2. */
static double filter_at(tl_filter filter, double distance) {
    double x = fabs(distance);
    if (filter != TL_BICUBIC)
        return fmax(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/* Every position gets as many taps, some of them zero, so that the loops over them are predicted. */
static bool make_taps(const tl_sweep *sweep, double origin, int64_t size, tl_filter filter, taps *made) {
    double reach = tl_filter_reach(filter, sweep->step), narrowing = 1 / stretch(filter, sweep->step);
    made->width = tl_min((int64_t)ceil(2 * reach), size);
    made->first = malloc((size_t)sweep->count * sizeof *made->first);
    made->weights = malloc((size_t)(sweep->count * made->width) * sizeof *made->weights);
    for (int64_t i = 0; i < sweep->count && made->first && made->weights; i++) {
        double centre = sweep->start - origin + ((double)i + 0.5) * sweep->step, total = 0;
        centre = fmin(fmax(centre, 0), (double)size);
        int64_t first = made->first[i] = tl_min(tl_max((int64_t)floor(centre - reach + 0.5), 0), size - made->width);
        float *weights = made->weights + i * made->width;
        for (int64_t j = 0; j < made->width; j++)
            total += weights[j] = (float)filter_at(filter, ((double)(first + j) + 0.5 - centre) * narrowing);
        for (int64_t j = 0; j < made->width; j++)
            weights[j] = (float)(weights[j] / total);
    }
    return made->first && made->weights;
}

/* Masks and a multiplication take the bytes apart: plain SSE2 has no quick way to widen them. */
static inline colour load_pixel(const uint8_t *bytes) {
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    whole_colour apart = (whole_colour){word, word, word, word} & (whole_colour){0xFF, 0xFF00, 0xFF0000, 0};
    return __builtin_convertvector(apart, colour) * (colour){1, 0x1P-8F, 0x1P-16F, 0};
}

static inline whole_colour to_byte(colour value) {
    whole_colour rounded = __builtin_convertvector(value + 0.5F, whole_colour);
    return ((rounded & (rounded > 0)) | (rounded > UINT8_MAX)) & UINT8_MAX;
}

/* Inlined with the usual widths as constants, which unrolls the sum. */
static inline void sum_across(const colour *from, const taps *across, int64_t width, int64_t count, colour *to) {
    for (int64_t i = 0; i < count; i++) {
        const colour *source = from + across->first[i];
        const float *weights = across->weights + i * width;
        colour sum = source[0] * weights[0];
#pragma GCC unroll 4
        for (int64_t j = 1; j < width; j++)
            sum += source[j] * weights[j];
        to[i] = __builtin_convertvector(to_byte(sum), colour);
    }
}

static void resize_row(const uint8_t *bytes, colour *widened, const taps *across, int64_t count, colour *to) {
    for (int64_t i = across->first[0], end = across->first[count - 1] + across->width; i < end; i++)
        widened[i] = load_pixel(bytes + i * TL_PIXEL_BYTES);
    switch (across->width) {
    case 2: sum_across(widened, across, 2, count, to); break;
    case 3: sum_across(widened, across, 3, count, to); break;
    case 4: sum_across(widened, across, 4, count, to); break;
    default: sum_across(widened, across, across->width, count, to);
    }
}

/* Grey is ITU-R 601's luma. */
static void store_row(const colour *sums, const tl_canvas *canvas, uint8_t *to) {
    const int64_t count = canvas->sweeps[1].count, stride = canvas->sweeps[1].stride, plane = canvas->colour_stride;
    for (int64_t i = 0; i < count; i++, to += stride) {
        whole_colour pixel = to_byte(sums[i]);
        if (plane == 0) {
            *to = (uint8_t)((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 0x8000) >> 16);
            continue;
        }
        to[0] = (uint8_t)pixel[0];
        to[plane] = (uint8_t)pixel[1];
        to[2 * plane] = (uint8_t)pixel[2];
    }
}

/* Only the rows under the filter are kept, in a ring, so that they stay in cache. */
static void resize_rows(const tl_pixels *pixels, const taps both[2], const tl_canvas *canvas, colour *room) {
    const taps *down = &both[0];
    const int64_t count = canvas->sweeps[1].count, source_width = pixels->part.count[1];
    colour *sums = room, *ring = sums + count, *widened = ring + down->width * count;
    for (int64_t row = 0, next = 0; row < canvas->sweeps[0].count; row++) {
        int64_t first = down->first[row];
        for (next = tl_max(next, first); next < first + down->width; next++)
            resize_row(pixels->data + next * source_width * TL_PIXEL_BYTES, widened, &both[1], count,
                       ring + next % down->width * count);
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t j = 0; j < down->width; j++) {
            const colour *source = ring + (first + j) % down->width * count;
            float weight = down->weights[row * down->width + j];
            for (int64_t i = 0; i < count && weight != 0; i++)
                sums[i] += source[i] * weight;
        }
        store_row(sums, canvas, canvas->corner + row * canvas->sweeps[0].stride);
    }
}

talus_status tl_resize(const tl_pixels *pixels, tl_filter filter, const tl_canvas *canvas) {
    const tl_photo_part *part = &pixels->part;
    taps both[2] = {{0}};
    bool has_taps = true;
    for (int axis = 0; axis < 2; axis++)
        has_taps &= make_taps(&canvas->sweeps[axis], (double)part->first[axis], part->count[axis], filter, &both[axis]);
    size_t colours = (size_t)((both[0].width + 1) * canvas->sweeps[1].count + part->count[1]);
    colour *room = has_taps ? aligned_alloc(sizeof *room, colours * sizeof *room) : NULL;
    talus_status status = room ? TALUS_OK : tl_out_of_memory();
    if (room)
        resize_rows(pixels, both, canvas, room);
    free(room);
    for (int axis = 0; axis < 2; axis++) {
        free(both[axis].first);
        free(both[axis].weights);
    }
    return status;
}
