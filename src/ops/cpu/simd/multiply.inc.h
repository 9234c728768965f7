/* The inner loops of matrix products. The includer defines ACCUMULATORS, the registers that a tile may take. */

INLINE void write_row(const tl_strip *strip, int64_t row, const vec *sums, int vectors) {
    float *c = strip->c + strip->c_rows[row];
    if (strip->adds) {
        each_unrolled(j, vectors - 1)
            store(c + j * LANES, load(c + j * LANES) + sums[j]);
        c += (vectors - 1) * LANES;
        store(c, load(c) + keep(first_lanes(strip->last_lanes), sums[vectors - 1]));
    } else {
        each_unrolled(j, vectors)
            store(c + j * LANES, sums[j]);
    }
}

INLINE void prefetch(const char *line) {
    __builtin_prefetch(line, 0, 2);
}

/* Left to itself, GCC reorders a tile's multiply-adds and copies its sums from register to register, which can halve
 * the speed. So on x86 each vector of a step is tied to a numbered register. */
#if defined(__FMA__) && !defined(__SANITIZE_ADDRESS__)
#if defined(__AVX512F__)
#define REGISTER "zmm"
#else
#define REGISTER "ymm"
#endif
#define TIE(number)                                                                                                    \
    case number: {                                                                                                     \
        register vec in_register __asm__(REGISTER #number) = v;                                                        \
        __asm__ volatile("" : "+v"(in_register));                                                                      \
        return in_register;                                                                                            \
    }
#define TIE_FOUR(i, j, k, l) TIE(i) TIE(j) TIE(k) TIE(l)
INLINE vec tied(vec v, int number) {
    switch (number) {
        TIE_FOUR(0, 1, 2, 3)
        TIE_FOUR(4, 5, 6, 7)
        TIE_FOUR(8, 9, 10, 11)
        TIE_FOUR(12, 13, 14, 15)
#if defined(__AVX512F__)
        TIE_FOUR(16, 17, 18, 19)
        TIE_FOUR(20, 21, 22, 23)
        TIE_FOUR(24, 25, 26, 27)
        TIE(28)
#endif
    default: return v;
    }
}
#else
INLINE vec tied(vec v, int number) {
    (void)number;
    return v;
}
#endif

INLINE void add_step(vec sums[][TL_MOST_TILE_VECTORS], const float *const *a, int64_t column, const float *b, int rows,
                     int vectors) {
    vec of_b[TL_MOST_TILE_VECTORS];
    each_unrolled(j, vectors)
        of_b[j] = tied(load(b + j * LANES), ACCUMULATORS + 1 + j);
    each_unrolled(i, rows) {
        vec of_a = tied(splat(a[i][column]), ACCUMULATORS);
        each_unrolled(j, vectors)
            sums[i][j] = tied(sums[i][j] + of_a * of_b[j], i * vectors + j);
    }
}

/* Whether a step lasts as long as memory takes over a line. If not, a line for two steps is the fastest pace. */
enum { HAS_LONG_STEPS = ACCUMULATORS > 12 };

/* Rows past the strip's end are computed, but not written. */
INLINE void multiply_tile(const tl_strip *strip, int64_t first, const tl_lines *ahead, int64_t ahead_count, int rows,
                          int vectors) {
    vec sums[TL_MOST_TILE_ROWS][TL_MOST_TILE_VECTORS];
    const float *a[TL_MOST_TILE_ROWS];
    each_unrolled(i, rows) {
        a[i] = strip->a + strip->a_rows[first + i];
        HOLD(a[i]);
        each_unrolled(j, vectors)
            sums[i][j] = (vec){0};
    }
    const float *b = strip->b;
    const int64_t *column = strip->a_columns, *end = column + strip->depth;
    int64_t width = (int64_t)vectors * LANES,
            pace = strip->hurries || !HAS_LONG_STEPS ? TL_CACHE_LINE : TL_CACHE_LINE / 2;
    const char *line = NULL, *stop = NULL;
    const tl_lines *volatile next = ahead, *volatile const none = ahead + ahead_count; /* registers are scarce */
    for (; column < end - 1; column += 2, b += 2 * width) {
        if (line >= stop) {
            const tl_lines *lines = next;
            if (lines == none)
                break;
            line = lines->first;
            stop = lines->end;
            next = lines + 1;
        }
        each_unrolled(k, 2) {
            if (k == 0 || HAS_LONG_STEPS) {
                prefetch(line);
                line += pace;
            }
            add_step(sums, a, column[k], b + k * width, rows, vectors);
        }
    }
    for (const int64_t *last = end - ((end - column) & 3); column < last; column += 4, b += 4 * width)
        each_unrolled(k, 4)
            add_step(sums, a, column[k], b + k * width, rows, vectors);
    for (; column < end; column++, b += width)
        add_step(sums, a, *column, b, rows, vectors);
    each_unrolled(i, rows)
        if (first + i < strip->rows)
            write_row(strip, first + i, sums[i], vectors);
}

/* How many entries of `ahead` to prefetch during each of `turns` turns. */
INLINE int64_t ahead_per_turn(const tl_strip *strip, int64_t turns) {
    return (uint32_t)(strip->ahead_count + turns - 1) / (uint32_t)turns;
}

INLINE void multiply(const tl_strip *given, int vectors) {
    const tl_strip strip = *given;
    int rows = ACCUMULATORS / vectors < TL_MOST_TILE_ROWS ? ACCUMULATORS / vectors : TL_MOST_TILE_ROWS;
    int64_t quota = ahead_per_turn(&strip, tl_ceil_div(strip.rows, rows)), fetched = 0;
    for (int64_t first = 0; first < strip.rows; first += rows) {
        int64_t count = tl_min(quota, strip.ahead_count - fetched);
        if (strip.rows - first > rows / 2)
            multiply_tile(&strip, first, strip.ahead + fetched, count, rows, vectors);
        else
            multiply_tile(&strip, first, strip.ahead, 0, rows / 2, vectors);
        fetched += count;
    }
}

INLINE uint64_t lowest_bit(uint64_t mask) {
#if defined(__x86_64__)
    uint64_t bit; /* the built-in costs two instructions more, to clear and to widen its result */
    __asm__("rep bsf %1, %0" : "=r"(bit) : "r"(mask) : "cc");
    return bit;
#else
    return (uint64_t)__builtin_ctzll(mask);
#endif
}

/* Takes the step of the lowest bit, and gives the rest of the mask. */
INLINE uint64_t add_nonzero(vec *sums, uint64_t mask, const float *a, const float *b, uint64_t b_row_bytes,
                            int vectors) {
    uint64_t k = lowest_bit(mask);
    vec of_a = splat(a[k]);
    b = (const float *)((const char *)b + k * b_row_bytes);
    HOLD(b);
    each_unrolled(j, vectors)
        sums[j] += of_a * load(b + j * LANES);
    return mask & (mask - 1);
}

/* One row at a time, as each has its own zeros. Every multiply-add loads its part of b, which must be in L1. */
INLINE void multiply_nonzeros(const tl_strip *given, int vectors) {
    const tl_strip strip = *given;
    int64_t quota = ahead_per_turn(&strip, strip.rows), fetched = 0;
    uint64_t b_row_bytes = (uint64_t)vectors * sizeof(vec);
    HOLD(b_row_bytes);
    for (int64_t row = 0; row < strip.rows; row++) {
        vec sums[TL_MOST_PANEL_VECTORS];
        each_unrolled(j, vectors)
            sums[j] = (vec){0};
        const float *a = strip.a + row * strip.a_pitch;
        HOLD(a);
        uint64_t mask = strip.masks[row] | strip.forced;
        for (int64_t last = tl_min(fetched + quota, strip.ahead_count); fetched < last; fetched++) {
            tl_lines lines = strip.ahead[fetched];
            for (const char *line = lines.first; line < lines.end; line += TL_CACHE_LINE) {
                prefetch(line);
                if (mask)
                    mask = add_nonzero(sums, mask, a, strip.b, b_row_bytes, vectors);
                if (mask)
                    mask = add_nonzero(sums, mask, a, strip.b, b_row_bytes, vectors);
            }
        }
        while (mask)
            mask = add_nonzero(sums, mask, a, strip.b, b_row_bytes, vectors);
        write_row(&strip, row, sums, vectors);
    }
}

#define FOR_WIDTH(kernel, vectors)                                                                                     \
    static void kernel##_##vectors(const tl_strip *strip) {                                                            \
        if ((vectors) <= most_for_##kernel)                                                                            \
            kernel(strip, vectors);                                                                                    \
    }

enum { most_for_multiply = TILE_VECTORS, most_for_multiply_nonzeros = PANEL_VECTORS };

#define TILE_WIDTHS(X, kernel) X(kernel, 1) X(kernel, 2) X(kernel, 3) X(kernel, 4)
#define PANEL_WIDTHS(X, kernel)                                                                                        \
    TILE_WIDTHS(X, kernel)                                                                                             \
    X(kernel, 5)                                                                                                       \
    X(kernel, 6)                                                                                                       \
    X(kernel, 7) X(kernel, 8) X(kernel, 9) X(kernel, 10) X(kernel, 11) X(kernel, 12) X(kernel, 13) X(kernel, 14)
TILE_WIDTHS(FOR_WIDTH, multiply)
PANEL_WIDTHS(FOR_WIDTH, multiply_nonzeros)
