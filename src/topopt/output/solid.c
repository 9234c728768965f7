/* Follows a ray from each pixel to where the interpolated density reaches the surface's level. */
#include "core/os/team.h"
#include "topopt/output/picture.h"

#include <math.h>

typedef struct scene {
    const tl_picture *picture;
    double level;
    double steps[3][3]; /* in elements, for one pixel across, down and away */
    double depth;
} scene;

static int nearest_cell(const tl_part *part, const double *place) {
    int at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = place[axis] < 0 ? 0 : place[axis] >= part->cells[axis] ? part->cells[axis] - 1 : (int)place[axis];
    return tl_part_cell(part, at);
}

static double density_at(const tl_part *part, const double *place) {
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double centre[3], weight = 1;
        for (int axis = 0; axis < 3; axis++) {
            centre[axis] = floor(place[axis] - 0.5) + 0.5 + (corner >> axis & 1);
            weight *= 1 - fabs(place[axis] - centre[axis]);
        }
        sum += weight * part->density[nearest_cell(part, centre)];
    }
    return sum;
}

static bool is_inside(const scene *view, const double *start, double distance, double *place) {
    const tl_part *part = view->picture->part;
    for (int axis = 0; axis < 3; axis++)
        place[axis] = start[axis] + distance * view->steps[2][axis];
    return part->density[nearest_cell(part, place)] > view->level / 8 && density_at(part, place) >= view->level;
}

static void find_normal(const tl_part *part, const double *place, double *normal) {
    for (int axis = 0; axis < 3; axis++) {
        double beside[3] = {place[0], place[1], place[2]};
        beside[axis] -= 0.7;
        normal[axis] = density_at(part, beside);
        beside[axis] += 1.4;
        normal[axis] = (normal[axis] - density_at(part, beside)) / part->structure->sides[axis];
    }
}

/* Gives the distance to the surface, or NaN. */
static double follow(const scene *view, const double *start, double *place, double *normal) {
    const tl_part *part = view->picture->part;
    double near = -INFINITY, far = INFINITY, step = INFINITY;
    int face = 0;
    for (int axis = 0; axis < 3; axis++) { /* the ray runs towards the start of every axis */
        double rate = view->steps[2][axis], entry = (part->cells[axis] - start[axis]) / rate;
        face = entry > near ? axis : face;
        near = fmax(near, entry);
        far = fmin(far, -start[axis] / rate);
        step = fmin(step, -0.4 / rate);
    }
    normal[face] = 1;
    for (int i = 0; near < far && near + (i - 1) * step < far; i++) {
        double distance = fmin(near + i * step, far);
        if (!is_inside(view, start, distance, place))
            continue;
        for (int halving = 1; i > 0 && halving < 6; halving++)
            distance -= is_inside(view, start, distance - step / (1 << halving), place) ? step / (1 << halving) : 0;
        if (i > 0)
            find_normal(part, place, normal);
        return distance;
    }
    return NAN;
}

static void draw_pixel(const scene *view, int column, int row) {
    static const double steel[3] = {0.72, 0.8, 0.9}, light[3] = {0.22, 0.78, 0.58};
    const tl_picture *picture = view->picture;
    double start[3], place[3] = {0}, normal[3] = {0}, lit = 0, length = 1e-300;
    for (int axis = 0; axis < 3; axis++)
        start[axis] = (column + 0.5 - picture->view[0][3]) * view->steps[0][axis] +
                      (row + 0.5 - picture->view[1][3]) * view->steps[1][axis] -
                      picture->view[2][3] * view->steps[2][axis];
    double distance = follow(view, start, place, normal);
    if (isnan(distance))
        return;
    for (int axis = 0; axis < 3; axis++) {
        lit += normal[axis] * light[axis];
        length += normal[axis] * normal[axis];
    }
    double shade = (0.55 + 0.55 * lit / sqrt(length)) * (1.1 - 0.45 * distance / view->depth);
    if (picture->part->is_preview &&
        picture->part->structure->kinds[nearest_cell(picture->part, place)] == TL_CELL_SOLID)
        shade *= 0.4;
    shade = fmax(shade, 0);
    tl_picture_paint(picture, column, row, (double[]){shade * steel[0], shade * steel[1], shade * steel[2]}, 1);
}

static void draw_rows(tl_range rows, void *context) {
    const scene *view = context;
    for (int row = (int)rows.begin; row < rows.end; row++)
        for (int column = 0; column < view->picture->width; column++)
            draw_pixel(view, column, row);
}

void tl_picture_draw_solid(tl_picture *picture) {
    scene view = {picture, tl_part_surface_level(picture->part)};
    for (int axis = 0; axis < 3; axis++) { /* the view's columns are orthogonal */
        double squared = 0;
        for (int i = 0; i < 3; i++)
            squared += picture->view[i][axis] * picture->view[i][axis];
        for (int i = 0; i < 3; i++)
            view.steps[i][axis] = picture->view[i][axis] / squared;
        view.depth += fabs(picture->view[2][axis]) * picture->part->cells[axis];
    }
    tl_share_out(picture->height, 100 * (int64_t)picture->width, draw_rows, &view);
}
