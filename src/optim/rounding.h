/* Tells when a change in f is lost in rounding. The search then takes the change that the slopes at both ends imply,
 * which turns its conditions into Hager and Zhang's approximate Wolfe conditions.
 *
 * How f was summed is unknown, so its noise is learnt. Where f disagrees with the slopes, the step shrinks. A curved f
 * then disagrees less for each unit of step, a wrong gradient just as much, and noise more. */
#pragma once

#include <stdbool.h>

/* Two accounts of how f changed over one step. */
typedef struct tl_change {
    double step;
    double measured;  /* by f itself */
    double linear;    /* by the gradient at the start */
    double curvature; /* s.y */
} tl_change;

typedef struct tl_rounding {
    double epsilon;    /* of the variables' type */
    double largest;    /* |f| so far */
    double learnt;     /* noise in f */
    tl_change suspect; /* this line's last step that f refused although the slopes favoured it; zeroed if none */
} tl_rounding;

typedef enum tl_evidence { TL_NO_EVIDENCE, TL_OF_NOISE, TL_OF_WRONG_GRADIENT } tl_evidence;

double tl_noise(const tl_rounding *rounding, double f);
double tl_implied_change(const tl_change *change);
/* Whether f is too coarse to contradict the slopes. */
bool tl_is_lost_in_rounding(const tl_rounding *rounding, double f, const tl_change *change);
/* For a step that was not accepted. After TL_OF_NOISE, the suspect's step deserves another try. */
tl_evidence tl_rounding_learn(tl_rounding *rounding, const tl_change *change);
/* Noise that was learnt at a larger f says little about a smaller one. */
void tl_rounding_follow(tl_rounding *rounding, double from, double to);
