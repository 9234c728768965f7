/* A .marvin file: read, and fitted to a model with each kind of tensor that Marvin stores. */
#include "core/records.h"
#include "formats/formats.h"
#include "formats/marvin/weights.h"
#include "fuzz/fuzz.h"

static const char definition[] = "{\"input\": [2, 3], \"layers\": [{\"type\": \"conv\", \"filters\": 2, \"window\": 2},"
                                 "{\"type\": \"lstm\", \"units\": 1}, {\"type\": \"lstm\", \"units\": 1}]}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_safetensors file;
    tl_model *model = NULL;
    tl_marvin_weights_recognised((tl_bytes){data, size});
    if (fuzz_accepted(tl_records_read("input", &(tl_bytes){data, size}, &file)) &&
        fuzz_accepted(tl_model_parse("model", definition, sizeof definition - 1, NULL, &model)) &&
        fuzz_accepted(tl_model_resolve(model, NULL, 0, NULL)))
        fuzz_accepted(tl_marvin_weights_adapt(model, "input", &file, NULL));
    tl_model_destroy(model);
    tl_safetensors_release(&file);
    return 0;
}
