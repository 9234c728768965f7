/* talus_ranks' calls, and what the processes of a run settle before its first step. */
#include "core/numbers.h"
#include "train/run.h"

#include <stdlib.h>
#include <string.h>

talus_status talus_ranks_join(talus_ranks **ranks) {
    TL_REQUIRE(ranks);
    return tl_ranks_join_mpi(ranks);
}

talus_status talus_ranks_get_info(const talus_ranks *ranks, talus_ranks_info *info) {
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_ranks_info", info));
    talus_ranks_info facts = {.count = 1};
    if (ranks)
        facts = (talus_ranks_info){.rank = ranks->rank, .count = ranks->count, .is_cut_off = ranks->is_cut_off};
    tl_result_write(info, &facts, sizeof facts);
    return TALUS_OK;
}

static double trained_parameters(const tl_model *network) {
    double count = 0;
    for (int i = 0; i < network->parameter_count; i++)
        count += network->layers[network->parameters[i].layer].frozen ? 0 : (double)network->parameters[i].count;
    return count;
}

/* Ranks that differ in these would wait for each other at different places, or drift apart. */
static talus_status check_same_job(const talus_trainer *run, talus_ranks *ranks) {
    const tl_model *network = run->model->network;
    const tl_training *training = &network->training;
    const struct {
        const char *name;
        double value;
    } facts[] = {{"the number of parameters", (double)tl_model_size(network)},
                 {"the number of parameters that train", trained_parameters(network)},
                 {"the number of training items", (double)run->items->count},
                 {"the number of validation items", (double)run->validation.items.count},
                 {"the number of test items", (double)run->test.items.count},
                 {"the seed", (double)network->progress.seed},
                 {"the first step", (double)network->progress.step},
                 {"the batch", (double)training->batch},
                 {"the last step", (double)run->result.final_step},
                 {"the accumulation", (double)training->accumulate},
                 {"the learning rate", training->lr},
                 {"the solver's number", training->solver},
                 {"the validation interval", (double)training->validate_every},
                 {"the patience", (double)training->patience},
                 {"the dtype's number", run->model->target.dtype},
                 {"sync_batch_norm", run->options.sync_batch_norm != 0}};
    enum { COUNT = TL_LENGTH(facts) };
    double own[COUNT], *all = NULL;
    for (int i = 0; i < COUNT; i++)
        own[i] = facts[i].value;
    talus_status status = tl_ranks_gather(ranks, own, COUNT, &all);
    for (int i = COUNT; i < COUNT * ranks->count && status == TALUS_OK; i++)
        if (all[i] != all[i % COUNT])
            status = tl_fail(TALUS_BAD_INPUT,
                             "%s is %.15g on rank 0 but %.15g on rank %d; give every rank the same model, data and "
                             "flags, or set TALUS_MPI=off for separate jobs",
                             facts[i % COUNT].name, all[i % COUNT], all[i], i / COUNT);
    free(all);
    return status;
}

/* Unlike processors may round the first draws differently. */
static talus_status copy_first_weights(tl_model *network, talus_ranks *ranks) {
    for (tl_parameter *each = network->parameters; each < network->parameters + network->parameter_count; each++) {
        if (ranks->rank > 0)
            memset(each->values, 0, (size_t)each->count * tl_dtype_size(network->dtype));
        TL_TRY(tl_ranks_sum(ranks, each->values, each->values, each->count, network->dtype));
    }
    return TALUS_OK;
}

talus_status tl_run_align_ranks(talus_trainer *run) {
    talus_ranks *ranks = tl_run_ranks(run);
    if (!ranks)
        return TALUS_OK;
    TL_TRY(check_same_job(run, ranks));
    return copy_first_weights(run->model->network, ranks);
}
