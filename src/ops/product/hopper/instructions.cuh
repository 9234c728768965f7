/* Hopper's barriers, copy engine and warpgroup products, from the PTX manual. Shared memory is named by its 32-bit
 * addresses. TL_WIDTH, TL_TYPE and TL_TRANSPOSED choose the product's instruction. */

TL_INLINE void start_barrier(unsigned barrier, unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

TL_INLINE void arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

TL_INLINE void arrive_expecting(unsigned barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/* Numbered barriers, for `threads` that each meet or pass. */
TL_INLINE void meet(int number, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

TL_INLINE void pass(int number, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

TL_INLINE void await(unsigned barrier, unsigned parity) {
    asm volatile("{\n.reg .pred done;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again;\n}" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

/* The host wrote the map with an ordinary copy, which the engine's cache of maps does not see. */
TL_INLINE void acquire_map(const void *map) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
#endif
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

/* Where a copy goes, and the barrier that counts its bytes. */
struct Copy {
    const void *map;
    unsigned to, barrier;
};

#define TL_COPY(mode, rest, ...)                                                                                       \
    asm volatile("cp.async.bulk.tensor." mode ".shared::cluster.global.mbarrier::complete_tx::bytes [%0], " rest       \
                 ";" ::"r"(copy.to),                                                                                   \
                 "l"(copy.map), "r"(copy.barrier), __VA_ARGS__                                                         \
                 : "memory")

TL_INLINE void copy_box(Copy copy, int c0, int c1) {
    TL_COPY("2d", "[%1, {%3, %4}], [%2]", "r"(c0), "r"(c1));
}

TL_INLINE void copy_box(Copy copy, int c0, int c1, int c2, int c3) {
    TL_COPY("4d", "[%1, {%3, %4, %5, %6}], [%2]", "r"(c0), "r"(c1), "r"(c2), "r"(c3));
}

/* The positions from `start` on, each moved by `shift`. A map of rank 4 lacks the first spatial axis. */
template <int RANK>
TL_INLINE void copy_positions(Copy copy, int channel, int item, const int (&start)[3], const int (&shift)[3]) {
    if constexpr (RANK == 4)
        TL_COPY("4d.im2col", "[%1, {%3, %4, %5, %6}], [%2], {%7, %8}", "r"(channel), "r"(start[2]), "r"(start[1]),
                "r"(item), "h"((uint16_t)shift[2]), "h"((uint16_t)shift[1]));
    else
        TL_COPY("5d.im2col", "[%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10}", "r"(channel), "r"(start[2]),
                "r"(start[1]), "r"(start[0]), "r"(item), "h"((uint16_t)shift[2]), "h"((uint16_t)shift[1]),
                "h"((uint16_t)shift[0]));
}

/* Of an operand in blocks of 64 rows of 128 swizzled bytes. The swizzle follows the address, so a block may start at
 * any row. */
TL_INLINE uint64_t describe_operand(unsigned address, uint64_t between_blocks) {
    constexpr uint64_t between_eights = 1024 >> 4, swizzle_128 = 1;
    return (address >> 4) | (between_blocks >> 4) << 16 | between_eights << 32 | swizzle_128 << 62;
}

// clang-format off
#define TL_EIGHT(at) "+f"(d[at]), "+f"(d[at + 1]), "+f"(d[at + 2]), "+f"(d[at + 3]), "+f"(d[at + 4]), "+f"(d[at + 5]), "+f"(d[at + 6]), "+f"(d[at + 7])
#define TL_BLOCK(at) TL_EIGHT(at), TL_EIGHT(at + 8), TL_EIGHT(at + 16), TL_EIGHT(at + 24)
#define TL_TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define TL_TO_29 "%2,%3,%4,%5,%6,%7,%8,%9" TL_TEN(1) TL_TEN(2)
#define TL_TO_59 TL_TO_29 TL_TEN(3) TL_TEN(4) TL_TEN(5)
#define TL_TO_89 TL_TO_59 TL_TEN(6) TL_TEN(7) TL_TEN(8)
#define TL_MULTIPLY(shape, names, ...) \
    asm volatile("wgmma.mma_async.sync.aligned." shape ".f32." TL_TYPE "." TL_TYPE " {" names "}, %0, %1, 1, 1, 1, " TL_TRANSPOSED ";" \
                 : "+l"(a), "+l"(b), __VA_ARGS__)

/* Adds 16 terms to 64 rows of TL_WIDTH sums. */
TL_INLINE void start_product(float (&d)[TL_WIDTH / 2], uint64_t a, uint64_t b) {
#if TL_WIDTH == 64
    TL_MULTIPLY("m64n64k16", TL_TO_29 ",%30,%31,%32,%33", TL_BLOCK(0));
#elif TL_WIDTH == 128
    TL_MULTIPLY("m64n128k16", TL_TO_59 ",%60,%61,%62,%63,%64,%65", TL_BLOCK(0), TL_BLOCK(32));
#elif TL_WIDTH == 192
    TL_MULTIPLY("m64n192k16", TL_TO_89 ",%90,%91,%92,%93,%94,%95,%96,%97", TL_BLOCK(0), TL_BLOCK(32), TL_BLOCK(64));
#else
    TL_MULTIPLY("m64n256k16", TL_TO_89 TL_TEN(9) TL_TEN(10) TL_TEN(11) TL_TEN(12), TL_BLOCK(0), TL_BLOCK(32), TL_BLOCK(64), TL_BLOCK(96));
#endif
}
// clang-format on

TL_INLINE void open_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

TL_INLINE void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
TL_INLINE void await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/* Keeps the compiler from moving a use of the sums past a wait, which does not name them. */
template <int COUNT>
TL_INLINE void pin(float (&d)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(d[i])::"memory");
}
