#include "train/agreement.h"

#include "model/parameters.h"

#include <float.h>
#include <math.h>

/* Gradients need the looser bound: rounding flips a few ReLUs and pooling winners, and a share p of flips moves a
 * gradient by about sqrt(p). A bias before a normalisation has a gradient of zero, and so only rounding to show: a
 * bias's is taken to be at least `least` of the steepest parameter's. */
static const struct {
    double forward, backward, least;
} tolerances[] = {[TALUS_F32] = {1e-4, 2e-2, 1e-3},
                  [TALUS_F64] = {1e-10, 1e-8, 1e-5},
                  [TALUS_BF16] = {2e-2, 0.25, 0.1},
                  [TALUS_F16] = {2e-2, 0.25, 0.1}};

/* `b` may be NULL, for zeros. */
static double distance(const void *a, const void *b, talus_dtype dtype, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double difference = tl_element_get(a, dtype, i) - (b ? tl_element_get(b, dtype, i) : 0);
        sum += difference * difference;
    }
    return sqrt(sum);
}

static talus_status judge(const char *what, const char *name, double off, double size, double tolerance,
                          double *worst) {
    double error = off <= 0 ? 0 : off / size;
    if (!(error <= tolerance))
        return tl_fail(TALUS_INTERNAL,
                       "the %s%s differs from the reference kernels' by %.2g of its size, where %.2g is allowed; run "
                       "talus doctor --check, and report this",
                       what, name, error, tolerance);
    *worst = fmax(*worst, error);
    return TALUS_OK;
}

/* The largest root mean square of a parameter's gradient. */
static double steepest_gradient(const tl_model *model) {
    double steepest = 0;
    for (const tl_parameter *one = model->parameters; one < model->parameters + model->parameter_count; one++)
        if (tl_parameter_is_trainable(model, one))
            steepest =
                fmax(steepest, distance(one->states[0], NULL, model->dtype, one->count) / sqrt((double)one->count));
    return steepest;
}

/* After one step the velocity is the gradient, and the weights have moved by the rate times that. */
static talus_status check_parameter(const tl_model *fast, const tl_model *reference, int index, double tolerance,
                                    double least, double *worst) {
    const tl_parameter *ours = &fast->parameters[index], *theirs = &reference->parameters[index];
    talus_dtype type = reference->dtype;
    double gradient = distance(theirs->states[0], NULL, type, ours->count);
    if (ours->shape.rank == 1)
        gradient = fmax(gradient, least * sqrt((double)ours->count));
    TL_TRY(judge("gradient of ", ours->name, distance(ours->states[0], theirs->states[0], type, ours->count), gradient,
                 tolerance, worst));
    double rate = reference->training.lr * theirs->settings->lr_multiplier;
    double rounding =
        (type == TALUS_F64 ? DBL_EPSILON : FLT_EPSILON) * distance(theirs->values, NULL, type, ours->count);
    return judge("update of ", ours->name, distance(ours->values, theirs->values, type, ours->count) - rounding,
                 rate * gradient, tolerance, worst);
}

talus_status tl_check_step(const tl_model *fast, const tl_model *reference, talus_dtype dtype, double *worst) {
    double loss = reference->progress.losses[0], least = tolerances[dtype].least * steepest_gradient(reference);
    TL_TRY(judge("loss", "", fabs(fast->progress.losses[0] - loss), fabs(loss), tolerances[dtype].forward, worst));
    for (int i = 0; i < reference->parameter_count; i++)
        if (tl_parameter_is_trainable(reference, &reference->parameters[i]))
            TL_TRY(check_parameter(fast, reference, i, tolerances[dtype].backward, least, worst));
    return TALUS_OK;
}

/* An untrained classifier gives nearly equal probabilities, so errors are measured against their spread. */
talus_status tl_check_output(const tl_array *fast, const tl_array *reference, talus_dtype dtype, double *worst) {
    int64_t count = tl_shape_count(&reference->shape);
    double sum = 0, size = distance(reference->data, NULL, reference->dtype, count);
    for (int64_t i = 0; i < count; i++)
        sum += tl_element_get(reference->data, reference->dtype, i);
    double spread = sqrt(fmax(0, size * size - sum * sum / (double)count));
    return judge("output", "", distance(fast->data, reference->data, reference->dtype, count), fmax(spread, size / 10),
                 tolerances[dtype].forward, worst);
}
