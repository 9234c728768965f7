/* The kernels of talus bench triad and launch. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(cli_bench_kernels);

/* A card keeps up with its memory only by loads of 16 bytes, so the long triad's item takes as many. */
// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type
#define KERNELS(type, suffix)                                                                                          \
    typedef struct __attribute__((aligned(16))) wide_##suffix {                                                        \
        type lanes[16 / sizeof(type)];                                                                                 \
    } wide_##suffix;                                                                                                   \
    TALUS_ITEM_KERNEL(fill_##suffix, (TALUS_VAL(uint64_t, seed), TALUS_OUT(type, a))) {                                \
        a[talus_id(0)] = talus_random_uniform(seed, talus_id(0), 0);                                                   \
    }                                                                                                                  \
    TALUS_ITEM_KERNEL(launch_##suffix, (TALUS_OUT(type, a), TALUS_IN(type, b), TALUS_IN(type, c))) {                   \
        a[talus_id(0)] = b[talus_id(0)] + (type)0.4F * c[talus_id(0)];                                                 \
    }                                                                                                                  \
    TALUS_ITEM_KERNEL(triad_##suffix,                                                                                  \
                      (TALUS_OUT(wide_##suffix, a), TALUS_IN(wide_##suffix, b), TALUS_IN(wide_##suffix, c))) {         \
        const wide_##suffix left = b[talus_id(0)], right = c[talus_id(0)];                                             \
        wide_##suffix sum;                                                                                             \
        for (int k = 0; k < (int)(16 / sizeof(type)); k++)                                                             \
            sum.lanes[k] = left.lanes[k] + (type)0.4F * right.lanes[k];                                                \
        a[talus_id(0)] = sum;                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

KERNELS(float, f32)
#ifdef TALUS_HAS_F64
KERNELS(double, f64)
#endif
