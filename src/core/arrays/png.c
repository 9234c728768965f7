#include "core/arrays/png.h"

#include <png.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 1 << 14 };

static talus_status write_rows(const char *path, png_image *image, const void *rows) {
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(*image);
    void *file = malloc(size);
    talus_status status = file && png_image_write_to_memory(image, file, &size, 0, rows, 0, NULL)
                              ? tl_file_write(path, &(tl_bytes){file, size}, 1)
                              : tl_out_of_memory();
    free(file);
    return status;
}

talus_status tl_png_write(const char *path, const tl_array *pixels) {
    const tl_shape *shape = &pixels->shape;
    int64_t colours = shape->rank == 3 ? shape->dims[0] : shape->rank == 2;
    if (pixels->dtype != TALUS_U8 || (colours != 1 && colours != 3))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: %s of shape %s is no picture; give u8 [height, width] or [3, height, width]", path,
                       tl_dtype_name(pixels->dtype), tl_shape_label(shape).text);
    int64_t height = shape->dims[shape->rank - 2], width = shape->dims[shape->rank - 1];
    if (height < 1 || width < 1 || height > LONGEST_SIDE || width > LONGEST_SIDE)
        return tl_fail(TALUS_BAD_INPUT, "%s: a picture cannot be %s; give each side 1 to %d pixels", path,
                       tl_shape_label(shape).text, LONGEST_SIDE);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = colours == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
    if (colours == 1)
        return write_rows(path, &image, pixels->data);
    tl_array interleaved;
    TL_TRY(tl_array_permute(pixels, (int[]){1, 2, 0}, &interleaved));
    talus_status status = write_rows(path, &image, interleaved.data);
    tl_array_release(&interleaved);
    return status;
}
