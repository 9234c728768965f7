/* How kernels become functions for the CPU, and how a file keeps its own text for GPUs. Part of talus/kernel.h.
 *
 *   TALUS_KERNEL_FILE(name);         once in a file: defines the `const talus_kernel_file name` that the host opens
 *   TALUS_KERNEL_HEADER("params.h"); keeps the text of a header of yours that the file includes; -I must lead to it
 * Define TALUS_KERNEL_PATH where __FILE__ does not lead to the file, TALUS_ONE_VERSION to compile only for the
 * instructions that the compiler's flags name, and TALUS_ANY_LOCAL_SIZE to allow the CPU local arrays that no GPU has.
 */
#ifndef TALUS_KERNEL_CPU_H
#define TALUS_KERNEL_CPU_H

#include <talus/kernel/arguments.h>
#include <talus/kernel/file.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
/* No GPU has either. */
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wvla"
#if !defined(__clang__) && __GNUC__ >= 10 /* and a thread's stack has room for no more */
#pragma GCC diagnostic error "-Wframe-larger-than=4194304"
#endif

static talus_compiled_ *talus_last_compiled_ TALUS_UNUSED_;

// NOLINTBEGIN(bugprone-macro-parentheses): these take types and names
#define TALUS_ENLIST_(record)                                                                                          \
    __attribute__((constructor)) static void record##_enlist(void) {                                                   \
        record.next = talus_last_compiled_;                                                                            \
        talus_last_compiled_ = &record;                                                                                \
    }

#ifdef TALUS_FROM_STRING_
#define TALUS_KERNEL_FILE(name) struct talus_kernel_file
#define TALUS_KERNEL_HEADER(path) struct talus_kernel_file
#else
#ifndef TALUS_KERNEL_PATH
#define TALUS_KERNEL_PATH __FILE__
#endif
#define TALUS_EMBED_(symbol, path)                                                                                     \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                         \
    extern const char symbol[] __attribute__((visibility("hidden")))
#define TALUS_FILE_(name, is_f64)                                                                                      \
    TALUS_EMBED_(talus_text_of_##name, TALUS_KERNEL_PATH);                                                             \
    extern const struct talus_kernel_file name;                                                                        \
    const struct talus_kernel_file name = {TALUS_KERNEL_FILE_VERSION, is_f64, __FILE__, talus_text_of_##name,          \
                                           &talus_last_compiled_}
#ifdef TALUS_REAL_F64
#define TALUS_KERNEL_FILE(name) TALUS_FILE_(name##_f64, 1)
#else
#define TALUS_KERNEL_FILE(name) TALUS_FILE_(name, 0)
#endif
#define TALUS_KERNEL_HEADER(path) TALUS_NUMBERED_HEADER_(path, __COUNTER__)
#define TALUS_NUMBERED_HEADER_(path, number) TALUS_HEADER_(path, number)
#define TALUS_HEADER_(path, number)                                                                                    \
    TALUS_EMBED_(talus_header_text_##number, path);                                                                    \
    static talus_compiled_ talus_header_##number = {0, path, 0, talus_header_text_##number, 0, {0}};                   \
    TALUS_ENLIST_(talus_header_##number) struct talus_kernel_file
#endif

#define TALUS_AS_ROW_(mark, type, name) {#name, #type, mark, TALUS_CODE_OF_(type), sizeof(type)},

#ifdef TALUS_CHECKED_
void talus_checked_point_(int64_t x, int64_t y, int64_t z);
#define TALUS_ITEM_LOOP_
#define TALUS_AT_POINT_ talus_checked_point_(talus_x_, talus_y_, talus_z_),
#else
#define TALUS_ITEM_LOOP_ TALUS_SIMD_()
#define TALUS_AT_POINT_
#endif
#define TALUS_GROUP_LOOP_

/* Walks a span row by row. Where `index` is int, a body that keeps its place in an int still vectorises. */
#define TALUS_ENTRY_(entry, attributes, index, loop, body, arguments)                                                  \
    attributes static void entry(const talus_span_ *talus_given_span_, void *const *talus_given_ TALUS_UNUSED_) {      \
        TALUS_EACH_(TALUS_AS_TAKEN_, arguments)                                                                        \
        const int64_t talus_width_ = talus_given_span_->range[0], talus_height_ = talus_given_span_->range[1];         \
        const int64_t talus_depth_ = talus_given_span_->range[2], talus_end_ = talus_given_span_->end;                 \
        const int talus_pass_ = (int)talus_given_span_->pass;                                                          \
        int64_t talus_at_ = talus_given_span_->begin, talus_row_ = talus_at_ / talus_width_;                           \
        int64_t talus_y_ = talus_row_ % talus_height_, talus_z_ = talus_row_ / talus_height_;                          \
        for (; talus_at_ < talus_end_; talus_at_ = ++talus_row_ * talus_width_) {                                      \
            const int64_t talus_left_ = talus_end_ - talus_row_ * talus_width_;                                        \
            const index talus_from_ = (index)(talus_at_ - talus_row_ * talus_width_);                                  \
            const index talus_to_ = (index)(talus_left_ < talus_width_ ? talus_left_ : talus_width_);                  \
            TALUS_##loop##_LOOP_ for (index talus_x_ = talus_from_; talus_x_ < talus_to_; talus_x_++)                  \
                TALUS_AT_POINT_ body(talus_x_, talus_y_, talus_z_, talus_width_, talus_height_, talus_depth_,          \
                                     talus_pass_, 0 TALUS_EACH_(TALUS_AS_NAME_, arguments));                           \
            if (++talus_y_ == talus_height_)                                                                           \
                talus_y_ = 0, talus_z_++;                                                                              \
        }                                                                                                              \
    }

#if defined(TALUS_ONE_VERSION) || !defined(__x86_64__) || !defined(__OPTIMIZE__)
#define TALUS_VECTOR_ENTRIES_(name, loop, arguments)
#define TALUS_VECTOR_NAMES_(name) 0, 0
#elif defined(TALUS_FROM_STRING_) /* the flags name this processor's instructions, and groups need no second entry */
#define TALUS_VECTOR_ENTRIES_(name, loop, arguments) TALUS_##loop##_ENTRY_(name, arguments)
#define TALUS_ITEM_ENTRY_(name, arguments) TALUS_ENTRY_(talus_vector_##name, , int, ITEM, talus_body_##name, arguments)
#define TALUS_GROUP_ENTRY_(name, arguments)                                                                            \
    static talus_entry_ talus_vector_##name __attribute__((alias("talus_plain_" #name)));
#define TALUS_VECTOR_NAMES_(name) talus_vector_##name, talus_vector_##name
#else
#ifdef __clang__
#define TALUS_AVX512_ __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma"), min_vector_width(512)))
#elif __GNUC__ < 12 /* see TALUS_SIMD_ */
#define TALUS_AVX512_ __attribute__((target("avx2,fma")))
#else
#define TALUS_AVX512_ __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma,prefer-vector-width=512")))
#endif
#define TALUS_VECTOR_ENTRIES_(name, loop, arguments)                                                                   \
    TALUS_ENTRY_(talus_avx2_##name, __attribute__((target("avx2,fma"))), int, loop, talus_body_##name, arguments)      \
    TALUS_ENTRY_(talus_avx512_##name, TALUS_AVX512_, int, loop, talus_body_##name, arguments)
#define TALUS_VECTOR_NAMES_(name) talus_avx2_##name, talus_avx512_##name
#endif

#define TALUS_ITEM_BODY_ TALUS_HELPER
#define TALUS_GROUP_BODY_ TALUS_INLINED_
#define TALUS_BODY_(name, shape, loop, arguments)                                                                      \
    TALUS_##loop##_BODY_ void talus_body_##name(TALUS_PLACE_, shape TALUS_EACH_(TALUS_AS_PARAMETER_, arguments))
#define TALUS_DEFINE_(name, size, shape, loop, arguments)                                                              \
    TALUS_BODY_(name, shape, loop, arguments);                                                                         \
    TALUS_ENTRY_(talus_plain_##name, , int64_t, loop, talus_body_##name, arguments)                                    \
    TALUS_VECTOR_ENTRIES_(name, loop, arguments)                                                                       \
    static const talus_parameter_ talus_parameters_##name[] = {TALUS_EACH_(TALUS_AS_ROW_, arguments){0, 0, 0, 0, 0}};  \
    static talus_compiled_ talus_kernel_##name##_ = {0, #name, talus_parameters_##name,                                \
                                                     0, size,  {talus_plain_##name, TALUS_VECTOR_NAMES_(name)}};       \
    TALUS_ENLIST_(talus_kernel_##name##_)                                                                              \
    TALUS_BODY_(name, shape, loop, arguments)
#define TALUS_ITEM_KERNEL_(name, arguments) TALUS_DEFINE_(name, 0, int talus_no_group_ TALUS_UNUSED_, ITEM, arguments)
#define TALUS_GROUP_KERNEL_(name, size, arguments)                                                                     \
    _Static_assert((size) >= 1 && (size) <= 1024, "a group has 1 to 1,024 items");                                     \
    TALUS_DEFINE_(name, size, TALUS_SHAPE_(size), GROUP, arguments)
// NOLINTEND(bugprone-macro-parentheses)

#endif
