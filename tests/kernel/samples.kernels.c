/* The kernels of test_launches.c. They are few and each does much, since PoCL takes a while over every one. */
#include "samples.h"

#include <talus/kernel.h>

TALUS_KERNEL_FILE(samples);
TALUS_KERNEL_HEADER("samples.h");

TALUS_ITEM_KERNEL(visit, (TALUS_INOUT(uint8_t, visits))) {
    visits[(talus_id(2) * talus_size(1) + talus_id(1)) * talus_size(0) + talus_id(0)] += 1 + talus_pass();
}

TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_IN(float, y), TALUS_OUT(float, z))) {
    const int64_t i = talus_id(0);
    z[i] = a * x[i] + y[i];
}

TALUS_HELPER float add_all(TALUS_IN_LOCAL const float *part, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += part[i];
    return sum;
}

TALUS_KERNEL(row_sums, 64, (TALUS_IN(float, x), TALUS_OUT(float, sums), TALUS_VAL(int, width))) {
    TALUS_LOCAL float part[64];
    talus_each_item_nosync(i)
        part[i] = 0;
    int j = 0;
    for (; j + 64 <= width; j += 64)
        talus_each_item_nosync(i)
            part[i] += x[talus_group(0) * width + j + i];
    talus_first(i, width - j)
        part[i] += x[talus_group(0) * width + j + i];
    talus_once {
        sums[talus_group(0)] = add_all(part, 64);
    }
}

TALUS_KERNEL(meet, 4, (TALUS_OUT(uint8_t, sums))) {
    TALUS_LOCAL int ids[4];
    talus_each_item(i)
        ids[i] = i + 1;
    talus_once {
        sums[(talus_group(2) * talus_groups(1) + talus_group(1)) * talus_groups(0) + talus_group(0)] =
            (uint8_t)(ids[0] + ids[1] + ids[2] + ids[3]);
    }
}

TALUS_CONSTANT int primes[] = {2, 3, 5, 7};

/* Names that only CUDA or OpenCL reserve are free. */
TALUS_ITEM_KERNEL(mixed, (TALUS_VAL(sample_settings, settings), TALUS_VAL(int32_t, new), TALUS_CONST(int16_t, local),
                          TALUS_VAL(uint64_t, seed), TALUS_OUT(sample_result, results))) {
    const int i = (int)talus_id(0);
    int tally[4] = {0};
    for (int k = 0; k < 4; k++)
        tally[(local[i] >> k) & 3] += primes[k];
    results[i].large = (long long)new * 100LL + settings.addend;
    results[i].third = settings.scale / 3;
    results[i].tally = tally[i % 4];
    results[i].bits = talus_random_bits(seed, i, 0);
    results[i].uniform = talus_random_uniform(seed, i, 1);
    results[i].normal = talus_random_normal(seed, i, 2);
    if (i < settings.printed)
        printf("item %d has %lld%%\n", i, (long long)results[i].large);
}

/* Steps of Collatz's rule from each number to 1, in a transposed tile; and their sum and greatest. */
TALUS_KERNEL(collatz, 64, (TALUS_OUT(int, steps), TALUS_OUT(talus_wide, sums), TALUS_OUT(int, most))) {
    TALUS_LOCAL int tile[64];
    TALUS_LOCAL talus_wide part[TALUS_GROUP_SIZE];
    int TALUS_PER_ITEM(number), TALUS_PER_ITEM(count);
    talus_each_item_nosync(i) {
        talus_own(number, i) = (int)talus_group(0) * 64 + i + 1;
        talus_own(count, i) = 0;
    }
    talus_each_item_while(i, talus_own(number, i) != 1) {
        const int now = talus_own(number, i);
        talus_own(number, i) = now & 1 ? 3 * now + 1 : now >> 1;
        talus_own(count, i)++;
    }
    talus_each_item_nosync(i) {
        tile[i] = talus_own(count, i);
        part[i] = talus_wide_of(1 / (float)(tile[i] + 1));
    }
    talus_each_item_2d(x, y, 16)
        steps[talus_group(0) * 64 + x * 4 + y] = tile[y * 16 + x];
    const talus_wide sum = talus_group_sum(part);
    talus_group_fold(tile, talus_max);
    talus_once_nosync {
        sums[talus_group(0)] = sum;
        most[talus_group(0)] = tile[0];
    }
}

TALUS_KERNEL(contend, 96, (TALUS_INOUT(sample_totals, totals))) {
    TALUS_LOCAL int seen[3];
    talus_first(i, 3)
        seen[i] = 0;
    talus_each_item_3d(x, y, z, 8, 4) {
        const int id = (int)talus_group(0) * 96 + (z * 4 + y) * 8 + x;
        talus_local_add(&seen[z], 1);
        talus_atomic_add(&totals->large, (int64_t)id << 32);
        talus_atomic_add(&totals->wide, 0.25);
        talus_atomic_sub(&totals->real, 0.5F);
        talus_atomic_max(&totals->greatest, (float)id);
        talus_atomic_min(&totals->least, -id);
        talus_atomic_or(&totals->any, 1U << id % 20);
        talus_atomic_and(&totals->all, ~(1U << id % 20));
        talus_atomic_xor(&totals->odd, (uint32_t)id);
        if (talus_atomic_compare_exchange(&totals->winner, 0, id + 1) == 0)
            talus_atomic_add(&totals->firsts, 1);
        if (talus_atomic_exchange(&totals->token, 1) == 0)
            talus_atomic_add(&totals->firsts, 1);
    }
    talus_first(i, 3)
        talus_atomic_add(&totals->count, seen[i]);
}
