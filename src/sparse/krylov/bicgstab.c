/* BiCGStab (van der Vorst, 1992), preconditioned on the right. */
#include "sparse/krylov/course.h"

#include <math.h>

talus_status tl_bicgstab(tl_krylov *job, const talus_buffer *r, const talus_buffer *x) {
    tl_workspace *work = job->work;
    tl_course course = tl_course_begin(job, r, x, 6);
    const talus_buffer *shadow = course.vectors, *p = shadow + 1, *v = shadow + 2, *t = shadow + 3;
    tl_copy(work, shadow, r);
    tl_copy(work, p, r);
    double rho = job->residual * job->residual;
    while (tl_course_goes_on(&course) && tl_course_can_divide(&course, rho)) {
        const talus_buffer *y = tl_course_precondition(&course, p, shadow + 4);
        tl_course_multiply(&course, y, v);
        double slope = tl_dot(work, shadow, v);
        if (!tl_course_can_divide(&course, slope))
            break;
        double alpha = rho / slope, halfway = sqrt(tl_add_and_dot(work, r, -alpha, v, r));
        if (!(halfway > job->goal)) { /* the second half would divide by nothing */
            tl_course_count(&course, halfway);
            tl_combine(work, x, 1, x, alpha, y, 0, NULL);
            break;
        }
        const talus_buffer *z = tl_course_precondition(&course, r, shadow + 5);
        tl_course_multiply(&course, z, t);
        double tt = tl_dot(work, t, t), omega = tt > 0 ? tl_dot(work, t, r) / tt : 0;
        tl_combine(work, t, 1, r, -omega, t, 0, NULL); /* `z` may be `r`, which must wait for x */
        tl_course_count(&course, sqrt(tl_dot(work, t, t)));
        tl_combine(work, x, 1, x, alpha, y, omega, z);
        if (!tl_course_goes_on(&course) || !tl_course_can_divide(&course, omega))
            break;
        const talus_buffer *spent = r;
        r = t;
        t = spent;
        double next = tl_dot(work, shadow, r), beta = next / rho * (alpha / omega);
        tl_combine(work, p, 1, r, beta, p, -beta * omega, v);
        rho = next;
    }
    return tl_course_finish(&course);
}
