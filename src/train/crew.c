#include "train/crew.h"

#include "core/os/thread.h"
#include "dist/devices.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct tl_hand {
    tl_trainer *trainer, replica;
    talus_ranks *ranks;
    /* The call in progress. */
    talus_status (*work)(struct tl_hand *hand);
    int64_t steps;
    const tl_notices *notices;
    tl_thread thread;
    talus_status status;
    char message[TL_MESSAGE_SIZE];
} tl_hand;

/* Divergence comes to all ranks at the same step. Any other failure may leave the rest waiting. */
static talus_status release_others(talus_ranks *ranks, talus_status status) {
    TL_TRY(tl_ranks_check(ranks));
    return status == TALUS_DIVERGED ? status : tl_ranks_abandon(ranks, status);
}

static void record(tl_hand *hand, talus_status status) {
    hand->status = release_others(hand->ranks, status);
    (void)snprintf(hand->message, sizeof hand->message, "%s", hand->status == TALUS_OK ? "" : talus_error());
}

static void run_hand(void *context) {
    tl_hand *hand = context;
    record(hand, hand->work(hand));
}

static talus_status all_together(tl_crew *crew, talus_status (*work)(tl_hand *hand), int64_t steps) {
    bool is_started[TL_MOST_LISTED] = {0};
    for (int i = crew->count - 1; i >= 0; i--) {
        tl_hand *hand = &crew->hands[i];
        hand->work = work;
        hand->steps = steps;
        talus_status status = i > 0 ? tl_thread_start(&hand->thread, run_hand, hand) : work(hand);
        is_started[i] = i > 0 && status == TALUS_OK;
        if (!is_started[i])
            record(hand, status);
    }
    const tl_hand *worst = &crew->hands[0];
    for (int i = 1; i < crew->count; i++) {
        if (is_started[i])
            tl_thread_join(&crew->hands[i].thread);
        if (crew->hands[i].status != TALUS_OK && (worst->status == TALUS_OK || worst->status == TALUS_DIVERGED))
            worst = &crew->hands[i];
    }
    return worst->status == TALUS_OK ? TALUS_OK : tl_fail(worst->status, "%s", worst->message);
}

static tl_membership membership(const tl_training *training, talus_ranks *ranks, bool syncs_batch_norm) {
    bool takes_batches = training->accumulate % ranks->count == 0 && ranks->count > 1;
    tl_division division = syncs_batch_norm ? TL_BY_ITEMS_SYNCED : takes_batches ? TL_BY_BATCHES : TL_BY_ITEMS;
    return (tl_membership){
        ranks, division, {ranks->rank, ranks->count, division == TL_BY_BATCHES ? training->batch : 0}};
}

static talus_status start_hand(tl_hand *hand) {
    return tl_trainer_start(hand->trainer, hand->notices);
}

static talus_status hire(tl_crew *crew, int count, tl_trainer *lead, const talus_model_options *options,
                         bool syncs_batch_norm) {
    talus_ranks *ranks[TL_MOST_LISTED];
    crew->hands = calloc((size_t)count, sizeof *crew->hands);
    TL_TRY(crew->hands ? tl_ranks_of_threads(count, ranks) : tl_out_of_memory());
    crew->count = count;
    for (int i = count - 1; i >= 0; i--) {
        tl_hand *hand = &crew->hands[i];
        hand->ranks = ranks[i];
        hand->trainer = i > 0 ? &hand->replica : lead;
        hand->replica = *lead;
        hand->trainer->member = membership(&lead->network->training, ranks[i], syncs_batch_norm);
    }
    for (int i = 1; i < count; i++) {
        tl_target *target = &crew->hands[i].replica.target;
        TL_TRY(tl_target_open_at(options, i, NULL, target));
        target->planning.choice = lead->target.planning.choice;
        if (target->dtype != lead->target.dtype)
            return tl_fail(TALUS_BAD_INPUT, "%s and %s would compute in different types; use --dtype f32",
                           lead->target.device->name, target->device->name);
    }
    for (int i = 0; i < count; i++)
        tl_target_share_processors(&crew->hands[i].trainer->target, options, count);
    return TALUS_OK;
}

talus_status tl_crew_open(tl_crew *crew, tl_trainer *lead, const talus_model_options *options, bool syncs_batch_norm,
                          const tl_notices *notices) {
    int count = tl_listed_devices(options->device);
    if (options->ranks)
        lead->member = membership(&lead->network->training, options->ranks, syncs_batch_norm);
    if (options->ranks || count == 1)
        return release_others(options->ranks, tl_trainer_start(lead, notices));
    TL_TRY(hire(crew, count, lead, options, syncs_batch_norm));
    crew->hands[0].notices = notices;
    return all_together(crew, start_hand, 0);
}

void tl_crew_close(tl_crew *crew, tl_trainer *lead) {
    tl_trainer_close(lead);
    for (int i = 1; i < crew->count; i++)
        tl_trainer_close(&crew->hands[i].replica);
    for (int i = 0; i < crew->count; i++)
        crew->hands[i].ranks->transport->destroy(crew->hands[i].ranks);
    free(crew->hands);
    *crew = (tl_crew){0};
}

static talus_status advance(tl_trainer *trainer, int64_t most) {
    talus_status status = tl_trainer_advance(trainer, most);
    if (trainer->carrier && trainer->carrier->settle)
        trainer->carrier->settle(trainer->carrier);
    return status;
}

static talus_status advance_hand(tl_hand *hand) {
    return advance(hand->trainer, hand->steps);
}

talus_status tl_crew_advance(tl_crew *crew, tl_trainer *lead, int64_t most) {
    return crew->count ? all_together(crew, advance_hand, most)
                       : release_others(lead->member.ranks, advance(lead, most));
}

talus_status tl_crew_revise(tl_crew *crew, tl_trainer *lead, bool reloads) {
    for (int i = 0; i == 0 || i < crew->count; i++) {
        tl_trainer *trainer = i > 0 ? &crew->hands[i].replica : lead;
        trainer->progress = lead->progress;
        if (reloads)
            TL_TRY(tl_trainer_load_spare(trainer));
        TL_TRY(tl_trainer_send_progress(trainer));
    }
    return TALUS_OK;
}
