#include "train/layer_times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 3 };

static int place_of(const tl_model *network, const char *origin) {
    int layer = origin ? tl_model_layer_named(network, origin) : -1;
    if (layer >= 0)
        return layer;
    return network->layer_count + (origin && strcmp(origin, "loss") == 0 ? TL_TIME_OF_LOSSES : TL_TIME_OF_THE_REST);
}

/* Each task's best of a few runs. */
static talus_status add_up(const tl_trainer *twin, double *seconds) {
    int count = tl_plan_get_facts(twin->full.program.plan).tasks;
    tl_task_profile *tasks = calloc((size_t)RUNS * (size_t)count, sizeof *tasks);
    talus_status status = tasks ? TALUS_OK : tl_out_of_memory();
    for (int run = 0; run < RUNS && status == TALUS_OK; run++)
        status = tl_runner_profile(twin->full.runner, tasks + (size_t)run * (size_t)count);
    for (int task = 0; task < count && status == TALUS_OK; task++) {
        double best = INFINITY;
        for (int run = 0; run < RUNS; run++)
            best = fmin(best, tasks[run * count + task].seconds);
        seconds[place_of(twin->network, tasks[task].origin)] += best;
    }
    free(tasks);
    return status;
}

static talus_status time_twin(const tl_trainer *like, tl_trainer *twin, double *seconds) {
    TL_TRY(tl_trainer_prepare(twin, &like->target, like->network, like->items, NULL));
    twin->member = (tl_membership){NULL, like->member.division, like->member.sharing};
    twin->progress.cursor = 0; /* so that its first batch is a full one */
    TL_TRY(tl_trainer_start(twin, NULL));
    talus_status status = tl_trainer_advance(twin, 1);
    return status == TALUS_OK || status == TALUS_DIVERGED ? add_up(twin, seconds) : status;
}

talus_status tl_time_layers(const tl_trainer *like, double **seconds) {
    tl_trainer twin = {0};
    *seconds = calloc((size_t)like->network->layer_count + TL_OTHER_TIMES, sizeof **seconds);
    talus_status status = *seconds ? time_twin(like, &twin, *seconds) : tl_out_of_memory();
    tl_trainer_close(&twin);
    if (status != TALUS_OK) {
        free(*seconds);
        *seconds = NULL;
    }
    return status == TALUS_OUT_OF_MEMORY ? TALUS_OK : status;
}
