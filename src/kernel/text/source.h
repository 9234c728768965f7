/* From a file of kernels to the one text that a device's compiler is given. */
#pragma once

#include "device/device.h"

#include <talus/kernel/file.h>

typedef struct tl_origin {
    const char *path, *text;
    const talus_compiled_ *kept; /* of a compiled file: the list that has its headers */
    bool is_string;              /* its headers are read from the disk */
    bool is_own;                 /* it is the library's, and may include any embedded file */
} tl_origin;

/* Appends the text with each header in its place, and #line directives that keep every line's own file and number. The
 * dialect, and the standard headers that it stands for, are left out; an #include that cannot be found stays. */
talus_status tl_flatten(const tl_origin *origin, tl_text *flat);

/* Appends the dialect, flattened. */
talus_status tl_append_dialect(tl_text *source);

/* Refuses, at its file and line, what some device could not run. */
talus_status tl_vet(const char *flat);

#define TL_RENAMED_SUFFIX "_talus_"
#define TL_RENAMED_PREFIX "_cl_" /* PoCL's macros put this before the name of any built-in function, such as `step` */

/* Appends the dialect, and then `flat` in the spelling that the device's compiler needs: a name that only that language
 * reserves gets the suffix. */
talus_status tl_write_source(const tl_device *device, const char *flat, tl_text *source);

/* Whether `name` stands in the text, outside comments and quotes. With `is_prefix`, any name that begins so will do. */
bool tl_mentions(const char *flat, const char *name, bool is_prefix);
