/* The kernel dialect: plain C that the C compiler, NVRTC and OpenCL all accept. docs/kernels.md is the guide, and
 * compute.h launches the kernels. Include this header in files of kernels alone.
 *
 *     TALUS_KERNEL_FILE(my_kernels);
 *
 *     TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_INOUT(float, y))) {
 *         const int64_t i = talus_id(0);
 *         y[i] += a * x[i];
 *     }
 *
 * A kernel's body runs once for each point of a range of one to three axes, in no order. In a TALUS_ITEM_KERNEL a point
 * is one item. In a TALUS_KERNEL(name, size, (arguments)) it is a group of `size` items, up to 1,024, which work
 * together in blocks: see kernel/blocks.h. Names that end in an underscore are not for use. */
#ifndef TALUS_KERNEL_H
#define TALUS_KERNEL_H

#include <talus/kernel/language.h>

#include <talus/kernel/arguments.h>
#include <talus/kernel/atomics.h>
#include <talus/kernel/blocks.h>
#include <talus/kernel/math.h>
#include <talus/kernel/random.h>
#include <talus/kernel/sums.h>

#ifdef TALUS_ON_CPU
#include <talus/kernel/cpu.h>
#else
#include <talus/kernel/gpu.h>
#endif

/* float, or double where TALUS_REAL_F64 is defined. A file that is compiled a second time so gives `NAME_f64`. */
#define talus_real TALUS_REAL_IF_(TALUS_REAL_F64)
#define TALUS_REAL_IF_(flag) TALUS_REAL_BY_(flag)
#define TALUS_REAL_BY_(flag) TALUS_REAL_AT_##flag
#define TALUS_REAL_AT_TALUS_REAL_F64 float
#define TALUS_REAL_AT_1 double
#define TALUS_REAL_AT_ double

/* The body's `{` must follow in the same text, not from another macro. */
#define TALUS_ITEM_KERNEL(name, arguments) TALUS_ITEM_KERNEL_(name, arguments)
#define TALUS_KERNEL(name, size, arguments) TALUS_GROUP_KERNEL_(name, size, arguments)

/* In a kernel's body. Axis 0 is the fastest, and an axis that the range lacks has size 1. All but the last are int64_t.
 */
#define talus_id(axis) ((axis) == 0 ? talus_x_ : (axis) == 1 ? talus_y_ : talus_z_)
#define talus_size(axis) ((axis) == 0 ? talus_width_ : (axis) == 1 ? talus_height_ : talus_depth_)
#define talus_group(axis) talus_id(axis)
#define talus_groups(axis) talus_size(axis)
#define talus_pass() talus_pass_

#endif
