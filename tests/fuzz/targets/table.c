/* A table as a data set. The first byte chooses what is asked of it. */
#include "data/sources.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"b", "column 1", "y"};
    unsigned choice = size > 0 ? data[0] : 0;
    tl_data_request request = {.task = (talus_task)(choice % 3),
                               .inputs_only = choice & 4,
                               .target = choice & 8 ? "1,y" : NULL,
                               .feature_names = {choice & 16 ? 2 : 0, names},
                               .target_names = {choice & 16 ? 1 : 0, names + 2}};
    tl_dataset dataset = {.memory = SIZE_MAX};
    tl_source source;
    if (size > 0 && fuzz_accepted(tl_source_open(&source, "input", &(tl_bytes){data + 1, size - 1})))
        fuzz_accepted(tl_dataset_close_up(&dataset, tl_add_table(&dataset, &source, &request), true));
    if (size > 0)
        tl_source_close(&source);
    tl_dataset_release(&dataset);
    return 0;
}
