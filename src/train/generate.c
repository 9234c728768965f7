/* talus_generate. A copy of the model, made for sequences of one step, runs with the original's weights, and its LSTMs
 * leave their state on the device from each run to the next. */
#include "core/dtype.h"
#include "core/random.h"
#include "formats/formats.h"
#include "model/stepwise.h"
#include "train/handles.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct generator {
    talus_generate_options options;
    tl_model *step; /* the copy, which has no weights */
    int scorer;
    int64_t channels, symbols; /* of its first input, and of its output */
    float *input;
    double *scores;

    tl_target target;
    tl_program program;
    tl_store weights, store;
    tl_stream *stream;
    tl_runner *runner;
} generator;

static talus_status make_step(generator *self, const tl_model *network) {
    TL_TRY(tl_require_weights(network));
    if (!network->resolved)
        return tl_fail(TALUS_BAD_INPUT, "%s: it has not been trained; train the model and use its .talus",
                       network->source);
    self->scorer = network->outputs[0].layer;
    if (self->options.output)
        TL_TRY(tl_model_find_layer(network, self->options.output, &self->scorer));
    TL_TRY(tl_check_stepwise(network, self->scorer));
    tl_text json = {0};
    talus_status status = tl_model_write_json(network, &json);
    if (status == TALUS_OK)
        status = tl_model_parse(network->source, json.data, json.length, NULL, &self->step);
    tl_text_release(&json);
    TL_TRY(status);
    for (int i = 0; i < network->input_count && !tl_items_are_steps(network); i++) {
        const tl_shape *shape = &network->columns[i].shape;
        self->step->columns[i].shape = TL_SHAPE(shape->rank > 1 ? shape->dims[0] : 1, 1);
    }
    TL_TRY(tl_model_resolve(self->step, NULL, 0, NULL));
    self->channels = tl_shape_count(&self->step->columns[0].shape);
    self->symbols = tl_shape_count(&self->step->layers[self->scorer].shape);
    if (self->channels > 1 && self->channels != self->symbols)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: it reads %" PRId64 " symbols, but \"%s\" scores %" PRId64
                       "; name the layer that scores the next one",
                       network->source, self->channels, network->layers[self->scorer].name, self->symbols);
    self->input = calloc((size_t)self->channels, sizeof *self->input);
    self->scores = calloc((size_t)self->symbols, sizeof *self->scores);
    return self->input && self->scores ? TALUS_OK : tl_out_of_memory();
}

static void leave_device(generator *self) {
    tl_runner_destroy(self->runner);
    if (self->stream)
        self->target.device->backend->close_stream(self->stream);
    tl_store_release(&self->store);
    tl_store_release(&self->weights);
    tl_program_release(&self->program);
    self->runner = NULL;
    self->stream = NULL;
}

static talus_status enter_device(generator *self, const talus_model *model) {
    leave_device(self);
    self->target = tl_model_target(model);
    tl_feed feed = {.dtype = self->target.dtype, .batch = 1, .items = 1, .staged = true, .carries_state = true};
    for (int i = 0; i < self->step->input_count; i++)
        feed.columns[i].type = TALUS_F32;
    tl_lowered lowered;
    TL_TRY(tl_lower_prediction(self->step, &feed, false, &(tl_tap){self->scorer, TL_AFTER_ACTIVATION}, 1, &lowered));
    TL_TRY(tl_program_create(&self->target, &lowered, 1, &self->program));
    TL_TRY(self->target.device->backend->open_stream(self->target.device, &self->stream));
    tl_binding binding = {&self->target, model->network, self->stream, &self->weights, &self->store};
    return tl_program_bind(&self->program, &binding, &self->runner);
}

static talus_status write_input(generator *self, int column, const float *values) {
    const tl_slot *slot = tl_program_slot(&self->program, TL_SLOT_COLUMN, column);
    if (!slot)
        return TALUS_OK;
    return self->target.device->backend->upload(self->stream, tl_store_buffer(&self->store, slot), 0, values,
                                                slot->bytes);
}

static talus_status read_symbol(generator *self, int32_t symbol) {
    memset(self->input, 0, (size_t)self->channels * sizeof *self->input);
    self->input[self->channels > 1 ? symbol : 0] = self->channels > 1 ? 1 : (float)symbol;
    TL_TRY(write_input(self, 0, self->input));
    return tl_runner_run(self->runner, 1);
}

/* Leaves logarithms of probabilities, give or take a constant. */
static talus_status fetch_scores(generator *self) {
    const tl_slot *slot = tl_program_slot(&self->program, TL_SLOT_OUTPUT, 0);
    TL_TRY(self->target.device->backend->download(self->stream, self->scores, tl_store_buffer(&self->store, slot), 0,
                                                  slot->bytes));
    bool are_probabilities = tl_gives_probabilities(self->step, self->scorer);
    for (int64_t i = self->symbols - 1; i >= 0; i--) { /* widened in place */
        double score = tl_element_get(self->scores, slot->dtype, i);
        if (isnan(score))
            return tl_fail(TALUS_DIVERGED, "%s: its scores are not numbers; check its weights", self->step->source);
        self->scores[i] = are_probabilities ? log(score) : score;
    }
    return TALUS_OK;
}

/* The largest score plus Gumbel noise is a draw from their softmax. */
static int32_t pick(const generator *self, int64_t position) {
    int64_t best = 0;
    double highest = -INFINITY;
    for (int64_t i = 0; i < self->symbols; i++) {
        double score = self->scores[i];
        if (self->options.temperature > 0)
            score -= self->options.temperature *
                     log(-log((double)tl_random_uniform(self->options.seed, 0, (uint64_t)position, (uint64_t)i)));
        if (score > highest) {
            highest = score;
            best = i;
        }
    }
    return (int32_t)best;
}

static talus_status check_prompt(const generator *self, const int32_t *prompt, int64_t count) {
    if (count == 0)
        return tl_fail(TALUS_BAD_INPUT, "the prompt is empty; give at least one symbol");
    for (int64_t i = 0; i < count; i++)
        if (prompt[i] < 0 || prompt[i] >= self->symbols)
            return tl_fail(TALUS_BAD_INPUT, "%s: symbol %" PRId64 " of the prompt is %d; its symbols are 0 to %" PRId64,
                           self->step->source, i, (int)prompt[i], self->symbols - 1);
    return TALUS_OK;
}

static talus_status generate(generator *self, const talus_model *model, const int32_t *prompt, int64_t prompt_count,
                             int32_t *symbols, int64_t count) {
    talus_model *locked = tl_model_lock(model);
    talus_status status = make_step(self, model->network);
    tl_mutex_unlock(&locked->lock);
    TL_TRY(status);
    TL_TRY(check_prompt(self, prompt, prompt_count));
    TL_TRY(tl_model_open_device(model));
    do
        status = enter_device(self, model);
    while (tl_model_step_down(model, self->target.device, status));
    TL_TRY(status);
    for (int i = 1; i < self->step->input_count; i++)
        TL_TRY(write_input(self, i, &(float){1}));
    for (int64_t i = 0; i + 1 < prompt_count; i++)
        TL_TRY(read_symbol(self, prompt[i]));
    for (int64_t i = 0; i < count; i++) {
        TL_TRY(read_symbol(self, i == 0 ? prompt[prompt_count - 1] : symbols[i - 1]));
        TL_TRY(fetch_scores(self));
        symbols[i] = pick(self, i);
    }
    return TALUS_OK;
}

talus_status talus_generate(const talus_model *model, const int32_t *prompt, int64_t prompt_count,
                            const talus_generate_options *options, int32_t *symbols, int64_t count) {
    TL_REQUIRE(model);
    TL_REQUIRE(prompt);
    TL_REQUIRE(symbols);
    generator self = {0};
    TL_TRY(tl_options_read("talus_generate_options", options, &self.options, sizeof self.options));
    TL_TRY(tl_check_range("prompt_count", prompt_count, TL_MAX_ELEMENTS));
    TL_TRY(tl_check_range("count", count, TL_MAX_ELEMENTS));
    if (self.options.temperature < 0 || !isfinite(self.options.temperature))
        return tl_fail(TALUS_BAD_INPUT, "the temperature is %g; give 0 or more", self.options.temperature);
    TL_TRY(tl_model_require_layers(model));
    talus_status status = generate(&self, model, prompt, prompt_count, symbols, count);
    leave_device(&self);
    tl_model_destroy(self.step);
    free(self.input);
    free(self.scores);
    return status;
}
