/* The library for embedding neither reads nor writes a cache. */
#include "core/cache.h"

bool tl_cache_get(const char *kind, const char *key, tl_text *value) {
    (void)kind, (void)key, (void)value;
    return false;
}

void tl_cache_put(const char *kind, const char *key, const void *value, size_t size) {
    (void)kind, (void)key, (void)value, (void)size;
}
