/* The library for embedding starts no process and opens no library, so it finds no compiler. */
#include "core/os/command.h"

static talus_status refuse(void) {
    return tl_fail(TALUS_NO_DEVICE, "the library for embedding compiles nothing; link the whole of talus");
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

bool tl_command_find(const char *name, tl_scratch *place) {
    (void)name, (void)place;
    return false;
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
