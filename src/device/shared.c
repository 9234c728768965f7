#include "device/shared.h"

#include "core/numbers.h"
#include "core/os/library.h"

#include <stdio.h>

#include <string.h>

talus_status tl_device_inherited(const char *name) {
    return tl_fail(TALUS_NO_DEVICE,
                   "%s: this process was forked after its parent used the driver, which does not survive a fork; fork "
                   "before using a GPU, or start a new program (in Python, the \"spawn\" start method)",
                   name);
}

talus_status tl_device_out_of_memory(tl_device *device, size_t bytes) {
    return tl_fail(TALUS_OUT_OF_MEMORY,
                   "%s: out of memory: %s is needed and %s of %s is free; use a smaller batch or model, or close other "
                   "programs that use this device",
                   device->name, tl_bytes_label((double)bytes).text,
                   tl_bytes_label((double)device->backend->available_bytes(device)).text,
                   tl_bytes_label((double)device->memory_bytes).text);
}

void tl_copy_text(char *to, size_t size, const char *from) {
    size_t length = strnlen(from, size - 1);
    memmove(to, from, length);
    to[length] = '\0';
}

talus_status tl_open_cudnn_parts(const char *path) {
    static const char *const parts[] = {
        "graph", "ops", "cnn", "heuristic", "engines_runtime_compiled", "engines_precompiled"};
    for (int i = 0; i < TL_LENGTH(parts); i++) {
        char name[64];
        void *part;
        (void)snprintf(name, sizeof name, "libcudnn_%s.so.9", parts[i]);
        if (tl_library_open_beside(path, name, &part) != TALUS_OK)
            return tl_fail(TALUS_NO_DEVICE, "its part %s does not load (%s); install the whole of cuDNN in one folder",
                           name, talus_error());
    }
    return TALUS_OK;
}
