/* Depthwise convolution: vectors run along the channels, several for each link that is read. */

typedef void weigh_lanes(const tl_pixels *pixels, int64_t pixel, float *weights, int64_t pitch, int64_t channel,
                         int64_t lanes, int vectors);

INLINE void sum_of_taps(const tl_pixels *pixels, int64_t pixel, float *weights, int64_t pitch, int64_t channel,
                        int64_t lanes, int vectors) {
    vec sums[4];
    each_unrolled(j, vectors)
        sums[j] = (vec){0};
    for (const tl_link *link = pixels->links + pixels->starts[pixel], *end = pixels->links + pixels->starts[pixel + 1];
         link < end; link++) {
        const float *source = pixels->source + link->offset + channel, *of_tap = weights + link->tap * pitch + channel;
        each_unrolled(j, vectors)
            sums[j] += load(of_tap + j * LANES) * load_up_to(source + j * LANES, lanes);
    }
    each_unrolled(j, vectors)
        store_up_to(pixels->result + pixel * pixels->channels + channel + j * LANES, sums[j], lanes);
}

INLINE void add_to_taps(const tl_pixels *pixels, int64_t pixel, float *weights, int64_t pitch, int64_t channel,
                        int64_t lanes, int vectors) {
    vec slopes[4];
    each_unrolled(j, vectors)
        slopes[j] = load_up_to(pixels->result + pixel * pixels->channels + channel + j * LANES, lanes);
    for (const tl_link *link = pixels->links + pixels->starts[pixel], *end = pixels->links + pixels->starts[pixel + 1];
         link < end; link++) {
        const float *source = pixels->source + link->offset + channel;
        float *of_tap = weights + link->tap * pitch + channel;
        each_unrolled(j, vectors)
            store(of_tap + j * LANES, load(of_tap + j * LANES) + slopes[j] * load_up_to(source + j * LANES, lanes));
    }
}

INLINE void each_pixel(const tl_pixels *given, float *weights, int64_t pitch, weigh_lanes *compute) {
    const tl_pixels pixels = *given;
    for (int64_t i = 0; i < pixels.count; i++) {
        int64_t channel = 0;
        for (; channel + 4 * LANES <= pixels.channels; channel += 4 * LANES)
            compute(&pixels, i, weights, pitch, channel, LANES, 4);
        for (; channel + 2 * LANES <= pixels.channels; channel += 2 * LANES)
            compute(&pixels, i, weights, pitch, channel, LANES, 2);
        for (; channel < pixels.channels; channel += LANES)
            compute(&pixels, i, weights, pitch, channel, pixels.channels - channel, 1);
    }
}

static void weigh_taps(const tl_pixels *pixels, const float *weights, int64_t pitch) {
    each_pixel(pixels, (float *)weights, pitch, sum_of_taps);
}

static void correlate_taps(const tl_pixels *pixels, float *sums, int64_t pitch) {
    each_pixel(pixels, sums, pitch, add_to_taps);
}
