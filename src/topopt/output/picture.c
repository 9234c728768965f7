#include "topopt/output/picture.h"

#include "core/arrays/png.h"

#include <math.h>
#include <string.h>

enum { WANTED_SIZE = 900, MARGIN = 48 };

void tl_picture_paint(const tl_picture *picture, int column, int row, const double *colour, double share) {
    if (column < 0 || column >= picture->width || row < 0 || row >= picture->height)
        return;
    for (int64_t channel = 0; channel < picture->pixels.shape.dims[0]; channel++) {
        unsigned char *pixel =
            (unsigned char *)picture->pixels.data + (channel * picture->height + row) * picture->width;
        pixel[column] = (unsigned char)(0.5 + (1 - share) * pixel[column] + share * 255 * fmin(colour[channel], 1));
    }
}

void tl_picture_project(const tl_picture *picture, const double *place, double *pixel) {
    for (int i = 0; i < 3; i++) {
        const double *row = picture->view[i];
        pixel[i] = row[0] * place[0] + row[1] * place[1] + row[2] * place[2] + row[3];
    }
}

/* A flat part is seen from the front, with whole pixels for an element; a solid one from the right and above. */
static void frame(tl_picture *picture, int margin) {
    const tl_part *part = picture->part;
    const double *sides = part->structure->sides;
    bool is_solid = part->structure->grid.dimensions == 3;
    double turn = is_solid ? 0.5 : 0, tilt = is_solid ? 0.4 : 0, low[3] = {0}, extents[3] = {0};
    double axes[3][3] = {{cos(turn), 0, -sin(turn)},
                         {sin(tilt) * sin(turn), -cos(tilt), sin(tilt) * cos(turn)},
                         {-cos(tilt) * sin(turn), -sin(tilt), -cos(tilt) * cos(turn)}};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < part->structure->grid.dimensions; axis++) {
            picture->view[i][axis] = axes[i][axis] * sides[axis] / fmin(sides[0], sides[1]);
            low[i] += fmin(0, picture->view[i][axis] * part->cells[axis]);
            extents[i] += fabs(picture->view[i][axis] * part->cells[axis]);
        }
    double scale = WANTED_SIZE / fmax(extents[0], extents[1]);
    scale = is_solid ? scale : fmax(1, floor(scale));
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 3; axis++)
            picture->view[i][axis] *= scale;
        picture->view[i][3] = (i < 2 ? margin : 0) - scale * low[i];
    }
    picture->width = (int)lround(scale * extents[0]) + 2 * margin;
    picture->height = (int)lround(scale * extents[1]) + 2 * margin;
}

static void draw_flat(const tl_picture *picture, int margin) {
    const tl_part *part = picture->part;
    int width = picture->width - 2 * margin, height = picture->height - 2 * margin;
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++) {
            int at[3] = {(int)((column + 0.5) / width * part->cells[0]),
                         (int)((height - row - 0.5) / height * part->cells[1])};
            double density = part->density[tl_part_cell(part, at)];
            tl_picture_paint(picture, margin + column, margin + row, (double[3]){0}, density);
        }
}

talus_status tl_part_write_png(const tl_part *part, const char *path) {
    tl_picture picture = {part};
    bool is_solid = part->structure->grid.dimensions == 3;
    int margin = part->is_preview ? MARGIN : is_solid ? MARGIN / 4 : 0;
    frame(&picture, margin);
    TL_TRY(tl_array_create(TALUS_U8, &TL_SHAPE(margin ? 3 : 1, picture.height, picture.width), &picture.pixels));
    memset(picture.pixels.data, 255, tl_array_bytes(&picture.pixels));
    if (is_solid)
        tl_picture_draw_solid(&picture);
    else
        draw_flat(&picture, margin);
    if (part->is_preview)
        tl_picture_draw_marks(&picture);
    talus_status status = tl_png_write(path, &picture.pixels);
    tl_array_release(&picture.pixels);
    return status;
}
