/* Many small allocations with one lifetime. A zeroed tl_arena is ready; it owns all that it returns. */
#pragma once

#include "core/error.h"

typedef struct tl_arena {
    struct tl_arena_block *last;
} tl_arena;

/* Zeroed and aligned to 16 bytes. Each of these gives NULL when memory runs out or the size overflows. */
void *tl_arena_alloc(tl_arena *arena, size_t count, size_t size);
void *tl_arena_copy(tl_arena *arena, const void *source, size_t bytes);
char *tl_arena_format(tl_arena *arena, const char *format, ...) TL_PRINTF(2);

/* For arrays that start empty and grow by one: gives `items`, or a larger copy, with room for one more. */
void *tl_arena_grow(tl_arena *arena, void *items, size_t count, size_t size);

/* Makes `arena` the owner of all that `other` has returned, and leaves that empty. */
void tl_arena_adopt(tl_arena *arena, tl_arena *other);

void tl_arena_release(tl_arena *arena);
