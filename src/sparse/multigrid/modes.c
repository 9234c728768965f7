/* The translations of the nodes, and their rotations if there are coordinates. */
#include "sparse/multigrid/steps.h"

#include <math.h>
#include <stdlib.h>

typedef struct frame {
    double centre[3], size;
} frame;

/* Rotations about a far origin would differ from translations in their last digits alone. */
static frame find_frame(const tl_multigrid_options *options, int64_t nodes) {
    frame found = {{0}};
    for (int axis = 0; axis < options->dimensions; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t node = 0; node < nodes; node++) {
            low = fmin(low, options->coordinates[node * options->dimensions + axis]);
            high = fmax(high, options->coordinates[node * options->dimensions + axis]);
        }
        found.centre[axis] = low / 2 + high / 2;
        found.size = fmax(found.size, high - low);
    }
    found.size = found.size > 0 ? found.size : 1;
    return found;
}

/* A node of a beam or shell has its angles after its displacements. */
static void fill_node(const tl_multigrid_options *options, const frame *around, int64_t node, int count,
                      double *modes) {
    int dimensions = options->dimensions;
    for (int axis = 0; axis < (dimensions ? dimensions : options->block); axis++)
        modes[axis * count + axis] = 1;
    for (int mode = dimensions; dimensions && mode < count; mode++) {
        int from = dimensions == 2 ? 0 : (mode + 1) % 3, to = (from + 1) % dimensions;
        const double *point = options->coordinates + node * dimensions;
        modes[from * count + mode] = -(point[to] - around->centre[to]) / around->size;
        modes[to * count + mode] = (point[from] - around->centre[from]) / around->size;
        if (options->block > dimensions)
            modes[mode * count + mode] = 1 / around->size;
    }
}

talus_buffer tl_multigrid_modes(tl_workspace *work, int64_t rows, const tl_multigrid_options *options, int *count) {
    *count = options->dimensions ? options->dimensions * (options->dimensions + 1) / 2 : options->block;
    talus_buffer modes = tl_take(work, options->type, rows * *count);
    if (options->block == 1) {
        TL_RUN(work, TL_FOR_TYPE(tl_multigrid_levels, modes.type), "fill_with_ones", rows, talus_whole(&modes));
        return modes;
    }
    void *host = calloc((size_t)modes.count, modes.type == TALUS_F64 ? sizeof(double) : sizeof(float));
    if (!host) {
        tl_work_note(work, tl_out_of_memory());
        return modes;
    }
    int64_t nodes = rows / options->block, size = (int64_t)options->block * *count;
    frame around = find_frame(options, nodes);
    for (int64_t node = 0; node < nodes; node++) {
        double own[TL_LARGEST_BLOCK * TL_LARGEST_BLOCK] = {0};
        fill_node(options, &around, node, *count, own);
        for (int64_t i = 0; i < size; i++)
            if (modes.type == TALUS_F64)
                ((double *)host)[node * size + i] = own[i];
            else
                ((float *)host)[node * size + i] = (float)own[i];
    }
    tl_write(work, &modes, host);
    free(host);
    return modes;
}
