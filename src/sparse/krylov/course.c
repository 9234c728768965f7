#include "sparse/krylov/course.h"

#include <math.h>

static const double real_gain = 0.9;

tl_course tl_course_begin(tl_krylov *job, const talus_buffer *r, const talus_buffer *x, int vector_count) {
    job->iterations = 0;
    job->residual = sqrt(tl_dot(job->work, r, r));
    job->end = job->residual <= job->goal ? TL_KRYLOV_REACHED
               : job->max_iterations > 0  ? TL_KRYLOV_RUNNING
                                          : TL_KRYLOV_AT_LIMIT;
    tl_course course = {
        .job = job, .x = x, .keeps_best = job->keeps_best, .least_residual = job->residual, .last_gain = job->residual};
    tl_zero(job->work, x);
    for (int i = 0; i < vector_count; i++)
        course.vectors[i] = tl_take(job->work, x->type, x->count);
    return course;
}

/* The best x is copied only when the iteration is about to leave it for a worse. */
static void keep_best(tl_course *course, double residual) {
    tl_krylov *job = course->job;
    if (residual < course->least_residual) {
        course->least_residual = residual;
    } else if (course->keeps_best && job->residual <= course->least_residual) {
        if (!course->best.count)
            course->best = tl_take(job->work, course->x->type, course->x->count);
        tl_copy(job->work, &course->best, course->x);
    }
}

void tl_course_count(tl_course *course, double residual) {
    tl_krylov *job = course->job;
    keep_best(course, residual);
    job->residual = residual;
    job->iterations++;
    if (residual < real_gain * course->last_gain) {
        course->last_gain = residual;
        course->last_gain_at = job->iterations;
    }
    bool is_stopped = tl_works(job->work) && job->on_iteration && !job->on_iteration(job, job->user);
    if (is_stopped)
        job->end = TL_KRYLOV_STOPPED;
    else if (residual <= job->goal)
        job->end = TL_KRYLOV_REACHED;
    else if (!isfinite(residual))
        job->end = TL_KRYLOV_BROKE_DOWN;
    else if (job->iterations >= job->max_iterations)
        job->end = TL_KRYLOV_AT_LIMIT;
    else if (job->patience && job->iterations - course->last_gain_at >= job->patience)
        job->end = TL_KRYLOV_STALLED;
}

talus_status tl_course_finish(tl_course *course) {
    tl_krylov *job = course->job;
    if (course->best.count && !(job->residual <= course->least_residual)) {
        tl_copy(job->work, course->x, &course->best);
        job->residual = course->least_residual;
    }
    tl_give_back(job->work, &course->best);
    for (int i = 0; i < TL_MOST_COURSE_VECTORS; i++)
        tl_give_back(job->work, &course->vectors[i]);
    return job->work->status;
}

static void apply(tl_workspace *work, tl_linear_map map, const talus_buffer *x, const talus_buffer *y) {
    if (tl_works(work))
        tl_work_note(work, map.apply(map.state, x, y));
}

void tl_course_multiply(const tl_course *course, const talus_buffer *x, const talus_buffer *y) {
    apply(course->job->work, course->job->a, x, y);
}

const talus_buffer *tl_course_precondition(const tl_course *course, const talus_buffer *r, const talus_buffer *z) {
    if (!course->job->preconditioner.apply)
        return r;
    apply(course->job->work, course->job->preconditioner, r, z);
    return z;
}

bool tl_course_can_divide(const tl_course *course, double number) {
    if (!isnormal(number))
        course->job->end = TL_KRYLOV_BROKE_DOWN;
    return isnormal(number);
}
