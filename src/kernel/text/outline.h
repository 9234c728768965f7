/* A flattened file, sorted out for vetting: its code, the bodies of its macros, and the names that it may call.
 * Whatever stands under an #if that names a device (TALUS_ON_*), or under #if 0, is left out. All belongs to the arena.
 */
#pragma once

#include "core/arena.h"
#include "kernel/text/tokens.h"

/* Two tokens of kind TL_TOKEN_END follow the last, so that looking ahead is safe. */
typedef struct tl_tokens {
    tl_token *at;
    int count;
    int *partners; /* of each bracket; NULL if they do not pair up */
} tl_tokens;

typedef struct tl_outline {
    tl_arena arena;
    tl_tokens code, *macros;
    int macro_count;
    tl_tokens known, macro_names; /* both sorted */
    bool pastes;                  /* so some names exist that the text does not spell */
} tl_outline;

/* `dialect` and `flat` must outlive a zeroed `outline`. Refuses an #include that is left. */
talus_status tl_outline_make(const char *dialect, const char *flat, tl_outline *outline);

/* The index after the token at `i`, or after all that it brackets. The list has partners. */
int tl_after(const tl_tokens *list, int i);

/* For qsort and bsearch, on anything that begins with a token. */
int tl_compare_tokens(const void *a, const void *b);
bool tl_tokens_hold(const tl_tokens *sorted, const tl_token *name);
