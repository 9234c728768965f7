/* Conjugate gradients (Hestenes and Stiefel, 1952). Operator and preconditioner may each be definite of either sign. */
#include "sparse/krylov/course.h"

#include <float.h>
#include <math.h>

/* A direction may have no curvature because its product is nothing, or because the operator has both signs. This spoils
 * the direction. */
static tl_krylov_end explain_flatness(const tl_course *course, double negligible) {
    const talus_buffer *p = &course->vectors[0], *q = &course->vectors[1];
    double square = tl_dot(course->job->work, q, tl_course_precondition(course, q, p));
    return fabs(square) <= fabs(negligible) ? TL_KRYLOV_SINGULAR : TL_KRYLOV_INDEFINITE;
}

/* The directions' Rayleigh quotients lie among the preconditioned operator's eigenvalues. */
static bool check_curvature(const tl_course *course, double curvature, double length, double *largest) {
    double rounding = 16 * (course->x->type == TALUS_F64 ? DBL_EPSILON : FLT_EPSILON), quotient = curvature / length;
    if (!isfinite(quotient))
        course->job->end = TL_KRYLOV_BROKE_DOWN;
    else if (fabs(quotient) <= rounding * fabs(*largest))
        course->job->end = explain_flatness(course, 1000 * rounding * length * *largest * *largest);
    else if (*largest != 0 && (quotient < 0) != (*largest < 0))
        course->job->end = TL_KRYLOV_INDEFINITE;
    else if (fabs(quotient) > fabs(*largest))
        *largest = quotient;
    return tl_course_goes_on(course);
}

talus_status tl_cg(tl_krylov *job, const talus_buffer *r, const talus_buffer *x) {
    tl_workspace *work = job->work;
    tl_course course = tl_course_begin(job, r, x, 2);
    if (!tl_course_goes_on(&course))
        return tl_course_finish(&course);
    const talus_buffer *p = &course.vectors[0], *q = &course.vectors[1], *z = tl_course_precondition(&course, r, p);
    if (z != p)
        tl_copy(work, p, z);
    double rz = tl_dot(work, r, p), length = rz,
           largest = 0; /* `length` is p's, squared, in the preconditioner's norm */
    while (tl_course_goes_on(&course) && tl_course_can_divide(&course, rz)) {
        tl_course_multiply(&course, p, q);
        double curvature = tl_dot(work, p, q);
        if (!check_curvature(&course, curvature, length, &largest))
            break;
        double alpha = rz / curvature, rr = tl_add_and_dot(work, r, -alpha, q, r);
        tl_course_count(&course, sqrt(rr));
        if (!tl_course_goes_on(&course)) {
            tl_combine(work, x, 1, x, alpha, p, 0, NULL);
            break;
        }
        z = tl_course_precondition(&course, r, q);
        double next = z == r ? rr : tl_dot(work, r, z), beta = next / rz;
        tl_step_and_turn(work, x, alpha, p, z, beta);
        if (beta < 0)
            job->end = TL_KRYLOV_INDEFINITE;
        rz = next;
        length = rz + beta * beta * length;
    }
    return tl_course_finish(&course);
}
