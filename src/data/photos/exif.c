#include "data/photos/decode.h"

enum { TIFF_HEADER = 8, ENTRY = 12, ORIENTATION_TAG = 0x112, SHORT_TYPE = 3 };

static size_t read_number(tl_bytes exif, size_t at, int size) {
    const unsigned char *bytes = exif.data;
    size_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[at + (size_t)(bytes[0] == 'M' ? i : size - 1 - i)];
    return value;
}

int tl_exif_orientation(tl_bytes exif) {
    size_t directory = exif.size >= TIFF_HEADER ? read_number(exif, 4, 4) : exif.size;
    if (directory + 2 > exif.size)
        return 1;
    size_t entry = directory + 2;
    for (size_t left = read_number(exif, directory, 2); left > 0 && entry + ENTRY <= exif.size; left--, entry += ENTRY)
        if (read_number(exif, entry, 2) == ORIENTATION_TAG) {
            size_t value = read_number(exif, entry + 8, read_number(exif, entry + 2, 2) == SHORT_TYPE ? 2 : 4);
            return value >= 1 && value <= 8 ? (int)value : 1;
        }
    return 1;
}
