#include "optim/history.h"

#include <math.h>
#include <string.h>

talus_status tl_history_open(tl_history *history, int capacity, bool is_bounded) {
    *history = (tl_history){.capacity = capacity, .is_bounded = is_bounded};
    tl_arena *arena = &history->arena;
    size_t vectors = 2 * (size_t)capacity, bounded = is_bounded ? vectors : 1;
    history->curvatures = tl_arena_alloc(arena, (size_t)capacity, sizeof(double));
    history->stiffenings = tl_arena_alloc(arena, (size_t)capacity, sizeof(double));
    history->split = tl_arena_alloc(arena, vectors * vectors, sizeof(double));
    history->whole = tl_arena_alloc(arena, bounded * bounded, sizeof(double));
    history->gradient_products = tl_arena_alloc(arena, vectors, sizeof(double));
    history->system.values = tl_arena_alloc(arena, bounded * bounded, sizeof(double));
    history->system.pivots = tl_arena_alloc(arena, bounded, sizeof(int));
    history->weights = tl_arena_alloc(arena, bounded, sizeof(double));
    history->work = tl_arena_alloc(arena, bounded, sizeof(double));
    bool has_all = history->curvatures && history->stiffenings && history->split && history->whole &&
                   history->gradient_products && history->system.values && history->system.pivots && history->weights &&
                   history->work;
    return has_all ? TALUS_OK : tl_out_of_memory();
}

void tl_history_close(tl_history *history) {
    tl_arena_release(&history->arena);
}

void tl_history_forget(tl_history *history) {
    history->oldest = history->count = history->slots_used = 0;
}

static int slot_of(const tl_history *history, int age) {
    int slot = history->oldest + age;
    return slot < history->capacity ? slot : slot - history->capacity;
}

/* The place of a vector, from its number among the living ones, oldest first. */
static int vector_of(const tl_history *history, int living) {
    return 2 * slot_of(history, living / 2) + living % 2;
}

static double *entry(const tl_history *history, double *matrix, int row, int column) {
    return &matrix[(size_t)row * 2 * (size_t)history->capacity + (size_t)column];
}

static void set_both(const tl_history *history, double *matrix, int row, int column, double value) {
    *entry(history, matrix, row, column) = *entry(history, matrix, column, row) = value;
}

int tl_history_make_room(tl_history *history) {
    if (history->count == history->capacity) {
        history->oldest = slot_of(history, 1);
        history->count--;
    }
    int slot = slot_of(history, history->count);
    if (slot == history->slots_used)
        history->slots_used++;
    return slot;
}

void tl_history_take(tl_history *history, const double *products, int probes, const tl_pair *pair) {
    for (int vector = 0; vector < 2 * history->slots_used; vector++)
        history->gradient_products[vector] = products[vector * probes + TL_BY_GRADIENT];
    double scale = pair->curvature / (pair->stiffening * pair->y_squares);
    if (!(pair->curvature > pair->least_curvature) || !isnormal(scale))
        return;
    int slot = slot_of(history, history->count++), s = 2 * slot, y = s + 1;
    history->curvatures[slot] = pair->curvature;
    history->stiffenings[slot] = pair->stiffening;
    history->scale = scale;
    for (int living = 0; living < 2 * history->count; living++) {
        int vector = vector_of(history, living);
        const double *by = &products[vector * probes];
        set_both(history, history->split, y, vector, -by[TL_BY_FREE_Y]);
        if (!history->is_bounded)
            continue;
        set_both(history, history->whole, y, vector, 0);
        if (vector != y) {
            set_both(history, history->split, s, vector, by[TL_BY_HELD_S]);
            set_both(history, history->whole, s, vector, by[TL_BY_S]);
        }
    }
}

void tl_history_shift(tl_history *history, const double *products, int stride) {
    for (int row = 0; row < 2 * history->slots_used; row++)
        for (int column = 0; column <= row; column++)
            set_both(history, history->split, row, column,
                     *entry(history, history->split, row, column) + products[(size_t)row * (size_t)stride + column]);
}

static bool all_finite(const tl_history *history, const double *coefficients) {
    for (int vector = 0; vector < 2 * history->slots_used; vector++)
        if (!isfinite(coefficients[vector]))
            return false;
    return true;
}

/* The two-loop recursion, on products in place of vectors. */
bool tl_history_direction(tl_history *history, double *coefficients) {
    memset(coefficients, 0, 2 * (size_t)history->slots_used * sizeof *coefficients);
    for (int age = history->count - 1; age >= 0; age--) {
        int s = vector_of(history, 2 * age);
        const double *with_s = entry(history, history->split, s, 0);
        double product = history->gradient_products[s];
        for (int later = age + 1; later < history->count; later++) {
            int y = vector_of(history, 2 * later + 1);
            product += with_s[y] * coefficients[y];
        }
        coefficients[s + 1] = product / history->curvatures[s / 2];
    }
    for (int age = 0; age < history->count; age++) {
        int y = vector_of(history, 2 * age + 1);
        const double *with_y = entry(history, history->split, y, 0);
        double product = history->gradient_products[y], earlier = 0;
        for (int other = 0; other < history->count; other++) {
            int s = vector_of(history, 2 * other);
            product += with_y[s + 1] * coefficients[s + 1];
            earlier += other < age ? with_y[s] * coefficients[s] : 0;
        }
        coefficients[y - 1] = (history->scale * product + earlier) / history->curvatures[y / 2] -
                              coefficients[y] / history->stiffenings[y / 2];
    }
    for (int slot = 0; slot < history->slots_used; slot++)
        coefficients[2 * slot + 1] *= history->scale;
    return all_finite(history, coefficients);
}

/* Pairs differ in size by many powers of ten, so each row and column is weighted to be free of units. */
static bool factor(tl_history *history, double *matrix) {
    int size = history->system.size = 2 * history->count;
    double *weights = history->weights;
    for (int i = 0; i < size; i++)
        weights[i] = 1 / (sqrt(history->curvatures[slot_of(history, i / 2)]) * (i % 2 ? 1 : history->scale));
    for (int i = 0; i < size; i++) {
        const double *row = entry(history, matrix, vector_of(history, i), 0);
        for (int j = 0; j < size; j++)
            history->system.values[i * size + j] =
                history->scale * weights[i] * row[vector_of(history, j)] * weights[j];
        if (i % 2)
            history->system.values[i * size + i] -= 1 / history->stiffenings[slot_of(history, i / 2)];
    }
    return tl_dense_factor(&history->system);
}

/* Leaves the solution in `work`. */
static void solve(tl_history *history, const double *right) {
    for (int i = 0; i < history->system.size; i++)
        history->work[i] = history->weights[i] * right[vector_of(history, i)];
    tl_dense_solve(&history->system, history->work);
    for (int i = 0; i < history->system.size; i++)
        history->work[i] *= history->weights[i];
}

bool tl_history_free_direction(tl_history *history, const double *free_gradient, const double *held_step,
                               double *coefficients) {
    if (!factor(history, history->split))
        return false;
    for (int vector = 0; vector < 2 * history->slots_used; vector++)
        coefficients[vector] = held_step[vector] - history->scale * free_gradient[vector];
    solve(history, coefficients);
    memset(coefficients, 0, 2 * (size_t)history->slots_used * sizeof *coefficients);
    for (int i = 0; i < history->system.size; i++)
        coefficients[vector_of(history, i)] = history->scale * history->work[i];
    return all_finite(history, coefficients);
}

bool tl_history_factor_model(tl_history *history) {
    return factor(history, history->whole);
}

double tl_history_model_product(tl_history *history, const double *a, const double *b) {
    solve(history, b);
    double product = 0;
    for (int i = 0; i < history->system.size; i++)
        product += a[vector_of(history, i)] * history->work[i];
    return product;
}
