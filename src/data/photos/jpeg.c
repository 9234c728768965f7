/* JPEG through libjpeg-turbo, which can skip what lies outside a crop, and shrink a photo as it inverts the DCT. */
#include "core/numbers.h"
#include "data/photos/decode.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Real files have about ten scans; each costs a pass over the photo, however few bytes it takes. */
enum { MOST_SCANS = 100, MOST_SHRINK = 8, EXIF_MARKER = JPEG_APP0 + 1, EXIF_PREFIX = 6 };
/* Colour is interpolated from neighbours, which the edge of a crop lacks. */
enum { MARGIN = 4 };

typedef struct decoder {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
} decoder;

static void fail(j_common_ptr state) {
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    tl_set_message("%s", message);
    longjmp(((decoder *)state)->escape, 1);
}

/* Many cameras' files earn harmless warnings. These mean that pixels are lost. */
static void judge_warning(j_common_ptr state, int level) {
    int code = state->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER))
        fail(state);
}

static void limit_scans(j_common_ptr state) {
    if (((j_decompress_ptr)state)->input_scan_number <= MOST_SCANS)
        return;
    tl_set_message("it has more than the limit of %d scans", MOST_SCANS);
    longjmp(((decoder *)state)->escape, 1);
}

static void describe(j_decompress_ptr state, void *result) {
    jpeg_save_markers(state, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(state, TRUE);
    tl_photo_header *header = result;
    *header = (tl_photo_header){{state->image_height, state->image_width}, state->num_components == 1, 1};
    for (jpeg_saved_marker_ptr marker = state->marker_list; marker; marker = marker->next)
        if (marker->data_length > EXIF_PREFIX && memcmp(marker->data, "Exif\0", EXIF_PREFIX) == 0) {
            header->orientation =
                tl_exif_orientation((tl_bytes){marker->data + EXIF_PREFIX, marker->data_length - EXIF_PREFIX});
            return;
        }
}

/* Every writer follows Adobe in storing each ink's complement. */
static void remove_black(uint8_t *pixel, int64_t count) {
    for (; count > 0; count--, pixel += TL_PIXEL_BYTES)
        for (int colour = 0; colour < 3; colour++)
            pixel[colour] = (uint8_t)((pixel[colour] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
}

static void start_part(j_decompress_ptr state, tl_photo_part *part) {
    part->shrink = (int)tl_min(part->shrink, MOST_SHRINK);
    state->scale_denom = (unsigned)part->shrink;
    jpeg_start_decompress(state);
    const int64_t size[2] = {state->output_height, state->output_width};
    for (int axis = 0; axis < 2; axis++) {
        int64_t end = tl_ceil_div(part->first[axis] + part->count[axis], part->shrink) + MARGIN;
        part->first[axis] = tl_max(part->first[axis] / part->shrink - MARGIN, 0);
        part->count[axis] = tl_min(end, size[axis]) - part->first[axis];
    }
    JDIMENSION first = (JDIMENSION)part->first[1], count = (JDIMENSION)part->count[1];
    jpeg_crop_scanline(state, &first, &count);
    part->first[1] = first;
    part->count[1] = count;
    if (part->first[0] > 0)
        jpeg_skip_scanlines(state, (JDIMENSION)part->first[0]);
}

static void read_part(j_decompress_ptr state, void *result) {
    tl_pixels *pixels = result;
    jpeg_read_header(state, TRUE);
    bool is_cmyk = state->out_color_space == JCS_CMYK;
    state->out_color_space = is_cmyk ? JCS_CMYK : JCS_EXT_RGBX;
    start_part(state, &pixels->part);
    const int64_t *count = pixels->part.count;
    pixels->data = malloc((size_t)(count[0] * count[1]) * TL_PIXEL_BYTES);
    if (!pixels->data)
        ERREXIT1(state, JERR_OUT_OF_MEMORY, 0);
    for (int64_t row = 0; row < count[0]; row++)
        jpeg_read_scanlines(state, &(JSAMPROW){pixels->data + row * count[1] * TL_PIXEL_BYTES}, 1);
    if (is_cmyk)
        remove_black(pixels->data, count[0] * count[1]);
}

static bool attempt(decoder *self, tl_bytes file, void (*work)(j_decompress_ptr, void *), void *result) {
    if (setjmp(self->escape))
        return false;
    jpeg_create_decompress(&self->state);
    self->state.progress = &self->progress;
    jpeg_mem_src(&self->state, file.data, file.size);
    work(&self->state, result);
    return true;
}

static talus_status run(tl_bytes file, void (*work)(j_decompress_ptr, void *), void *result) {
    decoder self = {.progress.progress_monitor = limit_scans};
    self.state.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = fail;
    self.errors.emit_message = judge_warning;
    bool worked = attempt(&self, file, work, result);
    jpeg_destroy_decompress(&self.state);
    return worked ? TALUS_OK : self.errors.msg_code == JERR_OUT_OF_MEMORY ? TALUS_OUT_OF_MEMORY : TALUS_BAD_INPUT;
}

static talus_status read_header(tl_bytes file, tl_photo_header *header) {
    return run(file, describe, header);
}

static talus_status decode(tl_bytes file, tl_pixels *pixels) {
    return run(file, read_part, pixels);
}

const tl_photo_format tl_jpeg_format = {"\xFF\xD8\xFF", read_header, decode};
