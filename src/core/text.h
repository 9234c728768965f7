/* A growing string, and short forms of numbers for messages. */
#pragma once

#include "core/error.h"

#include <stdbool.h>

/* A zeroed tl_text is empty. When memory runs out, `failed` is set and later appends do nothing, so one check at the
 * end is enough. The holder calls tl_text_release. */
typedef struct tl_text {
    char *data; /* ends in NUL once anything has been appended */
    size_t length, capacity;
    bool failed;
} tl_text;

void tl_text_append(tl_text *text, const char *bytes, size_t length);
/* Appends so many bytes, and gives them for the caller to fill; or NULL. */
void *tl_text_extend(tl_text *text, size_t length);
void tl_text_printf(tl_text *text, const char *format, ...) TL_PRINTF(2);
const char *tl_text_string(const tl_text *text); /* never NULL */
void tl_text_release(tl_text *text);

/* A short string returned by value, for use as `tl_bytes_label(n).text` among a message's arguments. */
typedef struct tl_label {
    char text[192];
} tl_label;

tl_label tl_bytes_label(double bytes); /* "1.5 GiB" */
