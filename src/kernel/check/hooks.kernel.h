/* Goes before kernels that are to be checked. The C compiler is told to instrument them as for its thread and bounds
 * sanitizers, and these stand in for those sanitizers' libraries. One thread runs everything. */
#include "kernel/check/watch.kernel.h"

// NOLINTBEGIN: the compiler and the linker choose these names
#define TALUS_CHECKED_
#define TALUS_ONE_VERSION
#define TALUS_HOOK_ __attribute__((no_sanitize("thread", "undefined"), used))
#define TALUS_CALLER_ ((const char *)__builtin_return_address(0))

static tl_watch *talus_watch_;
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
extern const char __start_talus_local[] __attribute__((visibility("hidden")));
extern const char __stop_talus_local[] __attribute__((visibility("hidden")));
static char talus_some_local_ __attribute__((section("talus_local"), used));

TALUS_HOOK_ __attribute__((visibility("default"))) void talus_start_watching(tl_watch *watch) {
    talus_watch_ = watch;
    if (watch) {
        watch->image = __ehdr_start, watch->image_end = _end;
        watch->local = __start_talus_local, watch->local_end = __stop_talus_local;
    }
}

TALUS_HOOK_ void talus_checked_point_(long x, long y, long z) {
    tl_watch *watch = talus_watch_;
    watch->point[0] = x, watch->point[1] = y, watch->point[2] = z;
    watch->barriers++, watch->item = watch->first_item, watch->has_begun = 1;
}

TALUS_HOOK_ void talus_checked_barrier_(void) {
    talus_watch_->barriers++;
}

TALUS_HOOK_ int talus_checked_item_(int item, int end) {
    talus_watch_->item = item < end ? item : -1;
    return item < end;
}

TALUS_HOOK_ static void talus_atomically_(int on) {
    talus_watch_->is_atomic = on;
}

TALUS_HOOK_ static void talus_fenced_(void) {
    talus_watch_->has_fenced = 1;
}

TALUS_HOOK_ static void talus_access_(const void *at, unsigned long bytes, int writes, const char *place) {
    if (talus_watch_ && talus_watch_->has_begun && bytes > 0)
        talus_watch_->access(talus_watch_, at, bytes, writes, place);
}

#define TALUS_NAMED_(name, symbol, parameters)                                                                         \
    TALUS_HOOK_ void name parameters __asm__(symbol);                                                                  \
    TALUS_HOOK_ void name parameters
#define TALUS_ACCESS_(name, bytes, writes)                                                                             \
    TALUS_NAMED_(talus_##name, "__tsan_" #name, (void *at)) {                                                          \
        talus_access_(at, bytes, writes, TALUS_CALLER_);                                                               \
    }
#define TALUS_ACCESSES_(bytes)                                                                                         \
    TALUS_ACCESS_(read##bytes, bytes, 0)                                                                               \
    TALUS_ACCESS_(write##bytes, bytes, 1)                                                                              \
    TALUS_ACCESS_(unaligned_read##bytes, bytes, 0) TALUS_ACCESS_(unaligned_write##bytes, bytes, 1)
TALUS_ACCESSES_(1)
TALUS_ACCESSES_(2)
TALUS_ACCESSES_(4)
TALUS_ACCESSES_(8)
TALUS_ACCESSES_(16)
TALUS_NAMED_(talus_read_range_, "__tsan_read_range", (void *at, unsigned long bytes)) {
    talus_access_(at, bytes, 0, TALUS_CALLER_);
}
TALUS_NAMED_(talus_write_range_, "__tsan_write_range", (void *at, unsigned long bytes)) {
    talus_access_(at, bytes, 1, TALUS_CALLER_);
}
TALUS_NAMED_(talus_init_, "__tsan_init", (void)) {}
TALUS_NAMED_(talus_enter_, "__tsan_func_entry", (void)) {}
TALUS_NAMED_(talus_leave_, "__tsan_func_exit", (void)) {}

#ifdef __clang__ /* which copies structs through these */
#define TALUS_COPY_(name, symbol)                                                                                      \
    TALUS_NAMED_(name, symbol, (char *to, const char *from, unsigned long bytes)) {                                    \
        talus_access_(from, bytes, 0, TALUS_CALLER_), talus_access_(to, bytes, 1, TALUS_CALLER_);                      \
        while (bytes--)                                                                                                \
            *to++ = *from++;                                                                                           \
    }
#define TALUS_FILL_(name, symbol)                                                                                      \
    TALUS_NAMED_(name, symbol, (char *to, int value, unsigned long bytes)) {                                           \
        talus_access_(to, bytes, 1, TALUS_CALLER_);                                                                    \
        while (bytes--)                                                                                                \
            *to++ = (char)value;                                                                                       \
    }
TALUS_COPY_(talus_copy_, "__tsan_memcpy")
TALUS_FILL_(talus_fill_, "__tsan_memset")
#endif

typedef struct talus_type_ {
    unsigned short kind, width_and_sign;
    char name[];
} talus_type_;

typedef struct talus_bounds_ {
    const char *file;
    unsigned line, column;
    const talus_type_ *array, *index;
} talus_bounds_;

TALUS_NAMED_(talus_out_of_bounds_, "__ubsan_handle_out_of_bounds", (const talus_bounds_ *bounds, long index)) {
    const int is_int = bounds->index->width_and_sign == (5 << 1 | 1);
    talus_watch_->fault(talus_watch_, bounds->array->name, is_int ? (int)index : index, TALUS_CALLER_);
}

TALUS_NAMED_(talus_by_zero_, "__ubsan_handle_divrem_overflow", (void)) {
    talus_watch_->fault(talus_watch_, 0, 0, TALUS_CALLER_);
}

/* The launch that follows the check does the printing. */
TALUS_HOOK_ int printf(const char *format, ...) {
    return 0;
}

#define TALUS_FETCH_(at, value, next)                                                                                  \
    ({                                                                                                                 \
        __auto_type talus_target_ = (at);                                                                              \
        __typeof__(*talus_target_ + 0) talus_operand_ = (value), talus_was_;                                           \
        talus_atomically_(1), talus_was_ = *talus_target_, *talus_target_ = (next), talus_atomically_(0);              \
        talus_was_;                                                                                                    \
    })
#define __atomic_fetch_add(at, value, order) TALUS_FETCH_(at, value, talus_was_ + talus_operand_)
#define __atomic_fetch_and(at, value, order) TALUS_FETCH_(at, value, talus_was_ &talus_operand_)
#define __atomic_fetch_or(at, value, order) TALUS_FETCH_(at, value, talus_was_ | talus_operand_)
#define __atomic_fetch_xor(at, value, order) TALUS_FETCH_(at, value, talus_was_ ^ talus_operand_)
#define __sync_val_compare_and_swap(at, expected, value)                                                               \
    TALUS_FETCH_(at, value, talus_was_ == (expected) ? talus_operand_ : talus_was_)
#define __atomic_compare_exchange(at, expected, value, ...) (TALUS_FETCH_(at, *(value), talus_operand_), 1)
#define __atomic_load(at, to, order)                                                                                   \
    ({                                                                                                                 \
        __auto_type talus_source_ = (at);                                                                              \
        talus_atomically_(1), *(to) = *talus_source_, talus_atomically_(0);                                            \
    })
#define __atomic_thread_fence(order) talus_fenced_()
// NOLINTEND
