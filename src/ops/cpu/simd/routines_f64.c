/* f64 is for checking and for small problems, so it has one build, for the baseline instruction set. */
typedef double real;
#define TALUS_REAL_F64
#define REAL_DTYPE TALUS_F64
#include "ops/cpu/simd/routines.inc.h"

const tl_routines tl_routines_f64 = ROUTINES;
