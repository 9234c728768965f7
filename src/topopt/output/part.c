#include "topopt/output/part.h"

#include "core/array.h"
#include "topopt/problem/material.h"

#include <math.h>
#include <talus/talus.h>

tl_part tl_part_of(const tl_structure *structure) {
    tl_part part = {structure};
    for (int axis = 0; axis < 3; axis++) {
        unsigned faces = structure->problem->mirror_faces >> 2 * axis & 3;
        part.cells[axis] = structure->grid.cells[axis] * (faces ? 2 : 1);
        part.nodes[axis] = axis < structure->grid.dimensions ? part.cells[axis] + 1 : 1;
        part.start[axis] = faces & 1 ? structure->grid.cells[axis] : 0;
    }
    return part;
}

int64_t tl_part_cell_count(const tl_part *part) {
    return (int64_t)part->cells[0] * part->cells[1] * part->cells[2];
}

int64_t tl_part_node_count(const tl_part *part) {
    return (int64_t)part->nodes[0] * part->nodes[1] * part->nodes[2];
}

/* `gap` is 1 for elements and 0 for nodes, which lie on the mirror. */
static int reflect(const tl_part *part, int axis, int at, int gap) {
    int length = part->structure->grid.cells[axis];
    at -= part->start[axis];
    return at < 0 ? -at - gap : at > length - gap ? 2 * length - at - gap : at;
}

int tl_part_cell(const tl_part *part, const int *at) {
    return TL_AT(part->structure->grid, reflect(part, 0, at[0], 1), reflect(part, 1, at[1], 1),
                 reflect(part, 2, at[2], 1));
}

static const double *component(const tl_part *part, int load_case, int axis) {
    const tl_grid *grid = &part->structure->grid;
    return part->displacements + (int64_t)(load_case * grid->dimensions + axis) * grid->stride;
}

void tl_part_displacement(const tl_part *part, int load_case, const int *at, double *vector) {
    int own[3] = {reflect(part, 0, at[0], 0), reflect(part, 1, at[1], 0), reflect(part, 2, at[2], 0)};
    vector[0] = vector[1] = vector[2] = 0;
    for (int axis = 0; axis < 3 && axis < part->structure->grid.dimensions; axis++)
        vector[axis] = (own[axis] + part->start[axis] == at[axis] ? 1 : -1) * part->structure->displacement_unit *
                       component(part, load_case, axis)[TL_INDEX(part->structure->grid, own)];
}

double tl_part_stress(const tl_part *part, int load_case, const int *at) {
    const tl_structure *structure = part->structure;
    int cell = tl_part_cell(part, at), dimensions = structure->grid.dimensions, corners = 1 << dimensions;
    if (structure->kinds[cell] == TL_CELL_VOID)
        return 0;
    double slopes[3][3] = {{0}}, stress[3][3] = {{0}}, squares = 0;
    for (int i = 0; i < dimensions; i++)
        for (int corner = 0; corner < corners; corner++)
            for (int j = 0; j < dimensions; j++)
                slopes[i][j] += (corner >> j & 1 ? 2 : -2) *
                                component(part, load_case, i)[cell + TL_CORNER(structure->grid, corner)];
    for (int i = 0; i < dimensions; i++)
        for (int j = 0; j < dimensions; j++)
            slopes[i][j] /= corners * structure->sides[j];
    tl_lame lame = tl_lame_constants(structure->problem);
    for (int i = 0; i < dimensions; i++)
        for (int j = 0; j < dimensions; j++)
            stress[i][j] = lame.shear * (slopes[i][j] + slopes[j][i]) +
                           (i == j) * lame.first * (slopes[0][0] + slopes[1][1] + slopes[2][2]);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3;
        double difference = stress[i][i] - stress[j][j];
        squares += difference * difference / 2 + 3 * stress[i][j] * stress[i][j];
    }
    double modulus = TL_VOID_MODULUS + (1 - TL_VOID_MODULUS) * pow(part->density[cell], structure->problem->penalty);
    return modulus * structure->problem->material.young_modulus * structure->displacement_unit * sqrt(squares);
}

double tl_part_surface_level(const tl_part *part) {
    double most = 0, least = 1;
    for (int i = 0; i < part->structure->grid.stride; i++) {
        most = part->density[i] > most ? part->density[i] : most;
        least = part->structure->kinds[i] > TL_CELL_VOID && part->density[i] < least ? part->density[i] : least;
    }
    return (part->is_preview ? least : most) / 2;
}

void tl_part_read(const tl_part *part, int field, int load_case, double *values) {
    const int *extents = field == TALUS_TOPOPT_DISPLACEMENT ? part->nodes : part->cells;
    TL_EACH_UP_TO(pixel, extents) {
        int at[3] = {pixel[0], extents[1] - 1 - pixel[1], pixel[2]};
        if (field != TALUS_TOPOPT_DISPLACEMENT) {
            *values++ = field == TALUS_TOPOPT_STRESS ? tl_part_stress(part, load_case, at)
                                                     : part->density[tl_part_cell(part, at)];
            continue;
        }
        double vector[3];
        tl_part_displacement(part, load_case, at, vector);
        for (int axis = 0; axis < part->structure->grid.dimensions; axis++)
            *values++ = vector[axis];
    }
}

talus_status tl_part_write_npy(const tl_part *part, const char *path) {
    tl_shape shape = part->structure->grid.dimensions == 3 ? TL_SHAPE(part->cells[2], part->cells[1], part->cells[0])
                                                           : TL_SHAPE(part->cells[1], part->cells[0]);
    tl_array array;
    TL_TRY(tl_array_create(TALUS_F64, &shape, &array));
    tl_part_read(part, TALUS_TOPOPT_DENSITY, 0, array.data);
    talus_status status = tl_array_write(path, &array);
    tl_array_release(&array);
    return status;
}
