/* A cache that keeps nothing, no embedded files and no library of NVIDIA's: plans for the CPU by rule use none. */
#include "core/cache.h"
#include "core/embedded.h"
#include "device/search.h"
#include "device/vendor/vendor.h"

const tl_embedded tl_embedded_files[] = {{NULL, NULL}};

bool tl_cache_get(const char *kind, const char *key, tl_text *value) {
    (void)kind, (void)key, (void)value;
    return false;
}

void tl_cache_put(const char *kind, const char *key, const void *value, size_t size) {
    (void)kind, (void)key, (void)value, (void)size;
}

const char *tl_library_name(tl_library library) {
    (void)library;
    return "";
}

int tl_vendor_plans(const tl_device *device, const tl_vendor_product *product, const tl_vendor_plan **plans) {
    (void)device, (void)product, (void)plans;
    return 0;
}

talus_status tl_vendor_run(const tl_vendor_plan *plan, tl_stream *stream, void *const *buffers) {
    (void)plan, (void)stream, (void)buffers;
    return TALUS_INTERNAL;
}
