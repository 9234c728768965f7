/* JPEG and PNG files as rows of 8-bit pixels, of four bytes each: red, green, blue, and one that means nothing. Grey,
 * CMYK, palettes and 16 bits are converted; alpha is dropped, as torchvision does. */
#pragma once

#include "core/os/file.h"

enum { TL_PIXEL_BYTES = 4 };

typedef struct tl_photo_header {
    int64_t size[2]; /* rows and columns, as stored */
    bool is_grey;
    int orientation; /* EXIF's, from 1 to 8 */
} tl_photo_header;

/* The part that is wanted, by axis as stored. A decoder may give more, and may shrink the photo by a power of two up to
 * `shrink`; it then says here what it gave, in the pixels that it gave. */
typedef struct tl_photo_part {
    int64_t first[2], count[2];
    int shrink;
} tl_photo_part;

typedef struct tl_pixels {
    tl_photo_part part;
    uint8_t *data; /* the caller frees it, after a failure too */
} tl_pixels;

/* Messages say only what is wrong: the caller adds the file and the remedy. */
typedef struct tl_photo_format {
    const char *magic;
    talus_status (*read_header)(tl_bytes file, tl_photo_header *header);
    talus_status (*decode)(tl_bytes file, tl_pixels *pixels);
} tl_photo_format;

extern const tl_photo_format tl_jpeg_format, tl_png_format;

/* From EXIF data, which begins with its TIFF header. Gives 1, upright, if it has none or is damaged. */
int tl_exif_orientation(tl_bytes exif);
