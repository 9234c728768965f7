/* Who has touched each part of a checked launch's memory, and what first went wrong. */
#pragma once

#include "kernel/check/watch.kernel.h"
#include "kernel/launch/launch.h"

#include <setjmp.h>

typedef struct tl_touch {
    uint64_t point : 49; /* counted from 1, so that 0 is nobody */
    uint64_t item : 11;  /* counted from 1, so that 0 is the whole group */
    uint64_t is_atomic : 1, writes : 1;
    uint32_t barriers, place; /* the second from the start of the image */
} tl_touch;

/* Two readers are enough: a later writer cannot be both. */
typedef struct tl_cell {
    tl_touch writer, readers[2];
} tl_cell;

/* A copy of the memory that some arguments share, or else the local arrays. */
typedef struct tl_region {
    char *block; /* has `start`, between margins that catch what strays */
    const char *start;
    size_t bytes, margin, grain;
    size_t offset;  /* of `start` in the device's memory */
    tl_cell *cells; /* one for each grain; NULL if nobody may write */
} tl_region;

typedef enum tl_fault_kind {
    TL_OUT_OF_RANGE,
    TL_OUT_OF_ARRAY,
    TL_BY_ZERO,
    TL_RACE,
    TL_READ_ONLY,
    TL_GROUP_WRITES
} tl_fault_kind;

typedef struct tl_fault {
    tl_fault_kind kind;
    tl_touch touch, other;
    const tl_region *region; /* NULL if none is near */
    int64_t at;              /* bytes from its start; or the index, in an array of `type` */
    const char *type;
} tl_fault;

typedef struct tl_shadow {
    tl_watch watch; /* first, so that the hooks lead back here */
    const tl_bound *bound;
    tl_region regions[TL_MOST_ARGUMENTS], local;
    int region_count, region_of[TL_MOST_ARGUMENTS];
    const char *stack_end;
    tl_fault fault;
    jmp_buf escape;
} tl_shadow;

/* Runs the span, and says whether all was well. If not, it has stopped before the faulty access, and set `fault`. */
bool tl_shadow_run(tl_shadow *shadow, talus_entry_ *entry, const talus_span_ *span, void *const *arguments);

/* Sets the message. `image` is the library that ran, in which lines are looked up. */
talus_status tl_report_fault(const tl_shadow *shadow, const tl_text *image);
