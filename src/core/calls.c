#include "core/calls.h"

#include "core/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_STRUCT = 4096 };

static const double seconds_between_reports = 0.04;

talus_status tl_result_check(const char *type, const void *given) {
    size_t size = given ? *(const size_t *)given : sizeof size;
    if (size < sizeof size || size > LARGEST_STRUCT || size % sizeof(int32_t) != 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: its size field is %zu; set it to sizeof(%s)", type, size, type);
    return TALUS_OK;
}

void tl_result_write(void *given, const void *result, size_t size) {
    if (!given)
        return;
    size_t room = *(size_t *)given;
    memset(given, 0, room);
    memcpy(given, result, room < size ? room : size);
    *(size_t *)given = room;
}

talus_status tl_options_read(const char *type, const void *given, void *options, size_t size) {
    memset(options, 0, size);
    if (!given)
        return TALUS_OK;
    TL_TRY(tl_result_check(type, given));
    size_t given_size = *(const size_t *)given;
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return tl_fail(TALUS_BAD_INPUT, "%s: a field is set that talus %s does not have; use a later library", type,
                           talus_version());
    memcpy(options, given, given_size < size ? given_size : size);
    return TALUS_OK;
}

talus_status tl_check_range(const char *name, int64_t value, int64_t most) {
    if (value < 0 || value > most)
        return tl_fail(TALUS_BAD_INPUT, "%s is %lld; give a number from 1 to %lld", name, (long long)value,
                       (long long)most);
    return TALUS_OK;
}

talus_status tl_give_text(const char *text, char **given) {
    *given = text ? strdup(text) : NULL;
    return *given ? TALUS_OK : tl_out_of_memory();
}

void talus_free(char *text) {
    free(text);
}

talus_status tl_array_hand_over(tl_array *array, talus_array **handle) {
    *handle = calloc(1, sizeof **handle);
    if (!*handle) {
        tl_array_release(array);
        return tl_out_of_memory();
    }
    (*handle)->array = *array;
    *array = (tl_array){0};
    return TALUS_OK;
}

tl_reporter tl_reporter_start(talus_progress_fn callback, void *user) {
    return (tl_reporter){.callback = callback, .user = user, .started = tl_seconds(), .last_report = -INFINITY};
}

talus_status tl_report(tl_reporter *reporter, talus_progress progress) {
    if (!reporter->callback)
        return TALUS_OK;
    double now = tl_seconds();
    if (progress.done < progress.total && now < reporter->last_report + seconds_between_reports)
        return TALUS_OK;
    reporter->last_report = now;
    progress.size = sizeof progress;
    progress.seconds = now - reporter->started;
    return reporter->callback(&progress, reporter->user) ? tl_fail(TALUS_CANCELLED, "interrupted") : TALUS_OK;
}

talus_status tl_report_count(tl_reporter *reporter, int64_t done, int64_t total) {
    return tl_report(reporter, (talus_progress){.done = done, .total = total, .loss = NAN});
}
