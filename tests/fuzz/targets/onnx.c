#include "formats/onnx/onnx.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_model *model = NULL;
    /* In a folder that does not exist, so that no external data is found. */
    fuzz_accepted(tl_read_onnx("no-folder/input", (tl_bytes){data, size}, NULL, &model));
    tl_model_destroy(model);
    return 0;
}
