#include "core/numbers.h"
#include "sparse/workspace.h"

#include <math.h>

extern const talus_kernel_file tl_sparse_vectors, tl_sparse_vectors_f64;
#define KERNELS(vector) TL_FOR_TYPE(tl_sparse_vectors, (vector)->type)

/* The parts depend on the count alone, so a sum is the same for any number of threads. */
enum { MOST_PARTS = 1024, SPAN_UNIT = 256, LEAST_SPAN = 2048 };

/* A term that is left out is the first again, times 0, which costs no traffic. */
void tl_combine(tl_workspace *work, const talus_buffer *y, double a, const talus_buffer *u, double b,
                const talus_buffer *v, double c, const talus_buffer *w) {
    TL_RUN(work, KERNELS(y), "combine", y->count, talus_whole(y), talus_number(a), talus_whole(u), talus_number(b),
           talus_whole(v ? v : u), talus_number(c), talus_whole(w ? w : u));
}

void tl_scale_vector(tl_workspace *work, const talus_buffer *y, double factor, const talus_buffer *scales,
                     const talus_buffer *x) {
    bool narrows = y->type == TALUS_F32;
    if (x->type == y->type && !scales)
        tl_combine(work, y, factor, x, 0, NULL, 0, NULL);
    else if (!scales)
        TL_RUN(work, &tl_sparse_vectors_f64, narrows ? "to_f32" : "from_f32", y->count, talus_whole(y),
               talus_number(factor), talus_whole(x));
    else if (x->type == y->type)
        TL_RUN(work, KERNELS(y), "scale", y->count, talus_whole(y), talus_number(factor), talus_whole(x),
               talus_whole(scales));
    else
        TL_RUN(work, &tl_sparse_vectors_f64, narrows ? "scale_to_f32" : "scale_from_f32", y->count, talus_whole(y),
               talus_number(factor), talus_whole(x), talus_whole(scales));
}

void tl_step_and_turn(tl_workspace *work, const talus_buffer *x, double a, const talus_buffer *p, const talus_buffer *z,
                      double b) {
    TL_RUN(work, KERNELS(x), "step_and_turn", x->count, talus_whole(x), talus_number(a), talus_whole(p), talus_whole(z),
           talus_number(b));
}

static int64_t prepare_sum(tl_workspace *work, int64_t count) {
    if (!work->parts.memory.handle)
        work->parts = tl_take(work, TALUS_RAW, MOST_PARTS * sizeof(double));
    return tl_max(LEAST_SPAN, tl_round_up(tl_ceil_div(count, MOST_PARTS), SPAN_UNIT));
}

static double finish_sum(tl_workspace *work, int64_t count) {
    double parts[MOST_PARTS], sum = 0;
    talus_buffer used = work->parts;
    used.count = count * (int64_t)sizeof *parts;
    tl_read(work, &used, parts);
    for (int64_t i = 0; tl_works(work) && i < count; i++)
        sum += tl_wide_value(used.device, &parts[i]);
    return tl_works(work) ? sum : NAN;
}

double tl_dot(tl_workspace *work, const talus_buffer *u, const talus_buffer *v) {
    int64_t span = prepare_sum(work, u->count), groups = tl_ceil_div(u->count, span);
    TL_RUN(work, KERNELS(u), "dot_product", groups, talus_integer(u->count), talus_integer(span),
           talus_whole(&work->parts), talus_whole(u), talus_whole(v));
    return finish_sum(work, groups);
}

double tl_add_and_dot(tl_workspace *work, const talus_buffer *y, double a, const talus_buffer *u,
                      const talus_buffer *v) {
    int64_t span = prepare_sum(work, u->count), groups = tl_ceil_div(u->count, span);
    TL_RUN(work, KERNELS(u), "add_and_dot", groups, talus_integer(u->count), talus_integer(span),
           talus_whole(&work->parts), talus_whole(y), talus_number(a), talus_whole(u), talus_whole(v == y ? u : v),
           talus_integer(v == y));
    return finish_sum(work, groups);
}
