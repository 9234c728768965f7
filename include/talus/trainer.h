/* A training run that its caller steps through. talus_train is: open, step to the end, finish, close.
 * The model, the data and all that the options point to must outlive the trainer. While it is open the newest weights
 * are on the device; the model may only be read, and has those of the last talus_trainer_sync. */
#ifndef TALUS_TRAINER_H
#define TALUS_TRAINER_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_trainer talus_trainer;

/* Makes every check that talus_train does, and takes no step. */
TALUS_API talus_status talus_trainer_open(talus_model *model, talus_data *data, const talus_train_options *options,
                                          talus_trainer **trainer);
/* Drops what was learnt since the last sync. Accepts NULL. */
TALUS_API void talus_trainer_close(talus_trainer *trainer);

/* Takes `steps` steps, with the validations, checkpoints and callbacks that fall due; fewer if the run is complete or
 * stops early, which its `stop_reason` tells. When cancelled it syncs and writes `out`, and may be called again. */
TALUS_API talus_status talus_trainer_step(talus_trainer *trainer, int64_t steps);
TALUS_API talus_status talus_trainer_get_result(const talus_trainer *trainer, talus_train_result *result);
/* What on_step would receive now, with the figures of the last validation. */
TALUS_API talus_status talus_trainer_get_figures(const talus_trainer *trainer, talus_figures **figures);

/* Gives the model the present weights and solver state, for talus_predict, talus_model_save and the like. */
TALUS_API talus_status talus_trainer_sync(talus_trainer *trainer);
/* talus_evaluate with the present weights. NULL `data` means the test data, or in TALUS_PHASE_TRAIN the training data.
 */
TALUS_API talus_status talus_trainer_evaluate(talus_trainer *trainer, talus_data *data,
                                              const talus_evaluate_options *options, talus_evaluate_result *result);
/* Syncs, and writes a .talus to resume from. NULL `path` means the options' `out`. */
TALUS_API talus_status talus_trainer_save(talus_trainer *trainer, const char *path);
/* Ends the run where it is: the model gets the weights that `keep` names, which are written to `out` if that is set,
 * and evaluated on the test data if there is any. */
TALUS_API talus_status talus_trainer_finish(talus_trainer *trainer);

/* Examines the next step without taking it, or after TALUS_DIVERGED the step that failed. This is slow. The JSON has
 * "step"; "layers": [{name, type, seconds, mean, max, not_finite}], where mean and max are of the result's magnitude,
 * and the losses come last;
 * "tensors": [{name, mean, max, not_finite}] for the parameters; and "first_not_finite": a layer's name, or null. */
TALUS_API talus_status talus_trainer_debug(talus_trainer *trainer, char **json);

#ifdef __cplusplus
}
#endif
#endif
