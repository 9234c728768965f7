/* Arithmetic on vectors. A sum leaves one part for each group, which takes `span` elements. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(tl_sparse_vectors);

TALUS_ITEM_KERNEL(combine, (TALUS_OUT(talus_real, y), TALUS_VAL(talus_real, a), TALUS_IN(talus_real, u),
                            TALUS_VAL(talus_real, b), TALUS_IN(talus_real, v), TALUS_VAL(talus_real, c),
                            TALUS_IN(talus_real, w))) {
    const int64_t i = talus_id(0);
    y[i] = a * u[i] + b * v[i] + c * w[i];
}

TALUS_ITEM_KERNEL(step_and_turn, (TALUS_INOUT(talus_real, x), TALUS_VAL(talus_real, a), TALUS_INOUT(talus_real, p),
                                  TALUS_IN(talus_real, z), TALUS_VAL(talus_real, b))) {
    const int64_t i = talus_id(0);
    const talus_real direction = p[i], turned = z[i] + b * direction;
    x[i] += a * direction;
    p[i] = turned;
}

TALUS_ITEM_KERNEL(scale, (TALUS_OUT(talus_real, y), TALUS_VAL(talus_real, factor), TALUS_IN(talus_real, x),
                          TALUS_IN(talus_real, scales))) {
    const int64_t i = talus_id(0);
    y[i] = factor * scales[i] * x[i];
}

TALUS_ITEM_KERNEL(scale_to_f32, (TALUS_OUT(float, y), TALUS_VAL(talus_real, factor), TALUS_IN(talus_real, x),
                                 TALUS_IN(float, scales))) {
    const int64_t i = talus_id(0);
    y[i] = (float)(factor * scales[i] * x[i]);
}

TALUS_ITEM_KERNEL(scale_from_f32, (TALUS_OUT(talus_real, y), TALUS_VAL(talus_real, factor), TALUS_IN(float, x),
                                   TALUS_IN(float, scales))) {
    const int64_t i = talus_id(0);
    y[i] = factor * scales[i] * x[i];
}

TALUS_ITEM_KERNEL(to_f32, (TALUS_OUT(float, y), TALUS_VAL(talus_real, factor), TALUS_IN(talus_real, x))) {
    y[talus_id(0)] = (float)(factor * x[talus_id(0)]);
}

TALUS_ITEM_KERNEL(from_f32, (TALUS_OUT(talus_real, y), TALUS_VAL(talus_real, factor), TALUS_IN(float, x))) {
    y[talus_id(0)] = factor * x[talus_id(0)];
}

TALUS_KERNEL(dot_product, 256,
             (TALUS_VAL(int64_t, n), TALUS_VAL(int64_t, span), TALUS_OUT(talus_wide, parts), TALUS_IN(talus_real, u),
              TALUS_IN(talus_real, v))) {
    TALUS_LOCAL talus_wide part[TALUS_GROUP_SIZE];
    talus_wide TALUS_PER_ITEM(sum);
    const int64_t end = talus_min(n, (talus_group(0) + 1) * span);
    talus_each_item_nosync(i)
        talus_own(sum, i) = talus_wide_of(0);
    for (int64_t at = talus_group(0) * span; at < end; at += TALUS_GROUP_SIZE)
        talus_first_nosync(i, end - at) {
            talus_own(sum, i) = talus_wide_add(talus_own(sum, i), talus_wide_product(u[at + i], v[at + i]));
        }
    talus_each_item_nosync(i)
        part[i] = talus_own(sum, i);
    const talus_wide total = talus_group_sum(part);
    talus_once_nosync parts[talus_group(0)] = total;
}

/* If `is_square`, the new `y` stands in for `v`. */
TALUS_KERNEL(add_and_dot, 256,
             (TALUS_VAL(int64_t, n), TALUS_VAL(int64_t, span), TALUS_OUT(talus_wide, parts), TALUS_INOUT(talus_real, y),
              TALUS_VAL(talus_real, a), TALUS_IN(talus_real, u), TALUS_IN(talus_real, v), TALUS_VAL(int, is_square))) {
    TALUS_LOCAL talus_wide part[TALUS_GROUP_SIZE];
    talus_wide TALUS_PER_ITEM(sum);
    const int64_t end = talus_min(n, (talus_group(0) + 1) * span);
    talus_each_item_nosync(i)
        talus_own(sum, i) = talus_wide_of(0);
    for (int64_t at = talus_group(0) * span; at < end; at += TALUS_GROUP_SIZE)
        talus_first_nosync(i, end - at) {
            const talus_real other = v[at + i], added = y[at + i] + a * u[at + i];
            y[at + i] = added;
            talus_own(sum, i) = talus_wide_add(talus_own(sum, i), talus_wide_product(added, is_square ? added : other));
        }
    talus_each_item_nosync(i)
        part[i] = talus_own(sum, i);
    const talus_wide total = talus_group_sum(part);
    talus_once_nosync parts[talus_group(0)] = total;
}
