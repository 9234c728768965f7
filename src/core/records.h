/* Files of many records in the layout of Marvin's .tensor, such as its .marvin weights. Names may be empty or repeated.
 */
#pragma once

#include "core/safetensors.h"

enum { TL_MAX_RECORDS = 1 << 16 };

/* Whether a file that begins so starts with a record that has a name. */
bool tl_records_named(tl_bytes start);

/* Reads the file `path`, or `memory` if that is not NULL. Release `file` with tl_safetensors_release; a failure leaves
 * it zeroed. */
talus_status tl_records_read(const char *path, const tl_bytes *memory, tl_safetensors *file);
/* Through tl_file_write. The arrays may not be bf16. */
talus_status tl_records_write(const char *path, const tl_named_array *records, int count);
