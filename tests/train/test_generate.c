/* talus_generate against talus_predict, which sees the whole sequence at once. */
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <math.h>
#include <stdio.h>
#include <talus/talus.h>

enum { SYMBOLS = 5, STEPS = 24, PROMPT = 3, DRAWS = 4000 };

#define INDICES "'input': [24], 'layers': [{'type': 'embedding', 'count': 5, 'units': 5, 'weight': {'init_gain': 2}}, "
#define LSTM "{'type': 'lstm', 'units': 16, 'weight': {'init': 'gaussian', 'init_value': 1}"
#define HEAD "{'type': 'conv', 'filters': 5, 'window': 1, 'bias': false"

/* With the weights that a step at a rate of 0 leaves. */
static talus_model *drawn_model(const char *body, const char *device, const talus_array *const *columns, int count) {
    char text[1024];
    snprintf(text, sizeof text, "{%s], 'loss': 'cross_entropy', 'train': {'lr': 0, 'steps': 1}}", body);
    talus_model_options options = {sizeof options, device, .threads = 1};
    talus_model *model = NULL;
    talus_data *data = NULL;
    assert_ok(talus_model_create(json_of(text), &options, &model));
    assert_ok(talus_data_from_arrays(columns, count, &data));
    assert_ok(talus_train(model, data, NULL, NULL));
    talus_data_destroy(data);
    return model;
}

/* One item: its symbols as indices, one-hot, and flags of 1. The arrays follow the values. */
static struct {
    int32_t symbols[STEPS];
    float hot[SYMBOLS][STEPS], flags[STEPS];
    talus_array *indices, *one_hot, *continues;
} item;

static int set_up(UNUSED void **state) {
    for (int step = 0; step < STEPS; step++) {
        item.symbols[step] = step % SYMBOLS;
        item.flags[step] = 1;
    }
    return talus_array_wrap(item.symbols, TALUS_I32, 2, (int64_t[]){1, STEPS}, &item.indices) ||
           talus_array_wrap(item.hot, TALUS_F32, 3, (int64_t[]){1, SYMBOLS, STEPS}, &item.one_hot) ||
           talus_array_wrap(item.flags, TALUS_F32, 3, (int64_t[]){1, 1, STEPS}, &item.continues);
}

static int tear_down(UNUSED void **state) {
    talus_array_destroy(item.indices);
    talus_array_destroy(item.one_hot);
    talus_array_destroy(item.continues);
    return 0;
}

/* `columns` ends in the labels. */
static void assert_greedy(const char *body, const char *device, const talus_array *const *columns, int count) {
    talus_model *model = drawn_model(body, device, columns, count);
    assert_ok(talus_generate(model, item.symbols, PROMPT, NULL, item.symbols + PROMPT, STEPS - PROMPT));
    for (int at = 0; at < SYMBOLS * STEPS; at++)
        item.hot[at / STEPS][at % STEPS] = item.symbols[at % STEPS] == at / STEPS ? 1 : 0;
    talus_array *output = NULL;
    talus_array_info info = {.size = sizeof info};
    assert_ok(talus_predict(model, columns, count - 1, NULL, &output));
    assert_ok(talus_array_get_info(output, &info));
    const float(*chances)[STEPS] = info.values;
    int changes = 0;
    for (int step = PROMPT; step < STEPS; step++) {
        changes += item.symbols[step] != item.symbols[step - 1];
        for (int symbol = 0; symbol < SYMBOLS; symbol++)
            assert_true(chances[symbol][step - 1] <= chances[item.symbols[step]][step - 1] + 1e-5);
    }
    assert_true(changes > 3); /* or the state would hardly matter */
    talus_array_destroy(output);
    talus_model_destroy(model);
}

static void greedy_symbols_are_the_likeliest_given_all_before(void **state) {
    open_or_skip(*state);
    assert_greedy(INDICES LSTM "}, " LSTM "}, " HEAD "}", *state, (const talus_array *[]){item.indices, item.indices},
                  2);
    assert_greedy("'inputs': [{'name': 'x', 'shape': [5, 24]}, {'name': 'on', 'shape': [1, 24]}], 'layers': [" LSTM
                  ", 'inputs': ['x', 'on']}, " HEAD ", 'activation': 'softmax'}",
                  *state, (const talus_array *[]){item.one_hot, item.continues, item.indices}, 3);
}

static void draws_follow_the_probabilities_at_a_temperature(UNUSED void **state) {
    static int32_t symbols[DRAWS];
    talus_model *model = drawn_model(
        INDICES "{'type': 'power', 'scale': 0}, {'type': 'constant', 'shape': [5, 1], 'values': [0, 1, 2, 3, 4]},"
                "{'type': 'add', 'inputs': ['power1', 'constant1'], 'activation': 'softmax'}",
        "cpu", (const talus_array *[]){item.indices, item.indices}, 2);
    talus_generate_options options = {sizeof options, .temperature = 2, .seed = 3};
    assert_ok(talus_generate(model, item.symbols, 1, &options, symbols, DRAWS));
    double shares[SYMBOLS] = {0}, total = expm1(2.5) / expm1(0.5);
    for (int i = 0; i < DRAWS; i++)
        shares[symbols[i]] += 1.0 / DRAWS;
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
        assert_near(shares[symbol], exp(symbol / 2.0) / total, 0.025);

    int32_t again[STEPS];
    assert_ok(talus_generate(model, item.symbols, 1, &options, again, STEPS));
    assert_memory_equal(again, symbols, sizeof again);
    options.seed++;
    assert_ok(talus_generate(model, item.symbols, 1, &options, again, STEPS));
    assert_memory_not_equal(again, symbols, sizeof again);

    assert_fails(talus_generate(model, item.symbols, 0, NULL, again, 1), TALUS_BAD_INPUT, "prompt is empty");
    assert_fails(talus_generate(model, (int32_t[]){1, 5}, 2, NULL, again, 1), TALUS_BAD_INPUT, "is 5", "0 to 4");
    options.temperature = NAN;
    assert_fails(talus_generate(model, item.symbols, 1, &options, again, 1), TALUS_BAD_INPUT, "temperature");
    talus_model_destroy(model);
}

static void models_that_cannot_step_are_refused(UNUSED void **state) {
    int32_t next = 0;
    talus_model *model = drawn_model(INDICES "{'type': 'conv', 'filters': 5, 'window': 3, 'padding': 1}", "cpu",
                                     (const talus_array *[]){item.indices, item.indices}, 2);
    assert_fails(talus_generate(model, item.symbols, 1, NULL, &next, 1), TALUS_BAD_INPUT, "\"conv1\" joins steps");
    talus_model_destroy(model);
    assert_ok(talus_model_create(json_of("{" INDICES LSTM "}]}"), NULL, &model));
    assert_fails(talus_generate(model, item.symbols, 1, NULL, &next, 1), TALUS_BAD_INPUT, "train the model");
    talus_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(greedy_symbols_are_the_likeliest_given_all_before, "cpu"),
        ON_DEVICE(greedy_symbols_are_the_likeliest_given_all_before, "cuda"),
        cmocka_unit_test(draws_follow_the_probabilities_at_a_temperature),
        cmocka_unit_test(models_that_cannot_step_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
