#include "core/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, FIRST_CAPACITY = 8 };

/* Under AddressSanitizer each allocation gets a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0 };
#else
enum { BLOCK_BYTES = 32 * 1024 };
#endif

struct tl_arena_block {
    struct tl_arena_block *previous;
    size_t used, capacity;
    _Alignas(ALIGNMENT) unsigned char bytes[];
};

void *tl_arena_alloc(tl_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        return NULL;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct tl_arena_block *block = arena->last;
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->previous = arena->last;
        block->capacity = capacity;
        arena->last = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *tl_arena_copy(tl_arena *arena, const void *source, size_t bytes) {
    void *copy = tl_arena_alloc(arena, bytes, 1);
    if (copy && bytes)
        memcpy(copy, source, bytes);
    return copy;
}

char *tl_arena_format(tl_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : tl_arena_alloc(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *tl_arena_grow(tl_arena *arena, void *items, size_t count, size_t size) {
    if (count == 0)
        return tl_arena_alloc(arena, FIRST_CAPACITY, size);
    /* The capacity is implied: the next power of two. */
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    void *larger = tl_arena_alloc(arena, 2 * count, size);
    if (larger)
        memcpy(larger, items, count * size);
    return larger;
}

void tl_arena_adopt(tl_arena *arena, tl_arena *other) {
    struct tl_arena_block **first = &other->last;
    while (*first)
        first = &(*first)->previous;
    *first = arena->last;
    arena->last = other->last;
    other->last = NULL;
}

void tl_arena_release(tl_arena *arena) {
    while (arena->last) {
        struct tl_arena_block *previous = arena->last->previous;
        free(arena->last);
        arena->last = previous;
    }
}
