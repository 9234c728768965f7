#include "dist/ranks.h"

#include "core/numbers.h"

#include <stdio.h>
#include <stdlib.h>

/* What each rank brings to a meeting. */
enum { STATUS, IS_LEAVING, NUMBER, FACTS };

static talus_status end_with(talus_ranks *ranks, talus_status status) {
    ranks->is_over = true;
    ranks->ending = status;
    (void)snprintf(ranks->last_words, sizeof ranks->last_words, "%s", talus_error());
    return status;
}

static talus_status recall_ending(const talus_ranks *ranks) {
    if (ranks->ending == TALUS_OK)
        return tl_fail(TALUS_BAD_INPUT, "the ranks have finished their work together; call talus_ranks_finish last");
    return tl_fail(ranks->ending, "%s", ranks->last_words);
}

talus_status tl_ranks_abandon(talus_ranks *ranks, talus_status status) {
    if (!ranks || status == TALUS_OK)
        return status;
    if (ranks->is_over)
        return recall_ending(ranks);
    ranks->is_cut_off = true;
    return end_with(ranks, ranks->transport->abandon ? ranks->transport->abandon(ranks, status) : status);
}

talus_status tl_ranks_check(const talus_ranks *ranks) {
    return ranks && ranks->is_cut_off ? recall_ending(ranks) : TALUS_OK;
}

talus_status tl_ranks_sum(talus_ranks *ranks, const void *terms, void *sums, int64_t count, talus_dtype dtype) {
    if (ranks->is_over)
        return recall_ending(ranks);
    return tl_ranks_abandon(ranks, ranks->transport->sum(ranks, terms, sums, count, dtype));
}

talus_status tl_ranks_tell(talus_ranks *ranks, int from, void *bytes, size_t size) {
    float numbers[TL_MESSAGE_SIZE] = {0};
    for (size_t i = 0; i < size; i++)
        numbers[i] = ranks->rank == from ? (float)((unsigned char *)bytes)[i] : 0;
    TL_TRY(tl_ranks_sum(ranks, numbers, numbers, (int64_t)size, TALUS_F32));
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)numbers[i];
    return TALUS_OK;
}

talus_status tl_ranks_gather(talus_ranks *ranks, const double *own, int count, double **all) {
    int64_t total = (int64_t)ranks->count * count;
    *all = calloc((size_t)total, sizeof **all);
    if (!*all) {
        (void)tl_ranks_abandon(ranks, tl_out_of_memory());
        return TALUS_OUT_OF_MEMORY;
    }
    for (int i = 0; i < count; i++)
        (*all)[(int64_t)ranks->rank * count + i] = own[i];
    return tl_ranks_sum(ranks, *all, *all, total, TALUS_F64);
}

static talus_status share_failure(talus_ranks *ranks, int failed, talus_status status, const char *own_message) {
    char message[TL_MESSAGE_SIZE] = "";
    (void)snprintf(message, sizeof message, "%s", own_message);
    TL_TRY(tl_ranks_tell(ranks, failed, message, sizeof message));
    if (failed == 0 || status == TALUS_CANCELLED)
        return tl_fail(status, "%s", message);
    return tl_fail(status, "rank %d: %s", failed, message);
}

static talus_status conclude(talus_ranks *ranks, const double *facts, const char *message, int64_t *least) {
    int failed = -1, left = -1, leaving = 0;
    for (int rank = ranks->count - 1; rank >= 0; rank--) {
        const double *theirs = facts + (size_t)rank * FACTS;
        failed = theirs[STATUS] != TALUS_OK ? rank : failed;
        left = theirs[IS_LEAVING] != 0 ? rank : left;
        leaving += theirs[IS_LEAVING] != 0;
        if (least)
            *least = tl_min(*least, (int64_t)theirs[NUMBER]);
    }
    talus_status status = TALUS_OK;
    if (failed >= 0)
        status = share_failure(ranks, failed, (talus_status)facts[(size_t)failed * FACTS + STATUS], message);
    else if (leaving > 0 && leaving < ranks->count)
        status = tl_fail(TALUS_BAD_INPUT, "rank %d finished while others went on; give every rank the same work", left);
    return leaving > 0 ? end_with(ranks, status) : status;
}

static talus_status meet(talus_ranks *ranks, talus_status status, const char *message, bool leaves, int64_t *least) {
    double own[FACTS] = {[STATUS] = status, [IS_LEAVING] = leaves, [NUMBER] = least ? (double)*least : 0}, *all = NULL;
    talus_status found = tl_ranks_gather(ranks, own, FACTS, &all);
    if (found == TALUS_OK)
        found = conclude(ranks, all, message, least);
    free(all);
    return found;
}

talus_status tl_ranks_agree(talus_ranks *ranks, talus_status status, int64_t *least) {
    return ranks ? meet(ranks, status, talus_error(), false, least) : status;
}

talus_status talus_ranks_finish(talus_ranks *ranks, talus_status status, const char *message) {
    if (message && status != TALUS_OK)
        tl_set_message("%s", message);
    if (!ranks)
        return status;
    if (!ranks->is_over)
        return meet(ranks, status, talus_error(), true, NULL);
    return status != TALUS_OK || ranks->ending == TALUS_OK ? status : recall_ending(ranks);
}

void talus_ranks_destroy(talus_ranks *ranks) {
    if (!ranks)
        return;
    if (!ranks->is_over)
        (void)talus_ranks_finish(ranks, TALUS_OK, NULL);
    ranks->transport->destroy(ranks);
}
