/* What the Krylov methods share: their vectors, when to stop, and the best x so far. */
#pragma once

#include "sparse/krylov.h"

enum { TL_MOST_COURSE_VECTORS = 6 };

typedef struct tl_course {
    tl_krylov *job;
    const talus_buffer *x;
    talus_buffer vectors[TL_MOST_COURSE_VECTORS], best;
    bool keeps_best;
    double least_residual, last_gain;
    int64_t last_gain_at;
} tl_course;

/* Zeroes `x`, and takes so many vectors. */
tl_course tl_course_begin(tl_krylov *job, const talus_buffer *r, const talus_buffer *x, int vector_count);
talus_status tl_course_finish(tl_course *course);

static inline bool tl_course_goes_on(const tl_course *course) {
    return course->job->end == TL_KRYLOV_RUNNING && tl_works(course->job->work);
}

/* Counts an iteration. Call it before `x` moves to the point that has this residual. */
void tl_course_count(tl_course *course, double residual);

void tl_course_multiply(const tl_course *course, const talus_buffer *x, const talus_buffer *y);
/* Gives `z`, or `r` itself if there is no preconditioner. */
const talus_buffer *tl_course_precondition(const tl_course *course, const talus_buffer *r, const talus_buffer *z);
/* Ends the course as broken down unless `number` is fit to divide by. */
bool tl_course_can_divide(const tl_course *course, double number);
