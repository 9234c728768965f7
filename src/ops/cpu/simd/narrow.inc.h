/* The body of ops/cpu/narrow.h, for AVX-512 BF16 and for AMX. Their few instructions are spelled out, so that the rest
 * of the file is built for plain AVX-512, and so that the compiler knows that tiles read and write memory. */
#include "ops/cpu/narrow.h"

enum { TILE_SIDE = 16, DOT_ROWS = 4 };

/* `low` fills the first half. */
INLINE vec narrowed(vec low, vec high) {
    vec both;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(low), "v"(high));
    return both;
}

INLINE vec add_dots(vec sum, vec a, vec b) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#define ZERO_TILE(tile) __asm__ volatile("tilezero %%tmm" #tile : :)
#define LOAD_TILE(tile, from, pitch)                                                                                   \
    __asm__ volatile("tileloadd (%0,%1,4), %%tmm" #tile : : "r"(from), "r"(pitch) : "memory")
#define STORE_TILE(tile, to, pitch)                                                                                    \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,4)" : : "r"(to), "r"(pitch) : "memory")
#define ADD_TILES(sum, a, b) __asm__ volatile("tdpbf16ps %%tmm" #b ", %%tmm" #a ", %%tmm" #sum : :)

/* Eight tiles, each of 16 rows of 64 bytes. */
static void configure_tiles(void) {
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

static void release_tiles(void) {
    __asm__ volatile("tilerelease");
}

static void narrow_rows(float *to, const float *from, int64_t pitch, int64_t rows) {
    for (; rows > 0; rows--, from += pitch)
        for (int64_t i = 0; i < pitch; i += 2 * LANES, to += LANES)
            store(to, narrowed(load(from + i), i + LANES < pitch ? load(from + i + LANES) : (vec){0}));
}

static void pair_rows(float *to, const float *from, int64_t pitch, int64_t rows) {
    const ivec lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, partners = lanes | (lanes + 16) << 16;
    for (int64_t row = 0; row < TL_NARROW_STEP; row += 2, from += 2 * pitch) {
        for (int64_t i = 0; i < pitch; i += LANES, to += LANES) {
            vec both =
                narrowed(row < rows ? load(from + i) : (vec){0}, row + 1 < rows ? load(from + pitch + i) : (vec){0});
            store(to, (vec)_mm512_permutexvar_epi16((__m512i)partners, (__m512i)both));
        }
    }
}

/* Prefetches `count` more entries of the strip's list. */
INLINE void fetch_ahead(tl_strip *strip, int64_t count) {
    for (count = tl_min(count, strip->ahead_count), strip->ahead_count -= count; count > 0; count--, strip->ahead++)
        for (const char *line = strip->ahead->first; line < strip->ahead->end; line += TL_CACHE_LINE)
            prefetch(line);
}

INLINE void multiply_dots(const tl_strip *given, int vectors) {
    tl_strip strip = *given;
    int64_t quota = ahead_per_turn(&strip, tl_ceil_div(strip.rows, DOT_ROWS));
    for (int64_t first = 0; first < strip.rows; first += DOT_ROWS) {
        vec sums[DOT_ROWS][TL_MOST_TILE_VECTORS] = {0};
        fetch_ahead(&strip, quota);
        for (int64_t k = 0; k < (strip.depth + 1) / 2; k++)
            each_unrolled(i, DOT_ROWS) {
                vec of_a = _mm512_set1_ps(strip.a[(first + i) * strip.a_pitch + k]);
                each_unrolled(j, vectors)
                    sums[i][j] = add_dots(sums[i][j], of_a, load(strip.b + (k * vectors + j) * LANES));
            }
        each_unrolled(i, DOT_ROWS)
            if (first + i < strip.rows)
                write_row(&strip, first + i, sums[i], vectors);
    }
}

/* Two tiles of rows by one or two of columns. */
INLINE void multiply_square(tl_strip *strip, const float *a, const float *b, float *sums, int64_t pitch, bool is_wide,
                            int64_t quota) {
    ZERO_TILE(0);
    ZERO_TILE(1);
    ZERO_TILE(2);
    ZERO_TILE(3);
    for (int64_t k = 0; k < strip->a_pitch; k += TILE_SIDE) {
        LOAD_TILE(4, a + k, strip->a_pitch);
        LOAD_TILE(6, b + k * pitch, pitch);
        ADD_TILES(0, 4, 6);
        LOAD_TILE(5, a + TILE_SIDE * strip->a_pitch + k, strip->a_pitch);
        ADD_TILES(1, 5, 6);
        if (is_wide) {
            LOAD_TILE(7, b + k * pitch + TILE_SIDE, pitch);
            ADD_TILES(2, 4, 7);
            ADD_TILES(3, 5, 7);
        }
        fetch_ahead(strip, quota);
    }
    STORE_TILE(0, sums, pitch);
    STORE_TILE(1, sums + TILE_SIDE * pitch, pitch);
    if (is_wide) {
        STORE_TILE(2, sums + TILE_SIDE, pitch);
        STORE_TILE(3, sums + TILE_SIDE * pitch + TILE_SIDE, pitch);
    }
}

INLINE void multiply_tiles(const tl_strip *given, int vectors) {
    tl_strip strip = *given;
    int64_t squares = tl_ceil_div(strip.rows, TL_NARROW_STEP) * ((vectors + 1) / 2);
    int64_t quota = ahead_per_turn(&strip, squares * strip.a_pitch / TILE_SIDE);
    for (int64_t first = 0; first < strip.rows; first += TL_NARROW_STEP) {
        vec sums[TL_NARROW_STEP * TL_MOST_TILE_VECTORS];
        for (int j = 0; j < vectors; j += 2)
            multiply_square(&strip, strip.a + first * strip.a_pitch, strip.b + j * LANES, (float *)(sums + j),
                            vectors * LANES, j + 1 < vectors, quota);
        for (int64_t i = 0; i < tl_min(TL_NARROW_STEP, strip.rows - first); i++)
            write_row(&strip, first + i, sums + i * vectors, vectors);
    }
}

enum { most_for_multiply_dots = TILE_VECTORS, most_for_multiply_tiles = TILE_VECTORS };
TILE_WIDTHS(FOR_WIDTH, multiply_dots)
TILE_WIDTHS(FOR_WIDTH, multiply_tiles)

const tl_narrow_kernels tl_narrow_dots = {
    "AVX-512 BF16", narrow_rows, pair_rows, {TILE_WIDTHS(LIST_WIDTH, multiply_dots)}, NULL, NULL};
const tl_narrow_kernels tl_narrow_tiles = {
    "AMX", narrow_rows, pair_rows, {TILE_WIDTHS(LIST_WIDTH, multiply_tiles)}, configure_tiles, release_tiles};
