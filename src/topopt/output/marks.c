#include "topopt/output/picture.h"

#include <math.h>

enum { ARROW_LENGTH = 40, ARROW_SPACING = 24, BAR_REACH = 5 };

static const double blue[3] = {0.1, 0.35, 0.9}, red[3] = {0.9, 0.1, 0.1};

static void draw_line(const tl_picture *picture, const double *from, double across, double down, const double *colour) {
    int steps = (int)fmax(1, hypot(across, down));
    for (int step = 0; step <= steps; step++)
        for (int corner = 0; corner < 4; corner++)
            tl_picture_paint(picture, (int)lround(from[0] + across * step / steps) - (corner & 1),
                             (int)lround(from[1] + down * step / steps) - (corner >> 1), colour, 1);
}

static void find_node(const tl_picture *picture, int node, double *pixel) {
    const tl_grid *grid = &picture->part->structure->grid;
    const int *start = picture->part->start;
    node -= grid->margin;
    int at[3] = {node % grid->row, node % grid->plane / grid->row, node / grid->plane};
    tl_picture_project(picture, (double[]){start[0] + at[0], start[1] + at[1], start[2] + at[2]}, pixel);
}

/* The way that a vector points in the picture, as a unit vector. */
static void find_heading(const tl_picture *picture, const double *vector, double *heading) {
    for (int i = 0; i < 2; i++) {
        heading[i] = 0;
        for (int axis = 0; axis < 3; axis++)
            heading[i] += picture->view[i][axis] * vector[axis] / picture->part->structure->sides[axis];
    }
    double length = hypot(heading[0], heading[1]);
    for (int i = 0; i < 2 && length > 0; i++)
        heading[i] /= length;
}

/* A short bar along each axis that is held. */
static void draw_support(const tl_picture *picture, int node, unsigned axes) {
    double pixel[3], heading[2];
    find_node(picture, node, pixel);
    for (int axis = 0; axis < 3; axis++) {
        if (!(axes >> axis & 1))
            continue;
        find_heading(picture, (double[]){axis == 0, axis == 1, axis == 2}, heading);
        draw_line(picture, (double[]){pixel[0] - BAR_REACH * heading[0], pixel[1] - BAR_REACH * heading[1]},
                  2 * BAR_REACH * heading[0], 2 * BAR_REACH * heading[1], blue);
    }
}

/* A dot at each node, and an arrow at the first and at those on a lattice wide enough to tell them apart. */
static void draw_load(const tl_picture *picture, const tl_forces *forces) {
    const tl_grid *grid = &picture->part->structure->grid;
    double heading[2], pixel[3];
    find_heading(picture, forces->direction, heading);
    int period = (int)ceil(ARROW_SPACING * (grid->dimensions - 1) / fabs(picture->view[0][0]));
    for (int i = 0; i < forces->count; i++) {
        int node = forces->entries[i] % grid->stride, a = node - grid->margin;
        int b = forces->entries[0] % grid->stride - grid->margin;
        find_node(picture, node, pixel);
        draw_line(picture, pixel, 0, 0, red);
        if ((a % grid->row - b % grid->row) % period || (a / grid->plane - b / grid->plane) % period ||
            (a % grid->plane / grid->row - b % grid->plane / grid->row) % period)
            continue;
        draw_line(picture, pixel, -ARROW_LENGTH * heading[0], -ARROW_LENGTH * heading[1], red);
        for (int side = -5; side <= 5; side++)
            draw_line(picture, pixel, -12 * heading[0] + side * heading[1], -12 * heading[1] - side * heading[0], red);
    }
}

void tl_picture_draw_marks(const tl_picture *picture) {
    const tl_structure *structure = picture->part->structure;
    for (int node = 0; node < structure->grid.stride; node++)
        if (structure->flags[node] & TL_NODE_HELD)
            draw_support(picture, node, structure->flags[node]);
    for (int i = 0; i < structure->force_count; i++)
        draw_load(picture, &structure->forces[i]);
}
