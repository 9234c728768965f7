/* The transforms of ops/product/winograd/problem.h. Each is the same along both axes, and vectors run along channels.
 * Four points are 0, 1, -1 and infinity. Six are 0, 5/8, -5/8, 3/2, -3/2 and infinity, which round several times less
 * than the usual whole numbers. A point and its negative share their even and their odd terms. */

INLINE float point_of(int points, int pair) {
    return points == 4 ? 1 : pair == 0 ? 0.625F : 1.5F;
}

INLINE float power_of(float base, int exponent) {
    float square = base * base;
    return (exponent & 1 ? base : 1) * (exponent & 2 ? square : 1) * (exponent & 4 ? square * square : 1);
}

typedef void line_transform(vec *out, const vec *in, int in_count, int out_count);

/* The values at each point of the polynomial whose coefficients are `in`. */
INLINE void evaluate(vec *out, const vec *in, int terms, int points) {
    out[0] = in[0];
    each_unrolled(pair, points / 2 - 1) {
        float x = point_of(points, pair);
        vec sums[2] = {in[0], x * in[1]};
        each_unrolled(i, terms - 2)
            sums[i % 2] += power_of(x, i + 2) * in[i + 2];
        out[2 * pair + 1] = sums[0] + sums[1];
        out[2 * pair + 2] = sums[0] - sums[1];
    }
    out[points - 1] = in[terms - 1];
}

/* Its transpose. */
INLINE void collect(vec *out, const vec *in, int points, int terms) {
    each_unrolled(pair, points / 2 - 1) {
        vec sums[2] = {in[2 * pair + 1] + in[2 * pair + 2], in[2 * pair + 1] - in[2 * pair + 2]};
        each_unrolled(i, terms) {
            vec term = power_of(point_of(points, pair), i) * sums[i % 2];
            out[i] = pair == 0 ? term : out[i] + term;
        }
    }
    out[0] += in[0];
    out[terms - 1] += in[points - 1];
}

/* The transpose of interpolation: each row holds the coefficients of one of Lagrange's polynomials. */
INLINE void spread(vec *out, const vec *in, int points, int same) {
    (void)same;
    if (points == 4) {
        out[0] = in[0] - in[2];
        out[1] = 0.5F * (in[2] + in[1]);
        out[2] = 0.5F * (in[2] - in[1]);
        out[3] = in[3] - in[1];
        return;
    }
    float squares[2] = {power_of(point_of(6, 0), 2), power_of(point_of(6, 1), 2)};
    float sum = squares[0] + squares[1], product = squares[0] * squares[1];
    out[0] = in[0] - sum / product * in[2] + 1 / product * in[4];
    each_unrolled(pair, 2) {
        float scale = 0.5F / (squares[pair] * (squares[pair] - squares[1 - pair]));
        vec even = scale * (in[4] - squares[1 - pair] * in[2]), odd = in[3] - squares[1 - pair] * in[1];
        out[2 * pair + 1] = even + scale * point_of(6, pair) * odd;
        out[2 * pair + 2] = even - scale * point_of(6, pair) * odd;
    }
    out[5] = in[5] - sum * in[3] + product * in[1];
}

INLINE void transform(const tl_patch *given, line_transform *along, int in_count, int out_count) {
    const tl_patch patch = *given;
    for (int64_t channel = 0; channel < patch.channels; channel += LANES) {
        vec half[TL_MOST_POINTS][TL_MOST_POINTS], in[TL_MOST_POINTS], out[TL_MOST_POINTS];
        each_unrolled(column, in_count) {
            each_unrolled(row, in_count)
                in[row] = load(patch.from[row * in_count + column] + patch.offset + channel);
            along(out, in, in_count, out_count);
            each_unrolled(row, out_count)
                half[row][column] = out[row];
        }
        each_unrolled(row, out_count) {
            float *to = patch.to + row * patch.row_pitch + channel + (uint64_t)channel / TL_MOST_LANES * patch.gap;
            HOLD(to);
            along(out, half[row], in_count, out_count);
            each_unrolled(column, out_count)
                store(to + column * patch.pitch, out[column]);
        }
    }
}

#define TRANSFORM(along, in_count, out_count)                                                                          \
    static void along##_##in_count##_##out_count(const tl_patch *patch) {                                              \
        transform(patch, along, in_count, out_count);                                                                  \
    }
#define BOTH_WAYS(points, terms) TRANSFORM(evaluate, terms, points) TRANSFORM(collect, points, terms)
TRANSFORM(spread, 4, 4)
TRANSFORM(spread, 6, 6)
BOTH_WAYS(4, 2)
BOTH_WAYS(4, 3)
BOTH_WAYS(6, 2)
BOTH_WAYS(6, 3)
BOTH_WAYS(6, 4)
BOTH_WAYS(6, 5)

#define TRANSFORMS                                                                                                     \
    {                                                                                                                  \
        {spread_4_4, {[2] = evaluate_2_4, evaluate_3_4}, {[2] = collect_4_2, collect_4_3}}, {                          \
            spread_6_6, {[2] = evaluate_2_6, evaluate_3_6, evaluate_4_6, evaluate_5_6}, {                              \
                [2] = collect_6_2, collect_6_3, collect_6_4, collect_6_5                                               \
            }                                                                                                          \
        }                                                                                                              \
    }
