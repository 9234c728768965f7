/* From design variables to stiffness, and from energies to the next design. Ranges are whole fields, margins and all,
 * unless a kernel says otherwise. A gain is minus the slope of the compliance, and a cost is the slope of the volume.
 */
#if !defined(TALUS_REAL_F64) && !defined(TALUS_ONE_VERSION) /* f32 is for GPUs */
#define TALUS_ONE_VERSION
#endif
#include "topopt/kernels/common.kernel.h"

TALUS_KERNEL_FILE(tl_topopt_design_kernels);

/* Weighs the elements within `reach` by `cone`, a table of (2 reach + 1) on each axis. Groups lie along rows. */
TALUS_KERNEL(blur, TL_ROW_ITEMS,
             (TALUS_VAL(tl_grid, grid), TALUS_VAL(int, reach), TALUS_IN(real, cone), TALUS_IN(real, from),
              TALUS_INOUT(real, to))) {
    const int x = (int)talus_group(0) * TL_ROW_ITEMS, y = (int)talus_group(1), z = (int)talus_group(2);
    const int width = 2 * reach + 1, depth = grid.dimensions == 3 ? reach : 0;
    real TALUS_PER_ITEM(sum);
    talus_each_item_nosync(i)
        talus_own(sum, i) = 0;
    for (int k = talus_max(-depth, -z); k <= talus_min(depth, grid.cells[2] - 1 - z); k++)
        for (int j = talus_max(-reach, -y); j <= talus_min(reach, grid.cells[1] - 1 - y); j++) {
            input weights = cone + ((k + depth) * width + j + reach) * width + reach;
            input row = from + TL_AT(grid, 0, y + j, z + k);
            for (int side = 0; side <= talus_min(reach, grid.cells[0]) && weights[side] > 0; side++) {
                const real weight = side ? weights[side] : weights[0] / 2;
                talus_first_nosync(i, grid.cells[0] - x) {
                    const real place = (real)(x + i), left = place >= side ? weight : 0,
                               right = place < grid.cells[0] - side ? weight : 0;
                    talus_own(sum, i) += left * row[x + i - side] + right * row[x + i + side];
                }
            }
        }
    talus_first_nosync(i, grid.cells[0] - x)
        to[TL_AT(grid, x + i, y, z)] = talus_own(sum, i);
}

TALUS_HELPER real by_kind(int kind, real design) {
    return kind == TL_CELL_DESIGN ? design : kind == TL_CELL_SOLID ? 1 : 0;
}

TALUS_ITEM_KERNEL(start_design, (TALUS_IN(uint8_t, kinds), TALUS_VAL(real, value), TALUS_VAL(int, is_fresh),
                                 TALUS_INOUT(real, design), TALUS_OUT(real, ones))) {
    const int64_t i = talus_id(0);
    design[i] = by_kind(kinds[i], is_fresh ? value : design[i]);
    ones[i] = 1;
}

/* Guest's projection for a threshold of 0, and otherwise Wang's. A sharpness of 0 is none. */
TALUS_HELPER real projected(real x, real threshold, real sharpness) {
    if (sharpness == 0)
        return x;
    if (threshold == 0)
        return 1 - exp(-sharpness * x) + x * exp(-sharpness);
    const real below = tanh(sharpness * threshold);
    return (below + tanh(sharpness * (x - threshold))) / (below + tanh(sharpness * (1 - threshold)));
}

/* Never 0: the update needs the ratio of two slopes, however flat the projection is. */
TALUS_HELPER real decay_by(real exponent) {
    return exp(-talus_min(exponent, sizeof(real) == sizeof(float) ? 55 : 600));
}

TALUS_HELPER real projection_slope(real x, real threshold, real sharpness) {
    if (sharpness == 0)
        return 1;
    if (threshold == 0)
        return sharpness * decay_by(sharpness * x) + exp(-sharpness);
    const real decay = decay_by(2 * sharpness * fabs(x - threshold));
    return 4 * sharpness * decay / ((1 + decay) * (1 + decay)) /
           (tanh(sharpness * threshold) + tanh(sharpness * (1 - threshold)));
}

/* Sums the volume too. `totals` are the filter's, or ones. */
TALUS_KERNEL(project, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(uint8_t, kinds), TALUS_IN(real, blurred), TALUS_IN(real, totals),
              TALUS_VAL(int, divides), TALUS_VAL(real, threshold), TALUS_VAL(real, sharpness), TALUS_OUT(real, density),
              TALUS_OUT(talus_wide, parts))) {
    begin_sum(sum);
    each_in_span(at, i, count) {
        const real x = divides ? blurred[at + i] / totals[at + i] : blurred[at + i];
        const real value = by_kind(kinds[at + i], projected(x, threshold, sharpness));
        density[at + i] = value;
        add_product(sum[i], 1, value);
    }
    end_sum(sum, parts);
}

TALUS_HELPER real power_of(real x, real exponent) {
    return exponent == 0 ? 1 : x > 0 ? pow(x, exponent) : 0;
}

TALUS_ITEM_KERNEL(stiffen, (TALUS_IN(uint8_t, kinds), TALUS_IN(real, density), TALUS_VAL(real, penalty),
                            TALUS_OUT(real, moduli))) {
    const int64_t i = talus_id(0);
    const real least = TL_VOID_MODULUS;
    moduli[i] = kinds[i] == TL_CELL_NONE ? 0 : least + (1 - least) * power_of(density[i], penalty);
}

/* Turns energies into the gains of the densities. */
TALUS_ITEM_KERNEL(find_gains, (TALUS_IN(real, density), TALUS_VAL(real, penalty), TALUS_INOUT(real, gains))) {
    const int64_t i = talus_id(0);
    gains[i] = talus_max(gains[i], 0) * penalty * (1 - (real)TL_VOID_MODULUS) * power_of(density[i], penalty - 1);
}

/* The chain rule, up to the blur that follows. */
TALUS_ITEM_KERNEL(unproject, (TALUS_IN(uint8_t, kinds), TALUS_IN(real, blurred), TALUS_IN(real, totals),
                              TALUS_VAL(real, threshold), TALUS_VAL(real, sharpness), TALUS_INOUT(real, gains),
                              TALUS_OUT(real, costs))) {
    const int64_t i = talus_id(0);
    const real slope = projection_slope(blurred[i] / totals[i], threshold, sharpness) / totals[i];
    costs[i] = kinds[i] == TL_CELL_DESIGN ? slope : 0;
    gains[i] *= costs[i];
}

/* What the sensitivity filter does before its blur, and after. */
TALUS_ITEM_KERNEL(weigh_gains, (TALUS_IN(real, design), TALUS_INOUT(real, gains))) {
    gains[talus_id(0)] *= design[talus_id(0)];
}

TALUS_ITEM_KERNEL(unweigh_gains, (TALUS_IN(uint8_t, kinds), TALUS_IN(real, design), TALUS_IN(real, totals),
                                  TALUS_INOUT(real, gains), TALUS_OUT(real, costs))) {
    const int64_t i = talus_id(0);
    gains[i] = kinds[i] == TL_CELL_DESIGN ? gains[i] / totals[i] / talus_max((real)1 / 1000, design[i]) : 0;
    costs[i] = kinds[i] == TL_CELL_DESIGN ? 1 : 0;
}

/* Gives each element and its mirror image their mean. The range is the elements, with the first half along `axis`. */
TALUS_ITEM_KERNEL(make_even,
                  (TALUS_VAL(tl_grid, grid), TALUS_VAL(int, axis), TALUS_VAL(int, length), TALUS_INOUT(real, field))) {
    const int64_t own = TL_AT(grid, talus_id(0), talus_id(1), talus_id(2));
    const int64_t image = own + (length - 1 - 2 * talus_id(axis)) * TL_CORNER(grid, 1 << axis);
    field[own] = field[image] = (field[own] + field[image]) / 2;
}

/* Turns gains into what the optimality criterion wants of each variable, for a multiplier of 1. */
TALUS_ITEM_KERNEL(aim, (TALUS_IN(real, design), TALUS_IN(real, costs), TALUS_INOUT(real, gains))) {
    const int64_t i = talus_id(0);
    gains[i] = costs[i] > 0 ? design[i] * sqrt(gains[i] / costs[i]) : 0;
}

/* Sums the volume that the costs predict, which is exact without a projection. */
TALUS_KERNEL(propose, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(uint8_t, kinds), TALUS_IN(real, design), TALUS_IN(real, aims),
              TALUS_IN(real, costs), TALUS_VAL(real, scale), TALUS_VAL(real, move), TALUS_OUT(real, next),
              TALUS_OUT(talus_wide, parts))) {
    begin_sum(sum);
    each_in_span(at, i, count) {
        const real x = design[at + i], cost = costs[at + i], wanted = scale * aims[at + i];
        const real low = talus_max(0, x - move), high = talus_min(1, x + move);
        const real value = by_kind(kinds[at + i], talus_max(low, talus_min(high, wanted)));
        next[at + i] = value;
        add_product(sum[i], cost, value);
    }
    end_sum(sum, parts);
}

/* Each group gives the largest of |a - factor * b| in its span. */
TALUS_KERNEL(find_largest, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(real, a), TALUS_VAL(real, factor), TALUS_IN(real, b),
              TALUS_OUT(real, largest))) {
    TALUS_LOCAL real most[TL_SPAN_ITEMS];
    talus_each_item_nosync(i)
        most[i] = 0;
    each_in_span(at, i, count) {
        const real difference = fabs(a[at + i] - factor * b[at + i]);
        most[i] = talus_max(most[i], difference);
    }
    talus_group_fold(most, talus_max);
    talus_once_nosync largest[talus_group(0)] = most[0];
}
