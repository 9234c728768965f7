/* What an array format provides. To add one, write its file here and list it in formats.c. */
#pragma once

#include "core/arrays/source.h"

typedef struct tl_array_format {
    bool (*recognise)(tl_bytes start); /* NULL for CSV, which is any other text */
    /* Reads from the first byte. `array` comes zeroed, and the caller releases it after a failure. */
    talus_status (*read)(tl_source *source, tl_array *array);

    /* The rest is zero for a format that is only read. A written file is a header and then the array's bytes. */
    const char *extension;
    bool has_bf16;
    bool is_text; /* its header is the whole file */
    talus_status (*write_header)(const tl_array *array, tl_text *header);
} tl_array_format;

extern const tl_array_format tl_csv_format, tl_idx_format, tl_npy_format, tl_safetensors_format, tl_tensor_format;

#define tl_too_many_axes(source)                                                                                       \
    tl_fail(TALUS_BAD_INPUT, "%s: has an array with more than the limit of %d axes; reshape it", (source)->name,       \
            TL_MAX_RANK)
