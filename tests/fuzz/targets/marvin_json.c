/* A network of Marvin's: translated, and given the input's shape that it does not state. */
#include "formats/formats.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_model *model;
    if (fuzz_accepted(tl_model_parse("input", (const char *)data, size, NULL, &model)))
        fuzz_accepted(tl_model_resolve(model, &TL_SHAPE(2, 6, 6), 0, NULL));
    tl_model_destroy(model);
    return 0;
}
