/* Whether the supports hold the structure. A piece is a set of elements joined by their faces. It is held if no
 * combination of its rigid motions leaves all of its supports at rest. */
#include "topopt/problem/structure.h"

#include <stdlib.h>
#include <string.h>

enum { MOTIONS = 6 };

typedef struct piece {
    int first[3]; /* an element of it, from which places are measured */
    int64_t cells;
    bool is_loaded;
    double overlaps[MOTIONS][MOTIONS]; /* the Gram matrix of the motions, over what is held */
} piece;

typedef struct search {
    const tl_structure *structure;
    unsigned char *unseen; /* a copy of the kinds, cleared as they are visited */
    tl_text seeds;         /* a stack of ints */
} search;

static void add_node(const tl_grid *grid, int node, unsigned flags, piece *found) {
    found->is_loaded |= (flags & TL_NODE_LOADED) != 0;
    node -= grid->margin;
    int at[3] = {node % grid->row, node % grid->plane / grid->row, node / grid->plane};
    for (int axis = 0; axis < 3; axis++) {
        if (!(flags >> axis & 1))
            continue;
        int next = (axis + 1) % 3, last = (axis + 2) % 3;
        double moves[MOTIONS] = {0};
        moves[axis] = 1;
        moves[3 + next] = at[last] - found->first[last];
        moves[3 + last] = found->first[next] - at[next];
        for (int i = 0; i < MOTIONS; i++)
            for (int j = 0; j < MOTIONS; j++)
                found->overlaps[i][j] += moves[i] * moves[j];
    }
}

/* Takes the run of elements along x that holds `cell`, and seeds the runs beside it. */
static void take_run(search *walk, int cell, piece *found) {
    const tl_grid *grid = &walk->structure->grid;
    int begin = cell, end = cell;
    while (walk->unseen[begin - 1] > TL_CELL_VOID)
        begin--;
    while (walk->unseen[end] > TL_CELL_VOID)
        end++;
    memset(walk->unseen + begin, TL_CELL_NONE, (size_t)(end - begin));
    found->cells += end - begin;
    const int beside[] = {-grid->row, grid->row, -grid->plane, grid->plane};
    for (int side = 0; side < 2 * (grid->dimensions - 1); side++) {
        const unsigned char *flags = walk->structure->flags;
        int corner = TL_CORNER(*grid, 2 * side);
        for (int node = begin + corner; node <= end + corner; node++)
            if (flags[node])
                add_node(grid, node, flags[node], found);
        for (int first = begin + beside[side], next = first; next < end + beside[side]; next++)
            if (walk->unseen[next] > TL_CELL_VOID && (next == first || walk->unseen[next - 1] <= TL_CELL_VOID))
                tl_text_append(&walk->seeds, (const char *)&next, sizeof next);
    }
}

static void take_piece(search *walk, int cell, piece *found) {
    take_run(walk, cell, found);
    while (walk->seeds.length && !walk->seeds.failed) {
        walk->seeds.length -= sizeof cell;
        memcpy(&cell, walk->seeds.data + walk->seeds.length, sizeof cell);
        if (walk->unseen[cell] > TL_CELL_VOID)
            take_run(walk, cell, found);
    }
}

/* Elimination finds each motion that the supports cannot tell from a combination of those before it. */
static void list_free_motions(int dimensions, piece *found, tl_text *list) {
    double sizes[MOTIONS];
    for (int i = 0; i < MOTIONS; i++)
        sizes[i] = found->overlaps[i][i];
    for (int i = 0; i < MOTIONS; i++) {
        if (dimensions == 2 && i >= 2 && i < 5)
            continue;
        if (found->overlaps[i][i] <= 1e-11 * sizes[i]) {
            tl_text_printf(list, "%s%s %s", list->length ? ", " : "", i < 3 ? "slide along" : "turn about",
                           tl_axis_names[i % 3]);
            continue;
        }
        for (int row = i + 1; row < MOTIONS; row++)
            for (int column = i + 1; column < MOTIONS; column++)
                found->overlaps[row][column] -=
                    found->overlaps[row][i] * found->overlaps[i][column] / found->overlaps[i][i];
    }
}

static talus_status check_piece(const tl_structure *structure, piece *found) {
    tl_text motions = {0}, name = {0};
    list_free_motions(structure->grid.dimensions, found, &motions);
    bool is_whole = found->cells == structure->design_cells + structure->solid_cells;
    tl_text_printf(&name, is_whole ? "it" : "the piece at [");
    for (int axis = 0; axis < structure->grid.dimensions && !is_whole; axis++)
        tl_text_printf(&name, "%g%s", (found->first[axis] + 0.5) * structure->sides[axis],
                       axis + 1 < structure->grid.dimensions ? ", " : "], which void cuts off from the rest,");
    talus_status status = TALUS_OK;
    if (motions.length)
        status = tl_fail(TALUS_BAD_INPUT,
                         "%s: the structure does not have enough supports: %s is free to %s; add \"supports\" that "
                         "stop that",
                         structure->problem->source, tl_text_string(&name), tl_text_string(&motions));
    tl_text_release(&motions);
    tl_text_release(&name);
    return status;
}

static talus_status check_pieces(search *walk) {
    const tl_grid grid = walk->structure->grid;
    TL_EACH_UP_TO(at, grid.cells) {
        if (walk->unseen[TL_INDEX(grid, at)] <= TL_CELL_VOID)
            continue;
        piece found = {.first = {at[0], at[1], at[2]}};
        take_piece(walk, TL_INDEX(grid, at), &found);
        if (walk->seeds.failed)
            return tl_out_of_memory();
        if (found.is_loaded)
            TL_TRY(check_piece(walk->structure, &found));
    }
    return TALUS_OK;
}

talus_status tl_structure_check_supports(const tl_structure *structure) {
    search walk = {structure, malloc((size_t)structure->grid.stride)};
    if (!walk.unseen)
        return tl_out_of_memory();
    memcpy(walk.unseen, structure->kinds, (size_t)structure->grid.stride);
    talus_status status = check_pieces(&walk);
    free(walk.unseen);
    tl_text_release(&walk.seeds);
    return status;
}
