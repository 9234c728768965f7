#include "optim/differences.h"

#include <math.h>

/* Chooses up to two places, apart from x and from each other. A variable that its bounds fix has none. */
static void choose_places(tl_differences *differences, const tl_space *space) {
    const tl_box *box = &differences->box;
    int64_t i = differences->variable;
    bool is_central = space->options->gradient_source == TALUS_GRADIENT_CENTRAL;
    double x = box->x[i], epsilon = tl_space_epsilon(space), step = space->options->difference_step;
    if (step <= 2 * epsilon * fabs(x))
        step = (is_central ? cbrt(epsilon) : sqrt(epsilon)) * fmax(1, fabs(x));
    bool straddles = is_central && x - step >= box->lower[i] && x + step <= box->upper[i];
    double first = straddles ? step : tl_box_fit(box, i, step, is_central ? 2 : 1);
    double offsets[] = {first, straddles ? -first : 2 * first};
    differences->sample = differences->samples = 0;
    for (int k = 0; k < (is_central ? 2 : 1); k++) {
        double place = tl_box_shifted(box, i, offsets[k]);
        if (place != x && !(differences->samples && place == differences->places[0]))
            differences->places[differences->samples++] = place;
    }
}

/* The slope at x of the line or parabola through the samples. */
static double slope(const tl_differences *differences) {
    double x = differences->box.x[differences->variable], a = differences->places[0] - x,
           b = differences->places[1] - x;
    if (differences->samples < 2)
        return differences->samples ? differences->changes[0] / a : 0;
    return (b * (differences->changes[0] / a) - a * (differences->changes[1] / b)) / (b - a);
}

talus_status tl_differences_abandon(tl_differences *differences, tl_space *space) {
    if (!differences->is_busy)
        return TALUS_OK;
    differences->is_busy = false;
    return tl_space_write(space, space->trial.x, differences->variable, 1, &differences->box.x[differences->variable]);
}

static talus_status begin(tl_differences *differences, tl_space *space, double f) {
    tl_box *box = &differences->box;
    differences->f = f;
    differences->variable = 0;
    talus_status status = box->x ? tl_space_read(space, space->trial.x, 0, space->n, box->x) : tl_box_open(box, space);
    if (status == TALUS_OK)
        choose_places(differences, space);
    return status;
}

talus_status tl_differences_take(tl_differences *differences, tl_space *space, double f) {
    if (differences->is_busy)
        differences->changes[differences->sample++] = f - differences->f;
    else
        TL_TRY(begin(differences, space, f));
    if (!isfinite(f)) {
        TL_TRY(tl_differences_abandon(differences, space));
        return tl_space_write(space, space->trial.gradient, differences->variable, 1, &f);
    }
    while (differences->sample == differences->samples) {
        differences->box.gradient[differences->variable] = slope(differences);
        TL_TRY(tl_differences_abandon(differences, space));
        if (++differences->variable == space->n)
            return tl_space_write(space, space->trial.gradient, 0, space->n, differences->box.gradient);
        choose_places(differences, space);
    }
    differences->is_busy = true;
    return tl_space_write(space, space->trial.x, differences->variable, 1, &differences->places[differences->sample]);
}

void tl_differences_close(tl_differences *differences) {
    tl_box_close(&differences->box);
}
