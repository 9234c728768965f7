/* Every array format, with and without gzip. No seed is HDF5, whose parser is libhdf5's. */
#include "core/array.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_array array, copy = {0};
    if (!tl_array_recognised((tl_bytes){data, size})) /* tables have a target of their own, and are slow to set up */
        return 0;
    if (fuzz_accepted(tl_array_parse("input", (tl_bytes){data, size}, &array)))
        fuzz_accepted(tl_array_copy(&array, TALUS_U8, &copy)); /* reads all that the shape promises */
    tl_array_release(&copy);
    tl_array_release(&array);
    return 0;
}
