#include "ops/cuda/walk.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cuda/candidates.h"
#include "ops/splice.h"

#include <inttypes.h>

enum { MOST_TURNS = 4, LOADS_IN_FLIGHT = 8, LONGEST_CHOSEN_ROW = 1 << 14 };

bool tl_walk_suits(const tl_node *node, int64_t columns) {
    const tl_value *sums = tl_node_sums(node);
    return !sums || sums->shape.dims[1] == columns;
}

int tl_walk_always(const tl_site *site) {
    (void)site;
    return 1;
}

int tl_walk_longest_run(const tl_node *node, int64_t adjacent) {
    return (int)tl_min(tl_widest_run(adjacent, node->inputs[0].value->dtype), 8);
}

/* The longest that lets some load be by column, or 0. */
static int64_t natural_row(const tl_node *node) {
    const tl_value *sums = tl_node_sums(node);
    int64_t row = 0;
    for (int i = node->op_input_count; i < node->input_count; i++) {
        int64_t period = tl_access_period(&node->inputs[i].access);
        if (period % 8 == 0 && period <= LONGEST_CHOSEN_ROW && period < node->count && node->count % period == 0)
            row = tl_max(row, period);
    }
    return sums ? sums->shape.dims[1] : row;
}

/* Threads should start loads enough to keep the memory busy, but only once there are groups enough to fill the card. */
static int turn_count(const tl_site *site, const tl_walk_kernel *kernel, int64_t groups) {
    const tl_node *node = site->node;
    int loads = kernel->loads, turns = 1;
    for (int i = node->op_input_count; i < node->input_count; i++)
        loads += node->inputs[i].value->count == node->count && !node->inputs[i].value->is_bits
                     ? 1 + (tl_dtype_size(node->inputs[i].value->dtype) > 2)
                     : 0;
    while (turns < MOST_TURNS && 2 * turns * loads <= LOADS_IN_FLIGHT &&
           groups > 2 * (int64_t)turns * site->device->processors)
        turns *= 2;
    return turns;
}

talus_status tl_prepare_walk(const tl_site *site, const tl_walk_kernel *kernel, tl_task *task) {
    const tl_node *node = site->node;
    const tl_value *sums = tl_node_sums(node);
    int64_t columns = kernel->columns ? kernel->columns : natural_row(node), whole = columns ? columns : node->count;
    int64_t run = tl_min(whole & -whole, tl_min(kernel->longest_run, site->real == TALUS_F64 ? 2 : 8));
    columns = columns ? columns : run;
    /* Sums limit the groups on the same columns, so there the columns are cut finer; but a kernel that loads much has
     * too many registers for twice the groups to run at once. */
    int64_t tiles =
        tl_ceil_div(columns / run, sums ? (columns <= 64 && kernel->loads < 2 ? 32 : 64) / run : TL_GROUP_SIZE / 2);
    int64_t lanes = tl_ceil_div(columns / run, tiles), height = node->count / columns, rows = TL_GROUP_SIZE / lanes;
    tiles = tl_ceil_div(columns / run, lanes);
    int turns = turn_count(site, kernel, tiles * tl_ceil_div(height, rows));
    int64_t bands = sums ? sums->shape.dims[0] : tl_ceil_div(height, rows * turns);
    const char *constants =
        tl_arena_format(site->arena,
                        "constexpr talus_index HEIGHT = %" PRId64 ", COLUMNS = %" PRId64 ", BANDS = %" PRId64 ";\n"
                        "constexpr int V = %d, LANES = %d, TURNS = %d, BACKWARDS = %d;\n%s",
                        height, columns, bands, (int)run, (int)lanes, turns, site->backwards,
                        kernel->constants ? kernel->constants : "");
    if (!constants)
        return tl_out_of_memory();
    int shared_bytes = sums ? (int)(TL_GROUP_SIZE * run) * (int)tl_dtype_size(site->real) : 0;
    return tl_specialise(site, &(tl_specialisation){kernel->path, tiles * bands, shared_bytes, .constants = constants},
                         task);
}
