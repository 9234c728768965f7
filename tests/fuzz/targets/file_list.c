/* Lists of photos or archives, whose files are looked for but not opened; and lists of augmentations. */
#include "data/sources.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_dataset dataset = {0};
    tl_source source;
    tl_texts paths;
    if (fuzz_accepted(tl_source_open(&source, "tests/input", &(tl_bytes){data, size})) &&
        tl_list_kind_of(source.start) != TL_NO_LIST)
        fuzz_accepted(tl_read_list(&dataset, &source, &paths));
    tl_augmentation augmentation;
    fuzz_accepted(tl_augmentation_parse(tl_arena_format(&dataset.arena, "%.*s", (int)size, data), &augmentation));
    tl_source_close(&source);
    tl_dataset_release(&dataset);
    return 0;
}
