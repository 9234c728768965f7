#include "formats/readers.h"
#include "fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_safetensors file;
    tl_model *model = NULL;
    if (fuzz_accepted(tl_safetensors_parse("input", (tl_bytes){data, size}, &file))) {
        /* No mutation would get past the checksum, which a file need not have. */
        for (int i = 0; i < file.metadata_count; i++)
            if (strcmp(file.metadata[i].key, "checksum") == 0)
                file.metadata[i].key = "";
        fuzz_accepted(tl_read_talus_file("input", &file, &(tl_read_options){0}, &model));
    }
    tl_model_destroy(model);
    tl_safetensors_release(&file);
    return 0;
}
