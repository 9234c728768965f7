/* The surface of a design as binary STL, by marching cubes. A flat design is extruded by its thickness.
 *
 * The samples are the elements' centres, and a pair on either side of each face of the domain, which closes the
 * surface there and keeps its edges sharp. The cuts across a cube's face depend on that face alone, so the two cubes
 * that share it agree, and every edge has exactly two triangles. */
#include "core/os/file.h"
#include "topopt/output/part.h"

#include <math.h>
#include <string.h>

enum { EDGE_NAMES = 24, MOST_SIDES = 12, FACET_BYTES = 50, HEADER_BYTES = 80 };

/* In elements: how far that pair is from the face. And as a share of an edge: how near a vertex may be to its ends. */
static const double skin = 0.05, clearance = 0.05;

typedef struct vertex {
    float at[3];
} vertex;

typedef struct surface {
    const tl_part *part;
    double level;
    tl_text facets;
} surface;

/* Along an axis of n elements there are n + 4 samples. */
static double place_of(const tl_part *part, int axis, int sample) {
    int length = part->cells[axis];
    double place = sample < 2 ? (2 * sample - 1) * skin : sample - 1.5;
    if (sample > length + 1)
        place = length + (sample > length + 2 ? skin : -skin);
    return (place - part->start[axis]) * part->structure->sides[axis];
}

/* NaN outside the domain. */
static double height_at(const surface *mesh, const int *cube, int corner) {
    int at[3];
    for (int axis = 0; axis < 3; axis++) {
        int sample = cube[axis] + (corner >> axis & 1), length = mesh->part->cells[axis];
        if (sample == 0 || sample == length + 3)
            return NAN;
        at[axis] = sample < 2 ? 0 : sample > length + 1 ? length - 1 : sample - 2;
    }
    return mesh->part->density[tl_part_cell(mesh->part, at)] - mesh->level;
}

/* An edge is named by its lower corner and its axis. */
static int edge_between(int a, int b) {
    return 3 * (a & b) + ((a ^ b) >> 1);
}

static vertex vertex_on(const surface *mesh, const int *cube, const double *heights, int edge) {
    int corner = edge / 3, along = edge % 3;
    double share = heights[corner] / (heights[corner] - heights[corner | 1 << along]);
    share = isnan(share) ? 0.5 : fmin(fmax(share, clearance), 1 - clearance);
    vertex point;
    for (int axis = 0; axis < 3; axis++) {
        int sample = cube[axis] + (corner >> axis & 1);
        double place = place_of(mesh->part, axis, sample);
        if (axis == along)
            place += share * (place_of(mesh->part, axis, sample + 1) - place);
        point.at[axis] = (float)place;
    }
    return point;
}

static void add_facet(surface *mesh, vertex a, vertex b, vertex c) {
    double normal[3], length = 0;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        normal[i] =
            (double)(b.at[j] - a.at[j]) * (c.at[k] - a.at[k]) - (double)(b.at[k] - a.at[k]) * (c.at[j] - a.at[j]);
        length += normal[i] * normal[i];
    }
    vertex record[5] = {{{0}}, a, b, c}; /* the last is for the two bytes that end a facet */
    for (int i = 0; i < 3 && length > 0; i++)
        record[0].at[i] = (float)(normal[i] / sqrt(length));
    tl_text_append(&mesh->facets, (const char *)record, FACET_BYTES);
}

/* A diagonal of a larger polygon might lie in a face of the cube, so those are fanned from their middle. */
static void add_polygon(surface *mesh, const vertex *points, int count) {
    if (count <= 4) {
        for (int i = 2; i < count; i++)
            add_facet(mesh, points[0], points[i - 1], points[i]);
        return;
    }
    vertex middle = {{0}};
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0;
        for (int i = 0; i < count; i++)
            sum += points[i].at[axis];
        middle.at[axis] = (float)(sum / count);
    }
    for (int i = 0; i < count; i++)
        add_facet(mesh, middle, points[i], points[(i + 1) % count]);
}

/* Cuts off each run of empty corners around a face, so material that meets across a diagonal stays joined. */
static void cut_face(int face, unsigned inside, int *next) {
    int axis = face / 2, side = face % 2, base = side << axis;
    int first = 1 << (axis + 2 - side) % 3, second = 1 << (axis + 1 + side) % 3;
    int ring[4] = {base, base | first, base | first | second, base | second}; /* anticlockwise from outside */
    for (int i = 0; i < 4; i++) {
        int last = (i + 1) % 4;
        if (!(inside >> ring[i] & 1) || inside >> ring[last] & 1)
            continue;
        while (!(inside >> ring[(last + 1) % 4] & 1))
            last = (last + 1) % 4;
        next[edge_between(ring[last], ring[(last + 1) % 4])] = edge_between(ring[i], ring[(i + 1) % 4]);
    }
}

static void add_cube(surface *mesh, const int *cube, const double *heights) {
    unsigned inside = 0;
    for (int corner = 0; corner < 8; corner++)
        inside |= (unsigned)(heights[corner] >= 0) << corner;
    if (inside == 0 || inside == 0xFF)
        return;
    int next[EDGE_NAMES];
    memset(next, -1, sizeof next);
    for (int face = 0; face < 6; face++)
        cut_face(face, inside, next);
    for (int start = 0; start < EDGE_NAMES; start++) {
        vertex points[MOST_SIDES];
        int count = 0;
        for (int edge = start, after; (after = next[edge]) >= 0; edge = after) {
            points[count++] = vertex_on(mesh, cube, heights, edge);
            next[edge] = -1;
        }
        add_polygon(mesh, points, count);
    }
}

talus_status tl_part_write_stl(const tl_part *part, const char *path) {
    surface mesh = {part, tl_part_surface_level(part)};
    int cubes[3] = {part->cells[0] + 3, part->cells[1] + 3, part->cells[2] + 3};
    double heights[8] = {0};
    TL_EACH_UP_TO(cube, cubes) {
        for (int corner = 0; corner < 8; corner += 2) {
            heights[corner] = cube[0] ? heights[corner + 1] : NAN;
            heights[corner + 1] = height_at(&mesh, cube, corner + 1);
        }
        add_cube(&mesh, cube, heights);
    }
    static const char header[HEADER_BYTES] = "A design by talus";
    uint32_t count = (uint32_t)(mesh.facets.length / FACET_BYTES);
    tl_bytes parts[] = {{header, sizeof header}, {&count, sizeof count}, {mesh.facets.data, mesh.facets.length}};
    talus_status status = mesh.facets.failed ? tl_out_of_memory() : tl_file_write(path, parts, 3);
    tl_text_release(&mesh.facets);
    return status;
}
