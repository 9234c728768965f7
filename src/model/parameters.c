#include "model/parameters.h"

#include "core/dtype.h"
#include "core/os/machine.h"
#include "model/initialisers.h"

#include <stdlib.h>
#include <string.h>

bool tl_parameter_is_trainable(const tl_model *model, const tl_parameter *parameter) {
    return parameter->kind != TL_STATISTIC && !model->layers[parameter->layer].frozen &&
           parameter->settings->lr_multiplier != 0;
}

const tl_parameter *tl_model_missing_parameter(const tl_model *model) {
    for (int i = 0; i < model->parameter_count; i++)
        if (!model->parameters[i].values && !model->parameters[i].start)
            return &model->parameters[i];
    return NULL;
}

static talus_status refuse_size(const tl_model *model, const char *what, double bytes) {
    return tl_fail(TALUS_OUT_OF_MEMORY, "%s: %s need %s, which is more memory than there is; use a smaller model",
                   model->source, what, tl_bytes_label(bytes).text);
}

/* The system would promise the memory, and kill the process once it is touched. */
static talus_status check_room(const tl_model *model, const char *what, talus_dtype dtype, int copies) {
    double bytes = (double)tl_model_size(model) * (double)tl_dtype_size(dtype) * copies;
    return bytes > (double)tl_total_memory() ? refuse_size(model, what, bytes) : TALUS_OK;
}

talus_status tl_parameter_allocate(const tl_model *model, const tl_parameter *parameter, void **tensor) {
    size_t size = tl_dtype_size(model->dtype);
    if (!*tensor)
        *tensor = calloc((size_t)parameter->count, size);
    return *tensor ? TALUS_OK : refuse_size(model, "its parameters", (double)tl_model_size(model) * (double)size);
}

static void **tensor_at(tl_model *model, int index) {
    return tl_parameter_tensor(&model->parameters[index / TL_KEPT_COUNT], index % TL_KEPT_COUNT);
}

talus_status tl_model_set_dtype(tl_model *model, talus_dtype dtype) {
    if (dtype == model->dtype)
        return TALUS_OK;
    int tensors = model->parameter_count * TL_KEPT_COUNT;
    /* Make room everywhere first, so that a failure leaves every tensor in the old type. */
    for (int i = 0; i < tensors; i++) {
        void **tensor = tensor_at(model, i);
        if (!*tensor || dtype != TALUS_F64)
            continue;
        void *larger = realloc(*tensor, (size_t)model->parameters[i / TL_KEPT_COUNT].count * sizeof(double));
        if (!larger)
            return refuse_size(model, "its parameters", (double)tl_model_size(model) * sizeof(double));
        *tensor = larger;
    }
    for (int i = 0; i < tensors; i++) {
        void *tensor = *tensor_at(model, i);
        int64_t count = tensor ? model->parameters[i / TL_KEPT_COUNT].count : 0;
        for (int64_t done = 0; done < count; done++) {
            int64_t at = dtype == TALUS_F64 ? count - 1 - done : done; /* in place: never overwrite the unread */
            tl_element_set(tensor, dtype, at, tl_element_get(tensor, model->dtype, at));
        }
    }
    model->dtype = dtype;
    return TALUS_OK;
}

talus_status tl_model_initialise(tl_model *model, talus_dtype dtype) {
    dtype = dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32;
    /* Every prediction comes here, and asking the system takes far longer than a small one does. */
    if (dtype != model->dtype || tl_model_missing_parameter(model))
        TL_TRY(check_room(model, "its parameters", dtype, 1));
    TL_TRY(tl_model_set_dtype(model, dtype));
    for (int i = 0; i < model->parameter_count; i++) {
        tl_parameter *parameter = &model->parameters[i];
        if (parameter->values)
            continue;
        TL_TRY(tl_parameter_allocate(model, parameter, &parameter->values));
        TL_TRY(tl_parameter_draw(model, i));
    }
    return TALUS_OK;
}

/* Frees each parameter's tensors from `first` on, which include the solver's. */
static void drop_tensors(tl_model *model, int first) {
    for (int i = 0; i < model->parameter_count; i++)
        for (int kept = first; kept < TL_KEPT_COUNT; kept++) {
            void **tensor = tl_parameter_tensor(&model->parameters[i], kept);
            free(*tensor);
            *tensor = NULL;
        }
    model->state_count = 0;
}

void tl_model_restart(tl_model *model) {
    drop_tensors(model, TL_KEPT_SPARE);
    model->progress = (tl_progress){0};
}

/* Settings that are allowed, but hardly what was meant. */
static void warn_of_slips(const tl_model *model, const tl_notices *notices) {
    const tl_training *training = &model->training;
    if (training->solver == TL_NESTEROV && model->state_count == 0)
        tl_notify(notices, "%s: without momentum nesterov is plain sgd; give it some, as with --set train.momentum=0.9",
                  model->source);
    if (training->solver == TL_ADADELTA && training->lr <= tl_default_training.lr)
        tl_notify(notices, "%s: at a rate of %g adadelta will hardly learn; its usual rate is 1 (--lr 1)",
                  model->source, training->lr);
}

talus_status tl_model_prepare_solver(tl_model *model, const tl_notices *notices) {
    const char *names[TL_MAX_STATES] = {0};
    int count = tl_solver_states(&model->training, names);
    TL_TRY(check_room(model, "its parameters and the solver's state", model->dtype, 1 + count));
    bool fits = count == model->state_count;
    for (int state = 0; fits && state < count; state++)
        fits = strcmp(names[state], model->state_names[state]) == 0;
    if (!fits) {
        if (model->state_count > 0)
            tl_notify(notices,
                      "%s: the weights and the step count carry over, but not the solver's state (%s%s%s), which "
                      "%s does not use as it is set now",
                      model->source, model->state_names[0], model->state_count > 1 ? " and " : "",
                      model->state_count > 1 ? model->state_names[1] : "", tl_solver_names[model->training.solver]);
        drop_tensors(model, TL_KEPT_STATES);
        model->state_count = count;
        memcpy((void *)model->state_names, (const void *)names, sizeof names);
        model->progress.solver_start = model->progress.step - model->progress.skipped;
    }
    warn_of_slips(model, notices);
    for (int i = 0; i < model->parameter_count; i++) {
        tl_parameter *parameter = &model->parameters[i];
        for (int state = 0; state < count && tl_parameter_is_trainable(model, parameter); state++)
            TL_TRY(tl_parameter_allocate(model, parameter, &parameter->states[state]));
    }
    return TALUS_OK;
}

int64_t tl_layer_learnt_size(const tl_model *model, const tl_layer *layer) {
    int64_t size = 0;
    for (int i = layer->first_parameter; i < layer->first_parameter + layer->parameter_count; i++)
        size += model->parameters[i].kind == TL_STATISTIC ? 0 : model->parameters[i].count;
    return size;
}
