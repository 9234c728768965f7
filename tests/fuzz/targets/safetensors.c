#include "core/safetensors.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_safetensors file;
    fuzz_accepted(tl_safetensors_parse("input", (tl_bytes){data, size}, &file));
    tl_safetensors_release(&file);
    return 0;
}
