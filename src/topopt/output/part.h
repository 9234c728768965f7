/* A design on the host, seen as the whole part: mirrored in its planes of symmetry, in the problem's units, with y
 * upwards. And the files that show it. A part borrows all that it points to. */
#pragma once

#include "topopt/problem/structure.h"

typedef struct tl_part {
    const tl_structure *structure;
    int cells[3], nodes[3];
    int start[3]; /* where the mesh begins */
    bool is_preview;
    const double *density;       /* a field */
    const double *displacements; /* a vector for each load case, in the solver's units; NULL where not needed */
} tl_part;

tl_part tl_part_of(const tl_structure *structure);
int64_t tl_part_cell_count(const tl_part *part);
int64_t tl_part_node_count(const tl_part *part);

/* The index in a field of the element that stands for the part's element `at`. */
int tl_part_cell(const tl_part *part, const int *at);
double tl_part_stress(const tl_part *part, int load_case, const int *at);
void tl_part_displacement(const tl_part *part, int load_case, const int *at, double *vector); /* three values */
/* The density that surfaces are drawn at: half of the greatest, or in a preview just above void. */
double tl_part_surface_level(const tl_part *part);

talus_status tl_part_write_png(const tl_part *part, const char *path);
talus_status tl_part_write_stl(const tl_part *part, const char *path);
talus_status tl_part_write_vtk(const tl_part *part, const char *path);
talus_status tl_part_write_npy(const tl_part *part, const char *path);

/* Fills `values` with a talus_topopt_field. */
void tl_part_read(const tl_part *part, int field, int load_case, double *values);
