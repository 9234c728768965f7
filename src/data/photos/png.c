/* PNG through libpng. It is always decoded whole, and with no gamma correction. */
#include "data/photos/decode.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

/* More than any header of a deflate block, with libpng's reading ahead. */
enum { SPARE_BYTES_A_ROW = 64 << 10, MOST_STORED_BYTES_A_PIXEL = 16 };

typedef struct input {
    tl_bytes left;
    size_t allowance; /* libpng would inflate any amount of data after the last row */
} input;

static void fail(png_structp png, png_const_charp message) {
    tl_set_message("%s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep buffer, size_t size) {
    input *from = png_get_io_ptr(png);
    tl_bytes *left = &from->left;
    if (size > from->allowance)
        png_error(png, "it holds far more data than its pixels need");
    from->allowance -= size;
    if (size > left->size)
        png_error(png, "it is cut short");
    memcpy(buffer, left->data, size);
    *left = (tl_bytes){(const char *)left->data + size, left->size - size};
}

static void describe(png_structp png, png_infop info, void *result) {
    png_uint_32 size = 0;
    png_bytep exif = NULL;
    png_get_eXIf_1(png, info, &size, &exif);
    *(tl_photo_header *)result = (tl_photo_header){{png_get_image_height(png, info), png_get_image_width(png, info)},
                                                   !(png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR),
                                                   tl_exif_orientation((tl_bytes){exif, size})};
}

static void read_pixels(png_structp png, png_infop info, void *result) {
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_filler(png, 0, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    int64_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
    tl_pixels *pixels = result;
    *pixels = (tl_pixels){{{0, 0}, {rows, columns}, 1}, malloc((size_t)(rows * columns) * TL_PIXEL_BYTES)};
    if (!pixels->data)
        png_error(png, "out of memory");
    input *from = png_get_io_ptr(png);
    for (int64_t row = 0; row < passes * rows; row++) {
        from->allowance = (size_t)columns * MOST_STORED_BYTES_A_PIXEL + SPARE_BYTES_A_ROW;
        png_read_row(png, pixels->data + row % rows * columns * TL_PIXEL_BYTES, NULL);
    }
}

static bool attempt(png_structp png, png_infop info, void (*work)(png_structp, png_infop, void *), void *result) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    /* Text and colour profiles are of no use here, and may be compression bombs. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, NULL, 0);
    png_read_info(png, info);
    work(png, info, result);
    return true;
}

static talus_status run(tl_bytes file, void (*work)(png_structp, png_infop, void *), void *result) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, fail, ignore_warning);
    png_infop info = png_create_info_struct(png);
    input from = {file, SIZE_MAX};
    png_set_read_fn(png, &from, read_bytes);
    talus_status status = !info ? tl_out_of_memory() : attempt(png, info, work, result) ? TALUS_OK : TALUS_BAD_INPUT;
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static talus_status read_header(tl_bytes file, tl_photo_header *header) {
    return run(file, describe, header);
}

static talus_status decode(tl_bytes file, tl_pixels *pixels) {
    return run(file, read_pixels, pixels);
}

const tl_photo_format tl_png_format = {"\x89PNG", read_header, decode};
