/* The objective of talus bench lbfgs: Rosenbrock's function of each pair of variables. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(cli_lbfgs_kernels);

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type
#define ROSENBROCK(name, type)                                                                                         \
    TALUS_ITEM_KERNEL(name, (TALUS_IN(type, x), TALUS_OUT(type, gradient), TALUS_OUT(type, terms))) {                  \
        const int64_t pair = talus_id(0);                                                                              \
        const type first = x[2 * pair], a = x[2 * pair + 1] - first * first, b = 1 - first;                            \
        gradient[2 * pair] = -400 * a * first - 2 * b;                                                                 \
        gradient[2 * pair + 1] = 200 * a;                                                                              \
        terms[pair] = 100 * a * a + b * b;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

ROSENBROCK(f32, float)
#ifdef TALUS_HAS_F64
ROSENBROCK(f64, double)
#endif
