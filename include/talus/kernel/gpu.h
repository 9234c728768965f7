/* How kernels become entries for CUDA and OpenCL. Part of talus/kernel.h; the library compiles it at run time. */
#ifndef TALUS_KERNEL_GPU_H
#define TALUS_KERNEL_GPU_H

#include <talus/kernel/arguments.h>

#define TALUS_KERNEL_FILE(name) struct talus_kernel_file
#define TALUS_KERNEL_HEADER(path) struct talus_kernel_file

/* Each entry's first argument. A range too large for one launch takes several, each from its own `first` point. */
typedef struct talus_grid_ {
    int64_t range[3], first[3], pass;
    uint32_t count[3];     /* of this launch's points on each axis: a guard in 32 bits is far shorter */
    uint32_t may_be_early; /* it may have started before the last launch's results are out */
} talus_grid_;

#define TALUS_SIZES_OF_GRID_ talus_grid.range[0], talus_grid.range[1], talus_grid.range[2], (int)talus_grid.pass
#define TALUS_ITEM_BODY_(name, arguments)                                                                              \
    TALUS_HELPER void talus_body_##name(TALUS_PLACE_ TALUS_EACH_(TALUS_AS_PARAMETER_, arguments))
#define TALUS_RUN_ITEM_(name, arguments)                                                                               \
    const uint32_t talus_x_ = TALUS_ITEM_ID_(0, x), talus_y_ = TALUS_ITEM_ID_(1, y), talus_z_ = TALUS_ITEM_ID_(2, z);  \
    if ((talus_x_ < talus_grid.count[0]) & (talus_y_ < talus_grid.count[1]) & (talus_z_ < talus_grid.count[2]))        \
        talus_body_##name(talus_grid.first[0] + talus_x_, talus_grid.first[1] + talus_y_,                              \
                          talus_grid.first[2] + talus_z_,                                                              \
                          TALUS_SIZES_OF_GRID_ TALUS_EACH_(TALUS_AS_NAME_, arguments));

#ifdef TALUS_ON_CUDA
/* Gives false, but the compiler cannot know, and so moves no load of a read-only array ahead of the wait. */
TALUS_HELPER bool talus_fails_to_follow_() {
    uint64_t ticks = 0;
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\nmov.u64 %0, %%clock64;" : "=l"(ticks)::"memory");
#endif
    return ticks == ~(uint64_t)0;
}
#define TALUS_FOLLOW_                                                                                                  \
    if (talus_grid.may_be_early && talus_fails_to_follow_())                                                           \
        return;
#define TALUS_ITEM_ID_(axis, c) (blockIdx.c * blockDim.c + threadIdx.c)
#define TALUS_ENTRY_(entry, size, arguments)                                                                           \
    extern "C" __global__ void __launch_bounds__(size)                                                                 \
        entry(const talus_grid_ talus_grid TALUS_EACH_(TALUS_AS_PARAMETER_, arguments))
#define TALUS_ITEM_KERNEL_(name, arguments)                                                                            \
    TALUS_DESCRIBE_(name, 0, arguments)                                                                                \
    TALUS_ITEM_BODY_(name, arguments);                                                                                 \
    TALUS_ENTRY_(talus_entry_##name, 256,                                                                              \
                 arguments){TALUS_FOLLOW_ TALUS_RUN_ITEM_(name, arguments)} TALUS_ITEM_BODY_(name, arguments)
#define TALUS_GROUP_BODY_(name, size, arguments)                                                                       \
    TALUS_HELPER void talus_body_##name(TALUS_PLACE_, TALUS_SHAPE_(size) TALUS_EACH_(TALUS_AS_PARAMETER_, arguments))
#define TALUS_GROUP_KERNEL_(name, size, arguments)                                                                     \
    TALUS_DESCRIBE_(name, size, arguments)                                                                             \
    TALUS_GROUP_BODY_(name, size, arguments);                                                                          \
    TALUS_ENTRY_(talus_entry_##name, size, arguments) {                                                                \
        TALUS_FOLLOW_ __builtin_assume(threadIdx.x < (size));                                                          \
        talus_body_##name(talus_grid.first[0] + blockIdx.x, talus_grid.first[1] + blockIdx.y,                          \
                          talus_grid.first[2] + blockIdx.z, TALUS_SIZES_OF_GRID_,                                      \
                          0 TALUS_EACH_(TALUS_AS_NAME_, arguments));                                                   \
    }                                                                                                                  \
    TALUS_GROUP_BODY_(name, size, arguments)

#else
/* The host has no addresses, so each array comes with an offset in bytes. */
#define TALUS_IF_ARRAY_0_(...)
#define TALUS_IF_ARRAY_1_(...) __VA_ARGS__
#define TALUS_IF_ARRAY_2_(...) __VA_ARGS__
#define TALUS_IF_ARRAY_3_(...) __VA_ARGS__
#define TALUS_IF_ARRAY_4_(...) __VA_ARGS__
#define TALUS_BYTES_1_ __global char *
#define TALUS_BYTES_2_ __global char *
#define TALUS_BYTES_3_ __global char *
#define TALUS_BYTES_4_ __constant char *
#define TALUS_AS_GIVEN_(mark, type, name)                                                                              \
    TALUS_AS_PARAMETER_(mark, type, name) TALUS_IF_ARRAY_##mark##_(, const long talus_offset_##name)
#define TALUS_AS_MOVED_(mark, type, name)                                                                              \
    TALUS_IF_ARRAY_##mark##_(name = (TALUS_TYPE_##mark##_(type))((TALUS_BYTES_##mark##_)name + talus_offset_##name);)
#define TALUS_ITEM_ID_(axis, c) ((uint32_t)get_global_id(axis))
#define TALUS_ITEM_KERNEL_(name, arguments)                                                                            \
    TALUS_DESCRIBE_(name, 0, arguments)                                                                                \
    TALUS_ITEM_BODY_(name, arguments);                                                                                 \
    __kernel void talus_entry_##name(const talus_grid_ talus_grid TALUS_EACH_(TALUS_AS_GIVEN_, arguments)){            \
        TALUS_EACH_(TALUS_AS_MOVED_, arguments) TALUS_RUN_ITEM_(name, arguments)} TALUS_ITEM_BODY_(name, arguments)
/* Only an entry may declare local arrays, so this opens the body itself, and the library takes the user's `{` away. */
#define TALUS_GROUP_KERNEL_(name, size, arguments)                                                                     \
    TALUS_DESCRIBE_(name, size, arguments)                                                                             \
    __kernel __attribute__((reqd_work_group_size(size, 1, 1))) void talus_entry_##name(                                \
        const talus_grid_ talus_grid TALUS_EACH_(TALUS_AS_GIVEN_, arguments)) {                                        \
        TALUS_EACH_(TALUS_AS_MOVED_, arguments)                                                                        \
        TALUS_SHAPE_(size) = 0;                                                                                        \
        const long talus_x_ = talus_grid.first[0] + get_group_id(0), talus_width_ = talus_grid.range[0];               \
        const long talus_y_ = talus_grid.first[1] + get_group_id(1), talus_height_ = talus_grid.range[1];              \
        const long talus_z_ = talus_grid.first[2] + get_group_id(2), talus_depth_ = talus_grid.range[2];               \
        const int talus_pass_ = (int)talus_grid.pass;
#endif

#ifndef TALUS_DESCRIBED_
#define TALUS_DESCRIBE_(name, size, arguments)
#else
/* Only the compiler knows a string's kernels, or those of a file that differs by device. So each kernel gets a numbered
 * function that writes lines of three numbers and a name, and the library adds an entry that calls them all. */
#ifdef TALUS_ON_CUDA
#define TALUS_AS_OVERLOAD_(unused, type, code)                                                                         \
    TALUS_HELPER int talus_code_of_(const type *) {                                                                    \
        return code;                                                                                                   \
    }
TALUS_NUMBER_TYPES_(TALUS_AS_OVERLOAD_, )
TALUS_AS_OVERLOAD_(, void, 100)
#undef TALUS_CODE_OF_
#define TALUS_CODE_OF_(type) talus_code_of_((type *)0)
#endif

typedef struct talus_line_ {
    int32_t mark, type, bytes; /* a kernel's line has the mark -1, and its group's size for bytes */
    char names[116];           /* a parameter's, a space, and its type's */
} talus_line_;

static TALUS_GLOBAL talus_line_ *talus_write_line_(TALUS_GLOBAL talus_line_ *line, int mark, int type, int bytes,
                                                   TALUS_IN_CONSTANT char *names) {
    line->mark = mark, line->type = type, line->bytes = bytes;
    int length = 0;
#pragma unroll 1
    for (; length < 115 && names[length]; length++)
        line->names[length] = names[length];
    line->names[length] = 0;
    return line + 1;
}

#define TALUS_AS_LINE_(mark, type, name)                                                                               \
    talus_next_ = talus_write_line_(talus_next_, mark, TALUS_CODE_OF_(type), sizeof(type), #name " " #type);
#define TALUS_LINES_(name, size, arguments)                                                                            \
    talus_next_ = talus_write_line_(talus_next_, -1, 0, size, #name);                                                  \
    TALUS_EACH_(TALUS_AS_LINE_, arguments) return talus_next_;

#ifdef TALUS_ON_CUDA
/* NVRTC has no __COUNTER__. Each kernel adds an overload for the next rank, and the top rank picks the latest. */
template <int N>
struct talus_rank_ : talus_rank_<N - 1> {};
template <>
struct talus_rank_<0> {};
static_assert(sizeof(talus_rank_<64>) + sizeof(talus_rank_<128>) + sizeof(talus_rank_<192>), "in shallow steps");
char (&talus_count_(talus_rank_<0>))[1];
TALUS_HELPER talus_line_ *talus_describe_(talus_rank_<0>, talus_line_ *next) {
    return next;
}
#define TALUS_DESCRIBE_(name, size, arguments)                                                                         \
    enum { talus_number_##name = sizeof talus_count_(talus_rank_<256>()) };                                            \
    static_assert(talus_number_##name <= 256, "a file may have 256 kernels; split it");                                \
    char(&talus_count_(talus_rank_<talus_number_##name>))[talus_number_##name + 1];                                    \
    TALUS_HELPER talus_line_ *talus_describe_(talus_rank_<talus_number_##name>, talus_line_ *talus_next_) {            \
        talus_next_ = talus_describe_(talus_rank_<talus_number_##name - 1>(), talus_next_);                            \
        TALUS_LINES_(name, size, arguments)                                                                            \
    }
#else
#define TALUS_DESCRIBE_(name, size, arguments) TALUS_NUMBERED_(__COUNTER__, name, size, arguments)
#define TALUS_NUMBERED_(number, name, size, arguments) TALUS_DESCRIPTION_(number, name, size, arguments)
#define TALUS_DESCRIPTION_(number, name, size, arguments)                                                              \
    TALUS_HELPER TALUS_GLOBAL talus_line_ *talus_describe_##number(TALUS_GLOBAL talus_line_ *talus_next_) {            \
        TALUS_LINES_(name, size, arguments)                                                                            \
    }
#endif
#endif

#endif
