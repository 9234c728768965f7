#include "data/fetch/tar.h"
#include "fuzz/fuzz.h"

static talus_status add_up(void *sum, const char *name, tl_bytes contents) {
    *(uLong *)sum += crc32_z(strlen(name), contents.data, contents.size);
    return TALUS_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_source source;
    uLong sum = 0;
    if (fuzz_accepted(tl_source_open(&source, "input", &(tl_bytes){data, size})))
        fuzz_accepted(tl_tar_unpack(&source, (const char *[]){"first.bin", "escape.bin"}, 2, add_up, &sum));
    tl_source_close(&source);
    return 0;
}
