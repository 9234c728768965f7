/* MINRES (Paige and Saunders, 1975). It minimises the residual in the preconditioner's norm, so the residual itself is
 * carried along for the plain norm. */
#include "sparse/krylov/course.h"

#include <math.h>

/* The QR factorisation of Lanczos's tridiagonal matrix, one reflection at a time. */
typedef struct reflections {
    double cosine, sine;
    double next_above, next_beside; /* the coming column's entries two and one above the diagonal, so far */
    double left;                    /* of the right-hand side */
} reflections;

typedef struct column {
    double above, beside, diagonal, step;
} column;

static column reflect(reflections *qr, double alpha, double beta) {
    double unreduced = qr->sine * qr->next_beside - qr->cosine * alpha;
    column made = {qr->next_above, qr->cosine * qr->next_beside + qr->sine * alpha, hypot(unreduced, beta)};
    qr->next_above = qr->sine * beta;
    qr->next_beside = -qr->cosine * beta;
    qr->cosine = unreduced / made.diagonal;
    qr->sine = beta / made.diagonal;
    made.step = qr->cosine * qr->left;
    qr->left *= qr->sine;
    return made;
}

talus_status tl_minres(tl_krylov *job, const talus_buffer *r, const talus_buffer *x) {
    tl_workspace *work = job->work;
    tl_course course = tl_course_begin(job, r, x, 6);
    talus_buffer *u = course.vectors, *u_before = u + 1, *v = u + 2, *spare = u + 3, *w = u + 4, *w_before = u + 5;
    tl_copy(work, u, r);
    tl_zero(work, u_before);
    tl_zero(work, w);
    tl_zero(work, w_before);
    const talus_buffer *z = tl_course_precondition(&course, u, spare);
    double square = tl_dot(work, u, z), sign = copysign(1, square), beta = sqrt(fabs(square)), beta_before = 1;
    reflections qr = {.cosine = -1, .left = beta};
    while (tl_course_goes_on(&course) && tl_course_can_divide(&course, beta)) {
        tl_scale_vector(work, v, sign / beta, NULL, z);
        tl_course_multiply(&course, v, spare);
        double alpha = tl_add_and_dot(work, spare, -beta / beta_before, u_before, v);
        tl_combine(work, u_before, 1, spare, -alpha / beta, u, 0, NULL);
        tl_swap(u, u_before);
        z = tl_course_precondition(&course, u, spare);
        square = sign * tl_dot(work, u, z);
        beta_before = beta;
        beta = sqrt(fmax(square, 0));
        column made = reflect(&qr, alpha, beta);
        if (!tl_course_can_divide(&course, made.diagonal))
            break;
        tl_combine(work, w_before, 1 / made.diagonal, v, -made.above / made.diagonal, w_before,
                   -made.beside / made.diagonal, w);
        tl_swap(w, w_before);
        tl_combine(work, r, qr.sine * qr.sine, r, -made.step / made.diagonal, u, 0, NULL);
        tl_course_count(&course, sqrt(tl_dot(work, r, r)));
        tl_combine(work, x, 1, x, made.step, w, 0, NULL);
        if (tl_course_goes_on(&course) && square < 0)
            job->end = TL_KRYLOV_INDEFINITE;
    }
    return tl_course_finish(&course);
}
