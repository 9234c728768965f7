/* The library for embedding runs no program, and loads nothing that one made. */
#include "core/os/command.h"

static talus_status refuse(void) {
    return tl_fail(TALUS_NO_DEVICE, "the CPU-only libtalus.a runs no compiler; compile the kernels into the program, "
                                    "or link libtalus.so");
}

talus_status tl_scratch_open(tl_scratch *folder) {
    (void)folder;
    return refuse();
}

tl_scratch tl_scratch_path(const tl_scratch *folder, const char *name) {
    (void)name;
    return *folder;
}

void tl_scratch_close(const tl_scratch *folder) {
    (void)folder;
}

/* To deny that it is there would bring advice to install it. */
bool tl_command_find(const char *name, tl_scratch *place) {
    (void)name;
    *place = (tl_scratch){0};
    return true;
}

talus_status tl_command_run(const char *const *words, double seconds, tl_text *output) {
    (void)words, (void)seconds, (void)output;
    return refuse();
}

talus_status tl_image_load(const tl_text *image, void **library) {
    (void)image, (void)library;
    return refuse();
}

void tl_image_unload(void *library) {
    (void)library;
}
