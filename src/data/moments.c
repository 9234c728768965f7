#include "data/moments.h"

#include <math.h>

talus_status tl_moments_begin(tl_moments *moments, int64_t channels, tl_arena *arena) {
    double *lists = tl_arena_alloc(arena, (size_t)channels, 3 * sizeof *lists);
    if (!lists)
        return tl_out_of_memory();
    *moments = (tl_moments){channels, 0, lists, lists + channels, lists + 2 * channels};
    return TALUS_OK;
}

/* A table's rows, which may be many. */
static void add_rows(tl_moments *moments, const float *row, int64_t count) {
    const double *origin = moments->origin;
    double *sums = moments->mean, *squares = moments->deviation;
    for (const int64_t channels = moments->channels; count > 0; count--, row += channels) {
#pragma omp simd
        for (int64_t channel = 0; channel < channels; channel++) {
            double value = row[channel] - origin[channel];
            sums[channel] += value;
            squares[channel] += value * value;
        }
    }
}

talus_status tl_moments_add(const tl_array *part, int64_t first, void *context) {
    tl_moments *moments = context;
    int64_t items = part->shape.dims[0], positions = tl_shape_count(&part->shape) / items / moments->channels;
    for (int64_t channel = 0; first == 0 && channel < moments->channels; channel++)
        moments->origin[channel] = tl_element_get(part->data, part->dtype, channel * positions);
    bool are_rows = positions == 1 && part->dtype == TALUS_F32;
    if (are_rows)
        add_rows(moments, part->data, items);
    for (int64_t item = 0, i = 0; item < items && !are_rows; item++)
        for (int64_t channel = 0; channel < moments->channels; channel++)
            for (int64_t end = i + positions; i < end; i++) {
                double value = tl_element_get(part->data, part->dtype, i) - moments->origin[channel];
                moments->mean[channel] += value;
                moments->deviation[channel] += value * value;
            }
    moments->count += items * positions;
    return TALUS_OK;
}

void tl_moments_finish(tl_moments *moments) {
    for (int64_t channel = 0; channel < moments->channels; channel++) {
        double mean = moments->mean[channel] / (double)moments->count;
        double deviation = sqrt(fmax(moments->deviation[channel] / (double)moments->count - mean * mean, 0));
        moments->mean[channel] = mean + moments->origin[channel];
        moments->deviation[channel] = isnormal((float)deviation) ? deviation : 1;
    }
}
