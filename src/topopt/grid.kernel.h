/* How fields lie in memory, for the host and the kernels alike.
 *
 * Node (i, j, k) is at `margin + i + j * row + k * plane`, and an element has the index of its lowest corner. So a
 * neighbour is always a constant offset away. Places that are no element's hold a stiffness of zero, and the margins
 * hold zeros, so that no kernel has to treat the boundary apart. A vector has one such field for each axis, `stride`
 * apart. Two dimensions have one plane of nodes. */
#ifndef TALUS_TOPOPT_GRID_H
#define TALUS_TOPOPT_GRID_H

typedef struct tl_grid {
    int dimensions;
    int cells[3], nodes[3];
    int row, plane, count; /* of nodes */
    int margin, stride;
} tl_grid;

typedef enum tl_cell_kind { TL_CELL_NONE, TL_CELL_VOID, TL_CELL_DESIGN, TL_CELL_SOLID } tl_cell_kind;

/* What keeps the stiffness matrix definite where there is no material. */
#define TL_VOID_MODULUS 1e-9F

#define TL_AT(grid, i, j, k) ((grid).margin + (i) + (j) * (grid).row + (k) * (grid).plane)
/* The offset of an element's corner, whose bits are its sides along x, y and z. */
#define TL_CORNER(grid, corner) (((corner)&1) + ((corner) >> 1 & 1) * (grid).row + ((corner) >> 2) * (grid).plane)

#endif
