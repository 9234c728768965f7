/* The seeds are not gzipped, so that mutations reach the network. tests/formats/test_nnet.py has their writer. */
#include "formats/nnet/nnet.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_model *model = NULL;
    tl_nnet_recognised((tl_bytes){data, size});
    fuzz_accepted(tl_read_nnet("input", (tl_bytes){data, size}, &(tl_read_options){0}, &model));
    tl_model_destroy(model);
    return 0;
}
