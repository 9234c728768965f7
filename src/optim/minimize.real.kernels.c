/* The minimiser's kernels, as one program. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(tl_minimize_kernels);

#include "optim/products.kernel.h"
#include "optim/steps.kernel.h"
