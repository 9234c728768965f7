/* A model's JSON: read, given shapes, and written again. */
#include "formats/formats.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_model *model;
    tl_text written = {0};
    if (fuzz_accepted(tl_model_parse("input", (const char *)data, size, NULL, &model)) &&
        fuzz_accepted(tl_model_resolve(model, NULL, 0, NULL)))
        fuzz_accepted(tl_model_write_json(model, &written));
    tl_text_release(&written);
    tl_model_destroy(model);
    return 0;
}
