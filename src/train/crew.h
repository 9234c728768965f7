/* The trainers of a run that several devices or processes share. The run's own trainer leads, and alone is evaluated
 * and fetched. Under mpirun it is this process's only one; with a list of devices each further one has a replica, which
 * a thread drives for the length of a call. All hold the same weights after every step. */
#pragma once

#include "train/trainer.h"

/* A zeroed crew has no replicas, and its calls are those of the lead alone. */
typedef struct tl_crew {
    int count; /* of threads, with the lead's; or 0 */
    struct tl_hand *hands;
} tl_crew;

/* Starts a lead that is prepared, for the devices and ranks that `options` name. Close both whatever the status. */
talus_status tl_crew_open(tl_crew *crew, tl_trainer *lead, const talus_model_options *options, bool syncs_batch_norm,
                          const tl_notices *notices);
void tl_crew_close(tl_crew *crew, tl_trainer *lead);

talus_status tl_crew_advance(tl_crew *crew, tl_trainer *lead, int64_t most);
/* Tells each device of a change that the host made to the lead's progress, and with `reloads` gives it the network's
 * spare weights. */
talus_status tl_crew_revise(tl_crew *crew, tl_trainer *lead, bool reloads);
