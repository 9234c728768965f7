#include "data/photos/photo.h"

#include "core/numbers.h"
#include "data/photos/resize.h"
#include "ops/warp/params.h"
#include "ops/warp/warp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A blank scan of a page shrinks most among real photos, and is smaller than FREE_PIXELS. */
enum { MOST_PIXELS = 1 << 28, FREE_PIXELS = 1 << 25, MOST_PIXELS_A_BYTE = 100, MOST_FILE_BYTES = 1 << 30 };
enum { SIGNATURE_BYTES = 16, FRAMING_STREAM = 0x70686F74 };

static const tl_photo_format *format_of(tl_bytes start) {
    static const tl_photo_format *const formats[] = {&tl_jpeg_format, &tl_png_format};
    for (int i = 0; i < TL_LENGTH(formats); i++) {
        size_t size = strlen(formats[i]->magic);
        if (start.size >= size && memcmp(start.data, formats[i]->magic, size) == 0)
            return formats[i];
    }
    return NULL;
}

bool tl_photo_recognised(tl_bytes start) {
    return format_of(start) != NULL;
}

bool tl_is_photo_name(const char *name, size_t length) {
    static const char *const endings[] = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
    for (int i = 0; i < TL_LENGTH(endings); i++) {
        size_t size = strlen(endings[i]);
        if (length > size && strncasecmp(name + length - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

static talus_status check_signature(const char *name, tl_bytes start) {
    if (format_of(start))
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "%s: is %s; remove it, or save it as one", name,
                   start.size ? "neither a JPEG nor a PNG image" : "empty, so it is no JPEG or PNG image");
}

talus_status tl_photo_check(const char *path) {
    tl_file file;
    TL_TRY(tl_file_open(path, &file));
    char start[SIGNATURE_BYTES];
    size_t got = 0;
    talus_status status = tl_file_next(&file, start, sizeof start, &got);
    tl_file_close(&file);
    return status == TALUS_OK ? check_signature(path, (tl_bytes){start, got}) : status;
}

static talus_status blame(const char *name, talus_status status) {
    if (status == TALUS_BAD_INPUT)
        return tl_fail(status, "%s: is an unreadable image (%s); remove it, or save it again", name, talus_error());
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", name);
}

static talus_status read_header(const char *name, tl_bytes file, tl_photo_header *header) {
    TL_TRY(check_signature(name, file));
    TL_TRY(blame(name, format_of(file)->read_header(file, header)));
    int64_t pixels = header->size[0] * header->size[1];
    int64_t most = tl_min(MOST_PIXELS, tl_max(FREE_PIXELS, (int64_t)file.size * MOST_PIXELS_A_BYTE));
    if (pixels > most)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: claims %lld by %lld pixels, more than the limit of %lld in all for a file of %s; shrink it",
                       name, (long long)header->size[1], (long long)header->size[0], (long long)most,
                       tl_bytes_label((double)file.size).text);
    return TALUS_OK;
}

/* The stored axis that is `axis` of the upright photo. */
static int stored_axis(const tl_photo_header *header, int axis) {
    return axis ^ (header->orientation > 4);
}

static bool is_reversed(const tl_photo_header *header, int stored) {
    static const char *const orientations[] = {"3467", "2378"};
    return strchr(orientations[stored], '0' + header->orientation) != NULL;
}

talus_status tl_photo_shape(const char *path, tl_shape *shape) {
    tl_text file = {0};
    tl_photo_header header = {0};
    talus_status status = tl_file_read(path, MOST_FILE_BYTES, &file);
    if (status == TALUS_OK)
        status = read_header(path, (tl_bytes){file.data, file.length}, &header);
    tl_text_release(&file);
    *shape =
        TL_SHAPE(header.is_grey ? 1 : 3, header.size[stored_axis(&header, 0)], header.size[stored_axis(&header, 1)]);
    return status;
}

bool tl_framing_is_random(const tl_framing *framing) {
    return framing->augmentation.least_area > 0 || (framing->augmentation.crop && tl_has_crop(&framing->preprocessing));
}

/* Where the output lies in an upright photo of `size`. `words` is NULL unless the choice is random. */
static void frame(const tl_framing *framing, const int64_t size[2], const talus_random_block *words,
                  tl_sweep sweeps[2]) {
    const int64_t *out = framing->shape.dims + 1;
    int64_t resized[2] = {size[0], size[1]}, box[2] = {out[0], out[1]};
    if (words && framing->augmentation.least_area > 0) {
        tl_zoom zoom = tl_draw_zoom(words->word[2], words->word[3], tl_in_zoom_units(framing->augmentation.least_area));
        double side = sqrt((double)(size[0] * size[1]) / (double)(out[0] * out[1]));
        for (int axis = 0; axis < 2; axis++)
            box[axis] = tl_zoomed(llround(side * (double)out[axis]), axis ? zoom.across : zoom.down, size[axis]);
    } else {
        tl_resized_extents(&framing->preprocessing, 2, size, out, resized);
    }
    for (int axis = 0; axis < 2; axis++) {
        int64_t slack = resized[axis] - box[axis];
        int64_t start = words ? tl_draw_up_to(words->word[axis], slack) : tl_centred(slack);
        double scale = (double)size[axis] / (double)resized[axis];
        sweeps[axis] = (tl_sweep){(double)start * scale, scale * (double)box[axis] / (double)out[axis], out[axis], 0};
    }
}

/* Turning the photo upright and ordering its colours cost nothing: they only change where each pixel is written. */
static tl_canvas lay_out(const tl_framing *framing, const tl_photo_header *header, const tl_sweep upright[2],
                         uint8_t *bytes) {
    const int64_t *shape = framing->shape.dims;
    tl_pixel_order order = shape[0] == 1 ? TL_RGB : framing->preprocessing.pixels;
    int64_t pixel = order == TL_BGR_INTERLEAVED || framing->is_channels_last ? shape[0] : 1,
            plane = pixel == 3 ? 1 : shape[1] * shape[2];
    tl_canvas canvas = {.corner = bytes + (order == TL_RGB ? 0 : 2 * plane),
                        .colour_stride = shape[0] == 1     ? 0
                                         : order == TL_RGB ? plane
                                                           : -plane};
    for (int axis = 0; axis < 2; axis++) {
        int stored = stored_axis(header, axis);
        tl_sweep *sweep = &canvas.sweeps[stored];
        *sweep = upright[axis];
        sweep->stride = axis == 0 ? pixel * shape[2] : pixel;
        if (is_reversed(header, stored)) {
            sweep->start = (double)header->size[stored] - sweep->start - sweep->step * (double)sweep->count;
            canvas.corner += (sweep->count - 1) * sweep->stride;
            sweep->stride = -sweep->stride;
        }
    }
    return canvas;
}

static tl_photo_part part_under(const tl_canvas *canvas, const tl_photo_header *header, tl_filter filter,
                                bool may_shrink) {
    tl_photo_part part = {.shrink = 1};
    while (may_shrink && 2 * part.shrink <= fmin(canvas->sweeps[0].step, canvas->sweeps[1].step))
        part.shrink *= 2;
    for (int axis = 0; axis < 2; axis++) {
        const tl_sweep *sweep = &canvas->sweeps[axis];
        double reach = tl_filter_reach(filter, sweep->step), end = sweep->start + sweep->step * (double)sweep->count;
        part.first[axis] = tl_max((int64_t)(sweep->start - reach), 0);
        part.count[axis] = tl_min((int64_t)ceil(end + reach), header->size[axis]) - part.first[axis];
    }
    return part;
}

talus_status tl_photo_decode(const char *name, tl_bytes file, const tl_framing *framing, const tl_draw *draw,
                             int64_t item, uint8_t *bytes) {
    tl_photo_header header;
    TL_TRY(read_header(name, file, &header));
    bool is_random = draw && tl_framing_is_random(framing);
    talus_random_block words = {{0}};
    if (is_random)
        words = tl_random_words(draw->seed, FRAMING_STREAM, (uint64_t)draw->epoch, (uint64_t)item);
    tl_sweep upright[2];
    frame(framing, (int64_t[]){header.size[stored_axis(&header, 0)], header.size[stored_axis(&header, 1)]},
          is_random ? &words : NULL, upright);
    tl_canvas canvas = lay_out(framing, &header, upright, bytes);
    tl_filter filter = framing->preprocessing.interpolation;
    tl_pixels pixels = {part_under(&canvas, &header, filter, draw && filter != TL_OPENCV_LINEAR), NULL};
    talus_status status = format_of(file)->decode(file, &pixels);
    for (int axis = 0; axis < 2; axis++) {
        canvas.sweeps[axis].start /= pixels.part.shrink;
        canvas.sweeps[axis].step /= pixels.part.shrink;
    }
    if (status == TALUS_OK)
        status = tl_resize(&pixels, filter, &canvas);
    free(pixels.data);
    return blame(name, status);
}

talus_status tl_photo_read(const char *path, const tl_framing *framing, const tl_draw *draw, int64_t item,
                           uint8_t *bytes) {
    tl_text file = {0};
    talus_status status = tl_file_read(path, MOST_FILE_BYTES, &file);
    if (status == TALUS_OK)
        status = tl_photo_decode(path, (tl_bytes){file.data, file.length}, framing, draw, item, bytes);
    tl_text_release(&file);
    return status;
}
