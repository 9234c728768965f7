#include "train/lbfgs.h"

#include "core/dtype.h"
#include "kernel/compute.h"

#include <math.h>
#include <stdlib.h>
#include <talus/minimize.h>

/* A trained tensor's place in the minimiser's vectors. */
typedef struct piece {
    talus_buffer weights, gradient;
    int64_t offset;
} piece;

typedef struct tl_lbfgs {
    tl_trainer *trainer;
    talus_context *context;
    talus_minimizer *minimizer;
    int64_t n;
    piece *pieces;
    int piece_count;
    tl_progress start;   /* every evaluation begins from these counters, so random layers draw the same numbers */
    double loss;         /* of the last evaluation, with no decay */
    int64_t iterations;  /* -1 until the start has been evaluated */
    talus_status status; /* of the callback */
} tl_lbfgs;

talus_status tl_lbfgs_admit(tl_trainer *trainer) {
    const tl_model *network = trainer->network;
    const char *problem = NULL;
    if (trainer->member.ranks)
        problem = "runs on one device; start one process, with one device";
    else if (trainer->target.dtype != tl_target_real(&trainer->target))
        problem = "needs a smooth loss; use --dtype f32 or f64";
    else if (trainer->items->count > TL_MAX_STEP_ITEMS)
        problem = "takes all the data in each step, and 2^24 items at most; use fewer, or adam";
    else if (network->training.augment)
        problem = "needs the same data in each step; remove the augmentation, or use adam";
    else if (network->training.gradient_scale == 0)
        problem = "needs a gradient; raise \"gradient_scale\"";
    for (int i = 0; i < network->parameter_count && !problem; i++)
        if (network->parameters[i].settings->max_norm > 0)
            problem = "cannot keep to a \"max_norm\"; remove that, or use adam";
    if (problem)
        return tl_fail(TALUS_BAD_INPUT, "%s: the solver lbfgs %s", network->source, problem);
    trainer->progress.cursor = 0;
    return TALUS_OK;
}

/* Adds the tensors that have an L1 penalty, or the others. */
static talus_status add_pieces(tl_lbfgs *self, bool with_l1, talus_minimize_options *options, int64_t *n) {
    const tl_trainer *trainer = self->trainer;
    const tl_program *program = &trainer->full.program;
    for (const tl_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++) {
        if (slot->role != TL_SLOT_GRADIENT)
            continue;
        const tl_parameter *parameter = &trainer->network->parameters[slot->parameter];
        double l1 = tl_decay_of(trainer->network, parameter, TL_REGULARISER_L1);
        if ((l1 > 0) != with_l1)
            continue;
        if (with_l1 && options->l1 > 0 && l1 != options->l1)
            return tl_fail(TALUS_BAD_INPUT,
                           "%s: the solver lbfgs takes one L1 decay, but \"%s\" has %g and others have %g; make their "
                           "multipliers equal, or 0",
                           trainer->network->source, parameter->name, l1, options->l1);
        tl_slot weights = *slot;
        weights.role = TL_SLOT_PARAMETER;
        self->pieces[self->piece_count++] = (piece){tl_slot_view(&trainer->server.parameters, &weights),
                                                    tl_slot_view(&trainer->server.parameters, slot), *n};
        *n += parameter->count;
        if (with_l1) {
            options->l1 = l1;
            options->l1_count = *n;
        }
    }
    return TALUS_OK;
}

static talus_status set_weights(tl_lbfgs *self, const talus_buffer *x) {
    for (piece *at = self->pieces; at < self->pieces + self->piece_count; at++)
        TL_TRY(talus_buffer_copy(self->context, &at->weights, 0, x, at->offset, at->weights.count));
    return TALUS_OK;
}

static int keep_iterate(const talus_iterate *iterate, void *user) {
    tl_lbfgs *self = user;
    self->iterations = iterate->iteration;
    self->status = set_weights(self, iterate->x_buffer);
    return self->status != TALUS_OK;
}

/* Starts from the weights, or finishes and leaves the best point in them. */
static talus_status exchange(tl_lbfgs *self, talus_minimize_result *ending) {
    talus_dtype real = self->trainer->target.dtype;
    size_t size = tl_dtype_size(real);
    char *x = malloc((size_t)self->n * size);
    talus_status status = x ? TALUS_OK : tl_out_of_memory();
    for (piece *at = self->pieces; at < self->pieces + self->piece_count && status == TALUS_OK; at++)
        status = talus_buffer_read(self->context, &at->weights, 0, at->weights.count, x + (size_t)at->offset * size);
    if (status == TALUS_OK)
        status =
            ending ? talus_minimizer_finish(self->minimizer, x, ending) : talus_minimizer_start(self->minimizer, x);
    status = status == TALUS_NOT_CONVERGED ? TALUS_OK : status;
    for (piece *at = self->pieces; ending && at < self->pieces + self->piece_count && status == TALUS_OK; at++)
        status = talus_buffer_write(self->context, &at->weights, 0, at->weights.count, x + (size_t)at->offset * size);
    free(x);
    return status;
}

static talus_status open_solver(tl_trainer *trainer) {
    tl_lbfgs *self = trainer->lbfgs = calloc(1, sizeof *self);
    if (!self || !(self->pieces = calloc((size_t)trainer->full.program.slot_count, sizeof(piece))))
        return tl_out_of_memory();
    self->trainer = trainer;
    self->iterations = -1;
    self->start = trainer->progress;
    TL_TRY(tl_context_on(trainer->target.device, trainer->stream, trainer->target.planning.threads, &self->context));
    talus_minimize_options options = {.size = sizeof options,
                                      .context = self->context,
                                      .objective_on_device = 1,
                                      .history = trainer->network->training.history,
                                      .max_iterations = INT64_MAX,
                                      .on_iteration = keep_iterate,
                                      .user = self};
    TL_TRY(add_pieces(self, true, &options, &self->n));
    TL_TRY(add_pieces(self, false, &options, &self->n));
    TL_TRY(talus_minimizer_open(self->n, trainer->target.dtype, &options, &self->minimizer));
    return exchange(self, NULL);
}

void tl_lbfgs_close(tl_lbfgs *solver) {
    if (!solver)
        return;
    talus_minimizer_close(solver->minimizer);
    talus_context_destroy(solver->context);
    free(solver->pieces);
    free(solver);
}

/* At the weights as they are. */
static talus_status measure_loss(tl_lbfgs *self) {
    tl_trainer *trainer = self->trainer;
    tl_progress kept = trainer->progress;
    trainer->progress = self->start;
    talus_status status = tl_trainer_send_progress(trainer);
    if (status == TALUS_OK)
        status = tl_trainer_take_steps(trainer, 1);
    self->loss = status == TALUS_OK ? trainer->progress.losses[trainer->progress.loss_count - 1] : NAN;
    trainer->progress = kept;
    /* A step that went too far is the line search's business. */
    return status == TALUS_DIVERGED && self->iterations >= 0 ? TALUS_OK : status;
}

static talus_status evaluate(tl_lbfgs *self, talus_evaluation *at) {
    const tl_trainer *trainer = self->trainer;
    TL_TRY(set_weights(self, at->x_buffer));
    TL_TRY(measure_loss(self));
    at->f = self->loss * trainer->network->training.gradient_scale;
    const tl_slot *decay = tl_program_slot(&trainer->full.program, TL_SLOT_OUTPUT, 0);
    if (decay) {
        talus_buffer view = tl_slot_view(&trainer->store, decay);
        union {
            float f32;
            double f64;
        } value;
        TL_TRY(talus_buffer_read(self->context, &view, 0, 1, &value));
        at->f += tl_element_get(&value, decay->dtype, 0);
    }
    for (piece *part = self->pieces; part < self->pieces + self->piece_count; part++)
        TL_TRY(talus_buffer_copy(self->context, at->gradient_buffer, part->offset, &part->gradient, 0,
                                 part->gradient.count));
    return TALUS_OK;
}

static talus_status finish(tl_lbfgs *self) {
    talus_minimize_result result = {sizeof result};
    TL_TRY(exchange(self, &result));
    if (isnan(result.gradient_norm))
        return tl_fail(TALUS_DIVERGED,
                       "the gradient is not finite at the first weights; scale the inputs to about 1 (--scale)");
    self->trainer->ending = talus_minimize_status_name(result.status);
    return measure_loss(self);
}

static talus_status iterate(tl_lbfgs *self) {
    for (int64_t wanted = self->iterations > 0 ? self->iterations + 1 : 1; self->iterations < wanted;) {
        talus_evaluation *at = NULL;
        TL_TRY(talus_minimizer_ask(self->minimizer, &at));
        if (!at)
            return finish(self);
        TL_TRY(evaluate(self, at));
        TL_TRY(talus_minimizer_tell(self->minimizer));
        TL_TRY(self->status);
    }
    return TALUS_OK;
}

talus_status tl_lbfgs_advance(tl_trainer *trainer) {
    if (!trainer->lbfgs)
        TL_TRY(open_solver(trainer));
    TL_TRY(iterate(trainer->lbfgs));
    trainer->progress.step++;
    trainer->progress.epoch++;
    tl_remember_loss(&trainer->progress, trainer->lbfgs->loss);
    return talus_context_wait(trainer->lbfgs->context);
}
