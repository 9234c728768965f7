#include "core/dtype.h"
#include "core/numbers.h"
#include "train/report/parts.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 96, COLOURS = 3 };

/* A view as rows and columns of pixels, each of which covers a box of its elements. */
typedef struct plane {
    const tl_view *view;
    int64_t channels, height, width, channel_stride, row_stride, column_stride, start;
    int64_t box[2]; /* down and across */
} plane;

static plane plane_of(const tl_view *view) {
    const tl_shape *shape = &view->shape;
    int64_t channels = shape->dims[0], positions = tl_shape_count(shape) / channels;
    int64_t between_channels = view->is_channels_last ? 1 : positions, along = view->is_channels_last ? channels : 1;
    if (shape->rank < 3)
        return (plane){view,      1, channels,
                       positions, 0, between_channels,
                       along,     0, {tl_ceil_div(channels, LONGEST_SIDE), tl_ceil_div(positions, LONGEST_SIDE)}};
    int64_t height = shape->dims[shape->rank - 2], width = shape->dims[shape->rank - 1];
    int64_t box = tl_ceil_div(tl_max(height, width), LONGEST_SIDE), slices = positions / (height * width);
    return (plane){
        view,      channels, height, width, between_channels, width * along, along, slices / 2 * height * width * along,
        {box, box}};
}

static double element(const plane *at, int64_t channel, int64_t row, int64_t column) {
    return tl_element_get(at->view->values, at->view->dtype,
                          at->start + channel * at->channel_stride + row * at->row_stride + column * at->column_stride);
}

static double class_at(const plane *at, int64_t row, int64_t column) {
    int64_t best = 0;
    for (int64_t channel = 1; channel < at->channels; channel++)
        best = element(at, channel, row, column) > element(at, best, row, column) ? channel : best;
    return at->channels > 1 ? (double)best : round(element(at, 0, row, column));
}

static double pixel(const plane *at, int64_t channel, int64_t top, int64_t left) {
    if (at->view->shading == TL_AS_CLASSES)
        return class_at(at, top, left);
    int64_t bottom = tl_min(top + at->box[0], at->height), right = tl_min(left + at->box[1], at->width);
    double sum = 0;
    for (int64_t row = top; row < bottom; row++)
        for (int64_t column = left; column < right; column++)
            sum += element(at, channel, row, column);
    return sum / (double)((bottom - top) * (right - left));
}

/* Appends the pixels as bytes, in base 64. */
static void encode(const tl_view *view, const tl_array *pixels, tl_text *text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    tl_summary range = tl_summarise(pixels);
    if (view->shading == TL_AS_SIGNED) {
        range.most = fmax(fmax(-range.least, range.most), 1e-30);
        range.least = -range.most;
    } else if (view->shading == TL_AS_CLASSES || (view->dtype == TALUS_U8 && range.most > 1)) {
        range = (tl_summary){0, UINT8_MAX};
    }
    uint32_t bits = 0;
    int held = 0;
    for (int64_t i = 0, count = tl_shape_count(&pixels->shape); i < count; i++) {
        double level = UINT8_MAX * (((const double *)pixels->data)[i] - range.least) / (range.most - range.least);
        bits = bits << 8 | (uint32_t)fmin(fmax(round(level), 0), UINT8_MAX);
        for (held += 8; held >= 6; held -= 6)
            tl_text_append(text, &digits[bits >> (held - 6) & 63], 1);
    }
    tl_text_append(text, &digits[bits << (6 - held) & 63], held > 0);
}

json_t *tl_json_picture(const tl_view *view) {
    static const char *const shadings[] = {
        [TL_AS_SEEN] = "seen", [TL_AS_SIGNED] = "signed", [TL_AS_CLASSES] = "classes"};
    plane at = plane_of(view);
    int64_t height = tl_ceil_div(at.height, at.box[0]), width = tl_ceil_div(at.width, at.box[1]);
    int64_t channels = at.channels == COLOURS && view->shading != TL_AS_CLASSES ? COLOURS : 1;
    tl_array pixels;
    if (tl_array_create(TALUS_F64, &TL_SHAPE(height, width, channels), &pixels) != TALUS_OK)
        return NULL;
    double *next = pixels.data;
    for (int64_t top = 0; top < at.height; top += at.box[0])
        for (int64_t left = 0; left < at.width; left += at.box[1])
            for (int64_t channel = 0; channel < channels; channel++)
                *next++ = pixel(&at, view->is_bgr ? channels - 1 - channel : channel, top, left);
    tl_text text = {0};
    encode(view, &pixels, &text);
    json_t *picture = text.failed ? NULL
                                  : json_pack("{sI sI sI ss ss}", "width", (json_int_t)width, "height",
                                              (json_int_t)height, "channels", (json_int_t)channels, "shading",
                                              shadings[view->shading], "pixels", text.data);
    tl_text_release(&text);
    tl_array_release(&pixels);
    return picture;
}
