/* How the items of a group work together. Part of talus/kernel.h.
 *
 * A TALUS_KERNEL's body is group-level code, which opens blocks in which the items run in parallel. On the CPU a block
 * is a vectorised loop; elsewhere it is one thread's work, between two barriers unless marked _nosync.
 *   talus_each_item(i)                  every item, with `int i` from 0
 *   talus_first(i, count)               the first `count` items, which is faster than a guard
 *   talus_once                          one item
 *   talus_each_item_2d(x, y, width)     every item, in rows of `width`: item y * width + x
 *   talus_each_item_3d(x, y, z, width, height)
 *   talus_each_item_while(i, condition) each item repeats while its own condition holds; there is no barrier
 *   talus_each_item_lockstep(i, going, condition)
 *                                       the same, but faster on the CPU, where items that have finished take turns too,
 *                                       with `int going` 0, until all have: such turns must leave the condition false
 *   talus_barrier()                     at group level, between _nosync blocks
 * Group-level code writes no memory, and a block never assigns a group-level variable. A value that outlives its block
 * is declared `float TALUS_PER_ITEM(v);` and used as `talus_own(v, i)`. `continue` ends an item's turn; `return` and
 * `break` may not leave a block. */
#ifndef TALUS_KERNEL_BLOCKS_H
#define TALUS_KERNEL_BLOCKS_H

#include <talus/kernel/language.h>

/* A constant, in a TALUS_KERNEL's body. */
#ifndef TALUS_GROUP_SIZE
#define TALUS_GROUP_SIZE ((int)sizeof *talus_shape_)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): these take names
#ifdef TALUS_ON_CPU
#ifdef TALUS_CHECKED_
void talus_checked_barrier_(void);
int talus_checked_item_(int item, int end); /* says whether item < end; past the end, the group's own code goes on */
#define talus_barrier() talus_checked_barrier_()
#define TALUS_SYNC_ for (int talus_open_ = (talus_barrier(), 1); talus_open_; talus_open_ = (talus_barrier(), 0))
#define TALUS_LANES_(i, base, end) for (int i = 0; talus_checked_item_((base) + i, (base) + (end)); i++)
#define TALUS_VOTING_LANES_(i, end) TALUS_LANES_(i, 0, end)
#else
#define talus_barrier() ((void)0)
#define TALUS_SYNC_
#define TALUS_LANES_(i, base, end) TALUS_SIMD_() for (int i = 0; i < (end); i++)
#define TALUS_VOTING_LANES_(i, end) TALUS_SIMD_(reduction(| : talus_any_)) for (int i = 0; i < (end); i++)
#endif
#define talus_first_nosync(i, count)                                                                                   \
    for (int talus_end_ = (count) < TALUS_GROUP_SIZE ? (int)(count) : TALUS_GROUP_SIZE; talus_end_ > 0;                \
         talus_end_ = 0)                                                                                               \
    TALUS_LANES_(i, 0, talus_end_)
#define talus_each_item_3d_nosync(x, y, z, width, height)                                                              \
    for (int z = 0; z < TALUS_GROUP_SIZE / ((width) * (height)); z++)                                                  \
        for (int y = 0; y < (height); y++)                                                                             \
    TALUS_LANES_(x, (z * (height) + y) * (width), width)
#define talus_each_item_while(i, condition)                                                                            \
    for (int talus_any_ = 1; talus_any_ && !(talus_any_ = 0);)                                                         \
        TALUS_VOTING_LANES_(i, TALUS_GROUP_SIZE)                                                                       \
    for (int talus_due_ = !!(condition); talus_any_ |= talus_due_, talus_due_; talus_due_ = 0)
#define talus_each_item_lockstep(i, going, condition)                                                                  \
    for (int talus_any_ = 1; talus_any_ && !(talus_any_ = 0);)                                                         \
        TALUS_VOTING_LANES_(i, TALUS_GROUP_SIZE)                                                                       \
    for (int going = !!(condition), talus_due_ = (talus_any_ |= going, 1); talus_due_; talus_due_ = 0)
#define TALUS_PER_ITEM(name) name[TALUS_GROUP_SIZE]
#define talus_own(name, i) name[i]

#else
#ifdef TALUS_ON_CUDA
#define talus_item_ ((int)threadIdx.x)
#define talus_barrier() __syncthreads()
#else
#define talus_item_ ((int)get_local_id(0))
#define talus_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define TALUS_SYNC_ for (int talus_open_ = (talus_barrier(), 1); talus_open_; talus_open_ = (talus_barrier(), 0))
#define talus_first_nosync(i, count) for (int i = talus_item_, talus_due_ = i < (count); talus_due_; talus_due_ = 0)
#define talus_each_item_3d_nosync(x, y, z, width, height)                                                              \
    for (int x = talus_item_ % (width), y = talus_item_ / (width) % (height), z = talus_item_ / ((width) * (height)),  \
             talus_due_ = z < TALUS_GROUP_SIZE / ((width) * (height));                                                 \
         talus_due_; talus_due_ = 0)
#define talus_each_item_while(i, condition) for (const int i = talus_item_; condition;)
#define talus_each_item_lockstep(i, going, condition) for (const int i = talus_item_, going = 1; condition;)
#define TALUS_PER_ITEM(name) name
#define talus_own(name, i) name
#endif
// NOLINTEND(bugprone-macro-parentheses)

#define talus_first(i, count) TALUS_SYNC_ talus_first_nosync(i, count)
#define talus_each_item(i) talus_first(i, TALUS_GROUP_SIZE)
#define talus_each_item_nosync(i) talus_first_nosync(i, TALUS_GROUP_SIZE)
#define talus_once talus_first(talus_only_, 1)
#define talus_once_nosync talus_first_nosync(talus_only_, 1)
#define talus_each_item_3d(x, y, z, width, height) TALUS_SYNC_ talus_each_item_3d_nosync(x, y, z, width, height)
#define talus_each_item_2d(x, y, width) TALUS_SYNC_ talus_each_item_2d_nosync(x, y, width)
#define talus_each_item_2d_nosync(x, y, width)                                                                         \
    talus_each_item_3d_nosync(x, y, talus_plane_, width, TALUS_GROUP_SIZE / (width))

#endif
