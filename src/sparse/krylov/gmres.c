/* Restarted GMRES (Saad and Schultz, 1986), preconditioned on the right, with modified Gram-Schmidt. */
#include "sparse/krylov/course.h"

#include "core/arena.h"

#include <math.h>

typedef struct arnoldi {
    talus_buffer *basis; /* each is taken when it is first needed */
    double *triangle;    /* by columns, packed */
    double *cosines, *sines, *side;
} arnoldi;

static double *column_of(const arnoldi *space, int64_t j) {
    return space->triangle + j * (j + 1) / 2;
}

/* Makes column j, and basis vector j + 1 but for its scaling. Gives that one's length. */
static double extend(tl_course *course, const arnoldi *space, int64_t j) {
    tl_workspace *work = course->job->work;
    talus_buffer *next = &space->basis[j + 1];
    if (!next->count)
        *next = tl_take(work, course->x->type, course->x->count);
    tl_course_multiply(course, tl_course_precondition(course, &space->basis[j], &course->vectors[0]), next);
    double *column = column_of(space, j), along = tl_dot(work, next, &space->basis[0]);
    for (int64_t i = 0; i <= j; i++) {
        column[i] = along;
        along = tl_add_and_dot(work, next, -along, &space->basis[i], &space->basis[i + 1]);
    }
    return sqrt(along);
}

static bool rotate(const tl_course *course, const arnoldi *space, int64_t j, double below) {
    double *column = column_of(space, j);
    for (int64_t i = 0; i < j; i++) {
        double upper = space->cosines[i] * column[i] + space->sines[i] * column[i + 1];
        column[i + 1] = space->cosines[i] * column[i + 1] - space->sines[i] * column[i];
        column[i] = upper;
    }
    double length = hypot(column[j], below);
    if (!tl_course_can_divide(course, length))
        return false;
    space->cosines[j] = column[j] / length;
    space->sines[j] = below / length;
    column[j] = length;
    space->side[j + 1] = -space->sines[j] * space->side[j];
    space->side[j] *= space->cosines[j];
    return true;
}

/* Adds the best of the first `count` directions to x, and gives what was added. */
static const talus_buffer *move(tl_course *course, const arnoldi *space, int64_t count) {
    tl_workspace *work = course->job->work;
    const talus_buffer *sum = &course->vectors[1];
    tl_zero(work, sum);
    for (int64_t j = count - 1; j >= 0; j--) {
        const double *column = column_of(space, j), weight = space->side[j] / column[j];
        for (int64_t i = 0; i < j; i++)
            space->side[i] -= weight * column[i];
        tl_combine(work, sum, 1, sum, weight, &space->basis[j], 0, NULL);
    }
    const talus_buffer *step = tl_course_precondition(course, sum, &course->vectors[0]);
    tl_combine(work, course->x, 1, course->x, 1, step, 0, NULL);
    return step;
}

static void cycle(tl_course *course, const arnoldi *space, const talus_buffer *r) {
    tl_krylov *job = course->job;
    space->side[0] = job->residual;
    tl_scale_vector(job->work, &space->basis[0], 1 / job->residual, NULL, r);
    int64_t count = 0;
    while (count < job->restart && tl_course_goes_on(course)) {
        double length = extend(course, space, count);
        if (!rotate(course, space, count, length))
            break;
        tl_course_count(course, fabs(space->side[++count]));
        if (tl_course_goes_on(course))
            tl_scale_vector(job->work, &space->basis[count], 1 / length, NULL, &space->basis[count]);
    }
    const talus_buffer *step = move(course, space, count);
    if (!tl_course_goes_on(course))
        return;
    tl_course_multiply(course, step, &space->basis[0]);
    job->residual = sqrt(tl_add_and_dot(job->work, r, -1, &space->basis[0], r));
    if (job->residual <= job->goal)
        job->end = TL_KRYLOV_REACHED;
}

talus_status tl_gmres(tl_krylov *job, const talus_buffer *r, const talus_buffer *x) {
    size_t size = (size_t)job->restart + 1;
    tl_arena arena = {0};
    arnoldi space = {tl_arena_alloc(&arena, size, sizeof(talus_buffer)),
                     tl_arena_alloc(&arena, size * size / 2, sizeof(double)),
                     tl_arena_alloc(&arena, size, sizeof(double)), tl_arena_alloc(&arena, size, sizeof(double)),
                     tl_arena_alloc(&arena, size, sizeof(double))};
    if (!space.basis || !space.triangle || !space.cosines || !space.sines || !space.side) {
        tl_arena_release(&arena);
        return job->work->status = tl_out_of_memory();
    }
    tl_course course = tl_course_begin(job, r, x, 2);
    course.keeps_best = false; /* its residual never grows */
    space.basis[0] = tl_take(job->work, x->type, x->count);
    while (tl_course_goes_on(&course))
        cycle(&course, &space, r);
    for (size_t i = 0; i < size; i++)
        tl_give_back(job->work, &space.basis[i]);
    tl_arena_release(&arena);
    return tl_course_finish(&course);
}
