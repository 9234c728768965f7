/* A picture of a part in the making: a parallel projection, and the pixels, which the picture owns. */
#pragma once

#include "core/array.h"
#include "topopt/output/part.h"

typedef struct tl_picture {
    const tl_part *part;
    /* The pixel's column, its row and the distance from the eye, for a place in the part's elements, with a 1 after. */
    double view[3][4];
    int width, height;
    tl_array pixels; /* u8 [1 or 3, height, width] */
} tl_picture;

/* Mixes `share` of a colour into a pixel, if that is in the picture. A grey picture takes the first channel. */
void tl_picture_paint(const tl_picture *picture, int column, int row, const double *colour, double share);
void tl_picture_project(const tl_picture *picture, const double *place, double *pixel);

/* solid.c: the shaded surface of a part in three dimensions. */
void tl_picture_draw_solid(tl_picture *picture);
/* marks.c: supports as blue bars, and loads as red arrows. */
void tl_picture_draw_marks(const tl_picture *picture);
