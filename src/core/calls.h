/* What the calls of the public API share: checking arguments, structs that can grow, and progress callbacks. */
#pragma once

#include "core/array.h"
#include "core/text.h"

#include <talus/talus.h>

/* Returns from a public function if an argument is NULL. */
#define TL_REQUIRE(pointer)                                                                                            \
    do {                                                                                                               \
        if (!(pointer))                                                                                                \
            return tl_fail(TALUS_BAD_INPUT, "%s: " #pointer " is NULL", __func__);                                     \
    } while (0)

/* Fills this release's struct from a caller's, which may be NULL, shorter, or longer with zeros in the rest. */
talus_status tl_options_read(const char *type, const void *given, void *options, size_t size);

/* Check a caller's result struct before the work, and fill as much as it has room for after. Both accept NULL. */
talus_status tl_result_check(const char *type, const void *given);
void tl_result_write(void *given, const void *result, size_t size);

/* Refuses a negative option, or one above `most`. */
talus_status tl_check_range(const char *name, int64_t value, int64_t most);

/* Hands over a copy of `text`, for talus_free. */
talus_status tl_give_text(const char *text, char **given);

struct talus_array {
    char *path; /* for messages; NULL unless it was read from a file */
    tl_array array;
};

/* Takes over `array`, even on failure. */
talus_status tl_array_hand_over(tl_array *array, talus_array **handle);

typedef struct tl_reporter {
    talus_progress_fn callback; /* may be NULL */
    void *user;
    double started, last_report;
} tl_reporter;

tl_reporter tl_reporter_start(talus_progress_fn callback, void *user);
/* Calls back at the start, at the end, and between them unless it has just done so. Sets `size` and `seconds` itself.
 * Gives TALUS_CANCELLED if the callback asks for that. */
talus_status tl_report(tl_reporter *reporter, talus_progress progress);
/* The same for work that has no loss. */
talus_status tl_report_count(tl_reporter *reporter, int64_t done, int64_t total);
