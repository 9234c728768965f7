/* What an array format provides. To add one, write its file here and list it in formats.c. */
#pragma once

#include "core/arrays/source.h"
#include "core/safetensors.h"

/* A file that is about to be written, in pieces. They point into `arena`, or at the caller's arrays. */
typedef struct tl_encoded {
    tl_bytes *parts;
    size_t count;
    uint64_t size; /* of them all */
    tl_arena arena;
} tl_encoded;

typedef struct tl_array_format {
    bool (*recognise)(tl_bytes start); /* NULL for CSV, which is any other text */
    /* Reads from the first byte. `array` comes zeroed, and the caller releases it after a failure. */
    talus_status (*read)(tl_source *source, tl_array *array);
    /* A format of named arrays has this, and its `read` honours the source's `member`. Lists the names in `file`, and
     * reads the arrays too if `with_data`. `file` comes zeroed, and the caller releases it after a failure. */
    talus_status (*read_named)(tl_source *source, bool with_data, tl_safetensors *file);
    bool first_stands_for_all; /* so a file need not be taken for an archive */

    const char *extensions[2];
    bool has_bf16;
    /* Either a file is a header and then its one array's bytes, */
    bool header_is_all; /* unless the header holds the data in another form */
    talus_status (*write_header)(const tl_array *array, tl_text *header);
    /* or it has several. `encoded` comes zeroed, and the caller releases its arena. */
    talus_status (*encode)(const tl_named_array *arrays, int count, tl_encoded *encoded);
} tl_array_format;

extern const tl_array_format tl_csv_format, tl_hdf5_format, tl_idx_format, tl_mtx_format, tl_npy_format, tl_npz_format,
    tl_safetensors_format, tl_tensor_format;
extern const tl_array_format *const tl_array_formats[]; /* ends in NULL */

/* NULL if no signature fits. */
const tl_array_format *tl_format_of_content(tl_bytes start);

/* Finds the source's `member` among the names of `listed`; or the only array, if the source names none. */
talus_status tl_source_choose(const tl_source *source, const tl_safetensors *listed, int *index);

/* Appends a part, which is copied if `is_passing`. */
talus_status tl_encoded_add(tl_encoded *encoded, tl_bytes part, bool is_passing);

/* csv.c. Appends a number as text that reads back as the same. */
void tl_write_element(tl_text *text, const tl_array *array, int64_t index);

#define tl_too_many_axes(source)                                                                                       \
    tl_fail(TALUS_BAD_INPUT, "%s: has an array with more than the limit of %d axes; reshape it", (source)->name,       \
            TL_MAX_RANK)
