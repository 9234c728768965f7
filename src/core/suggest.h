/* The known name nearest to a mistyped one, or meant by another framework's word.
 * Results point into the caller's strings. */
#pragma once

#include "core/text.h"

/* Set `word`, zero the rest, and offer each known name. `nearest` stays NULL while none is a likely slip. */
typedef struct tl_suggestion {
    const char *word, *nearest;
    int distance;
} tl_suggestion;

void tl_suggestion_offer(tl_suggestion *suggestion, const char *name);

/* The same for a list; NULL if no name is near. */
const char *tl_suggest(const char *word, const char *const *names, int count);

/* For the end of a message: `; did you mean "window"?`, or nothing for NULL. */
tl_label tl_did_you_mean(const char *nearest);

/* Finds `name` among `choices`, or fails with the nearest. `what` is "solver", "key" and so on. */
talus_status tl_choose(const char *what, const char *name, const char *const *choices, int *index);
