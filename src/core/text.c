#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(tl_text *text, size_t extra) {
    if (text->failed)
        return false;
    if (text->capacity - text->length > extra)
        return true;
    size_t capacity = 2 * (text->length + extra) + 64;
    char *data = extra < SIZE_MAX / 8 ? realloc(text->data, capacity) : NULL;
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void *tl_text_extend(tl_text *text, size_t length) {
    if (!reserve(text, length))
        return NULL;
    text->length += length;
    text->data[text->length] = '\0';
    return text->data + text->length - length;
}

void tl_text_append(tl_text *text, const char *bytes, size_t length) {
    void *room = tl_text_extend(text, length);
    if (room && length)
        memcpy(room, bytes, length);
}

void tl_text_printf(tl_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed |= length < 0;
    if (!reserve(text, (size_t)length))
        return;
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

const char *tl_text_string(const tl_text *text) {
    return text->data ? text->data : "";
}

void tl_text_release(tl_text *text) {
    free(text->data);
    *text = (tl_text){0};
}

tl_label tl_bytes_label(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    tl_label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return label;
}
