#include "topopt/problem/structure.h"

#include "core/numbers.h"

#include <math.h>

typedef struct box {
    int low[3], high[3];
} box;

tl_grid tl_grid_make(int dimensions, const int *cells) {
    tl_grid grid = {.dimensions = dimensions};
    for (int axis = 0; axis < 3; axis++) {
        grid.cells[axis] = axis < dimensions ? cells[axis] : 1;
        grid.nodes[axis] = axis < dimensions ? cells[axis] + 1 : 1;
    }
    grid.row = grid.nodes[0];
    grid.plane = grid.row * grid.nodes[1];
    grid.count = grid.plane * grid.nodes[2];
    /* A tile of the product in three dimensions may overhang the grid by eight rows. */
    grid.margin = (int)tl_round_up(dimensions == 3 ? grid.plane + 9 * grid.row + 33 : grid.row + 1, 64);
    grid.stride = (int)tl_round_up(grid.count, 64) + 2 * grid.margin;
    return grid;
}

/* `offset` is 0 for a node, and a half for an element's centre. */
static bool is_within(const tl_structure *structure, const tl_place *place, const int *at, double offset) {
    double squared = 0;
    for (int axis = 0; axis < place->centre.count; axis++) {
        double distance = (at[axis] + offset) * structure->sides[axis] - place->centre.values[axis];
        squared += axis == place->axis ? 0 : distance * distance;
    }
    return squared <= place->radius * place->radius * (1 + 1e-9);
}

/* The ends of a box go to the nearest nodes. */
static box nodes_of(const tl_structure *structure, const tl_place *place) {
    box nodes = {.high = {1, 1, 1}};
    for (int axis = 0; axis < structure->grid.dimensions; axis++) {
        nodes.low[axis] = (int)lround(place->low[axis] / structure->sides[axis]);
        nodes.high[axis] = (int)lround(place->high[axis] / structure->sides[axis]) + 1;
    }
    return nodes;
}

/* A place that is flat on an axis takes one layer of elements. */
static box cells_of(const tl_structure *structure, const tl_place *place) {
    box cells = nodes_of(structure, place);
    for (int axis = 0; axis < structure->grid.dimensions; axis++) {
        if (--cells.high[axis] > cells.low[axis])
            continue;
        double middle = (place->low[axis] + place->high[axis]) / 2 / structure->sides[axis];
        cells.low[axis] = (int)tl_min((int64_t)middle, structure->grid.cells[axis] - 1);
        cells.high[axis] = cells.low[axis] + 1;
    }
    return cells;
}

static talus_status mark_regions(tl_structure *structure) {
    const tl_topopt_problem *problem = structure->problem;
    const tl_grid grid = structure->grid;
    TL_EACH_UP_TO(at, grid.cells) {
        int64_t pixel = ((int64_t)at[2] * grid.cells[1] + grid.cells[1] - 1 - at[1]) * grid.cells[0] + at[0];
        structure->kinds[TL_INDEX(grid, at)] = problem->domain ? TL_CELL_VOID + problem->domain[pixel] : TL_CELL_DESIGN;
    }
    const tl_design_region *regions = problem->regions.items;
    for (int i = 0; i < problem->regions.count; i++) {
        box cells = cells_of(structure, &regions[i].place);
        bool is_empty = true;
        TL_EACH_IN_BOX(at, cells.low, cells.high) {
            if (!is_within(structure, &regions[i].place, at, 0.5))
                continue;
            structure->kinds[TL_INDEX(grid, at)] = (unsigned char)(TL_CELL_VOID + regions[i].kind);
            is_empty = false;
        }
        if (is_empty)
            return tl_fail(TALUS_BAD_INPUT, "item %d of \"regions\" holds no element; enlarge it or refine the mesh",
                           i + 1);
    }
    return TALUS_OK;
}

static talus_status count_cells(tl_structure *structure) {
    int64_t design = 0, solid = 0;
    for (int i = 0; i < structure->grid.stride; i++) {
        design += structure->kinds[i] == TL_CELL_DESIGN;
        solid += structure->kinds[i] == TL_CELL_SOLID;
    }
    structure->design_cells = design;
    structure->solid_cells = solid;
    if (!design)
        return tl_fail(TALUS_BAD_INPUT, "every element is solid or void; leave some space to design");
    double share = (double)solid / (double)(solid + design);
    if (share >= structure->problem->volume)
        return tl_fail(TALUS_BAD_INPUT, "the solid regions alone fill %.3g of the domain; raise \"volume\" above that",
                       share);
    return TALUS_OK;
}

static bool touches_material(const tl_structure *structure, int node) {
    for (int corner = 0; corner < 1 << structure->grid.dimensions; corner++)
        if (structure->kinds[node - TL_CORNER(structure->grid, corner)] > TL_CELL_VOID)
            return true;
    return false;
}

static bool acts_on(const tl_structure *structure, const tl_place *place, const int *at) {
    return is_within(structure, place, at, 0) && touches_material(structure, TL_INDEX(structure->grid, at));
}

static bool hold(tl_structure *structure, const tl_place *place, unsigned axes) {
    box nodes = nodes_of(structure, place);
    bool holds_any = false;
    TL_EACH_IN_BOX(at, nodes.low, nodes.high) {
        if (!acts_on(structure, place, at))
            continue;
        structure->flags[TL_INDEX(structure->grid, at)] |= (unsigned char)axes;
        holds_any = true;
    }
    return holds_any;
}

static talus_status mark_supports(tl_structure *structure) {
    const tl_topopt_problem *problem = structure->problem;
    const tl_support *supports = problem->supports.items;
    for (int i = 0; i < problem->supports.count; i++)
        if (!hold(structure, &supports[i].place, supports[i].axes))
            return tl_fail(TALUS_BAD_INPUT, "item %d of \"supports\" touches no material; move or enlarge it", i + 1);
    for (int face = 0; face < 6; face++) {
        tl_place plane = {.high = {problem->lengths[0], problem->lengths[1], problem->lengths[2]}};
        plane.low[face / 2] = plane.high[face / 2] = face % 2 * problem->lengths[face / 2];
        if (problem->mirror_faces >> face & 1)
            hold(structure, &plane, 1U << face / 2);
    }
    return TALUS_OK;
}

/* A node's part of an even load, in elements: a half at each end of the box. */
static double share_of(const tl_place *place, const box *nodes, const int *at, const tl_grid *grid) {
    double share = 1;
    for (int axis = 0; axis < 3; axis++) {
        bool is_end = place->radius ? at[axis] == 0 || at[axis] == grid->nodes[axis] - 1
                                    : at[axis] == nodes->low[axis] || at[axis] == nodes->high[axis] - 1;
        share *= is_end && nodes->high[axis] - nodes->low[axis] > 1 ? 0.5 : 1;
    }
    return share;
}

/* A pressure acts on the area that was stated, less any part of it that is void. */
static void find_total(const tl_structure *structure, const box *nodes, double shares, tl_forces *forces) {
    const tl_load *load = forces->load;
    for (int axis = 0; axis < load->force.count; axis++)
        forces->direction[axis] = load->force.values[axis];
    if (load->force.count)
        return;
    int face = __builtin_ctz(load->place.faces);
    double area = shares;
    for (int axis = 0; axis < 3; axis++) {
        if (axis == face / 2)
            continue;
        double spanned = fmax(1, nodes->high[axis] - nodes->low[axis] - 1);
        bool is_meshed = axis >= structure->grid.dimensions || load->place.radius;
        area *= is_meshed ? structure->sides[axis] : (load->place.high[axis] - load->place.low[axis]) / spanned;
    }
    forces->direction[face / 2] = (face % 2 ? -1 : 1) * load->pressure * area;
}

static talus_status spread(tl_structure *structure, tl_forces *forces) {
    const tl_place *place = &forces->load->place;
    const tl_grid grid = structure->grid;
    box nodes = nodes_of(structure, place);
    double shares = 0;
    size_t count = 0;
    TL_EACH_IN_BOX(at, nodes.low, nodes.high) {
        bool acts = acts_on(structure, place, at);
        shares += acts ? share_of(place, &nodes, at, &grid) : 0;
        count += acts;
    }
    if (!count)
        return tl_fail(TALUS_BAD_INPUT, "it touches no material; move or enlarge it");
    find_total(structure, &nodes, shares, forces);
    forces->entries = tl_arena_alloc(&structure->arena, 3 * count, sizeof *forces->entries);
    forces->values = tl_arena_alloc(&structure->arena, 3 * count, sizeof *forces->values);
    if (!forces->entries || !forces->values)
        return tl_out_of_memory();
    TL_EACH_IN_BOX(at, nodes.low, nodes.high) {
        int node = TL_INDEX(grid, at);
        for (int axis = 0; axis < grid.dimensions; axis++) {
            if (!forces->direction[axis] || structure->flags[node] >> axis & 1 || !acts_on(structure, place, at))
                continue;
            structure->flags[node] |= TL_NODE_LOADED;
            forces->entries[forces->count] = axis * grid.stride + node;
            forces->values[forces->count++] = forces->direction[axis] * share_of(place, &nodes, at, &grid) / shares;
        }
    }
    return TALUS_OK;
}

static talus_status spread_case(tl_structure *structure, int index, const tl_list *loads) {
    double total = 0;
    for (int i = 0; i < loads->count; i++) {
        tl_forces *forces = &structure->forces[structure->force_count++];
        *forces = (tl_forces){.load_case = index, .load = (const tl_load *)loads->items + i};
        talus_status status = spread(structure, forces);
        if (status != TALUS_OK)
            return tl_fail_at(status, "item %d of \"loads\"", i + 1);
        for (int j = 0; j < forces->count; j++)
            total += fabs(forces->values[j]);
    }
    structure->force_unit = fmax(structure->force_unit, total);
    if (total > 0)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "the loads are zero, or act only where a support takes them; move or raise them");
}

static talus_status mark_loads(tl_structure *structure) {
    const tl_topopt_problem *problem = structure->problem;
    const tl_load_case *cases = problem->load_cases.items;
    size_t count = 1;
    for (int i = 0; i < problem->load_cases.count; i++)
        count += (size_t)cases[i].loads.count;
    structure->forces = tl_arena_alloc(&structure->arena, count, sizeof *structure->forces);
    if (!structure->forces)
        return tl_out_of_memory();
    for (int i = 0; i < problem->load_cases.count; i++) {
        talus_status status = spread_case(structure, i, &cases[i].loads);
        if (status != TALUS_OK)
            return problem->loads.count ? status : tl_fail_at(status, "item %d of \"load_cases\"", i + 1);
    }
    for (int i = 0; i < structure->force_count; i++)
        for (int j = 0; j < structure->forces[i].count; j++)
            structure->forces[i].values[j] /= structure->force_unit;
    double length = structure->sides[problem->dimensions == 3 ? 0 : 2];
    structure->displacement_unit = structure->force_unit / (problem->material.young_modulus * length);
    return TALUS_OK;
}

static talus_status build(tl_structure *structure) {
    structure->kinds = tl_arena_alloc(&structure->arena, (size_t)structure->grid.stride, 1);
    structure->flags = tl_arena_alloc(&structure->arena, (size_t)structure->grid.stride, 1);
    if (!structure->kinds || !structure->flags)
        return tl_out_of_memory();
    TL_TRY(mark_regions(structure));
    TL_TRY(count_cells(structure));
    TL_TRY(mark_supports(structure));
    return mark_loads(structure);
}

talus_status tl_structure_build(const tl_topopt_problem *problem, tl_structure *structure) {
    *structure = (tl_structure){.problem = problem, .grid = tl_grid_make(problem->dimensions, problem->elements)};
    for (int axis = 0; axis < 3; axis++)
        structure->sides[axis] = problem->lengths[axis] / problem->elements[axis];
    talus_status status = build(structure);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", problem->source);
}

void tl_structure_release(tl_structure *structure) {
    tl_arena_release(&structure->arena);
}
