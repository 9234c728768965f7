/* A periodic activation, y = x + sin(a x)^2, that learns a frequency for each channel. snake.json uses it. */
#include <talus/kernel.h>

#define SIZES TALUS_VAL(int64_t, channels), TALUS_VAL(int64_t, positions)
#define INPUTS TALUS_IN(talus_real, x), TALUS_IN(talus_real, weight)

TALUS_ITEM_KERNEL(snake, (SIZES, INPUTS, TALUS_OUT(talus_real, y))) {
    const int64_t i = talus_id(0);
    const talus_real wave = sin(weight[i / positions % channels] * x[i]);
    y[i] = x[i] + wave * wave;
}

TALUS_ITEM_KERNEL(snake_dx, (SIZES, INPUTS, TALUS_IN(talus_real, dy), TALUS_OUT(talus_real, dx))) {
    const int64_t i = talus_id(0);
    const talus_real a = weight[i / positions % channels];
    dx[i] = dy[i] * (1 + a * sin(2 * a * x[i]));
}

/* A group for each weight. */
TALUS_KERNEL(snake_dweight, 256,
             (TALUS_VAL(int64_t, items), SIZES, INPUTS, TALUS_IN(talus_real, dy), TALUS_OUT(talus_real, dweight))) {
    TALUS_LOCAL talus_wide parts[TALUS_GROUP_SIZE];
    const int64_t channel = talus_group(0);
    talus_each_item_nosync(i)
        parts[i] = talus_wide_of(0);
    for (int64_t item = 0; item < items; item++)
        for (int64_t first = 0; first < positions; first += TALUS_GROUP_SIZE)
            talus_first_nosync(i, positions - first) {
                const int64_t at = (item * channels + channel) * positions + first + i;
                parts[i] = talus_wide_add(parts[i], talus_wide_of(dy[at] * x[at] * sin(2 * weight[channel] * x[at])));
            }
    const talus_wide total = talus_group_sum(parts);
    talus_once_nosync dweight[channel] = talus_wide_value(total);
}
