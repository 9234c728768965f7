/* Each loss and metric on two items, against the figures that make_losses.py stored and against finite differences. */
#include "core/os/file.h"
#include "core/random.h"
#include "model/losses/losses.h"
#include "plan/gradient.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 2, MOST = 256 };

typedef struct trial {
    const json_t *stored;
    char *text;
    tl_model *model;
    tl_device *device;
    tl_feed feed;
    double data[MOST], tolerance;
} trial;

static void read_numbers(const json_t *list, double *numbers) {
    for (size_t i = 0; i < json_array_size(list); i++)
        numbers[i] = json_number_value(json_array_get(list, i));
}

static void assert_close(const trial *at, const char *what, double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance * fmax(1, fabs(expected))))
        fail_msg("%s: %s is %.12g, not %.12g", at->text, what, actual, expected);
}

static graph_data columns_in(const tl_model *model, const double *numbers) {
    graph_data data = {0};
    for (int i = 0; i < model->column_count; numbers += ITEMS * tl_shape_count(&model->columns[i++].shape))
        data.columns[i] = numbers;
    return data;
}

static tl_value *slot_of_input(const tl_lowering *lowering, int input) {
    for (int i = 0; i < lowering->graph->value_count; i++) {
        tl_value *value = lowering->graph->values[i];
        if (value->slot != TL_NO_SLOT && lowering->slots[value->slot].role == TL_SLOT_COLUMN &&
            lowering->slots[value->slot].index == input)
            return value;
    }
    return NULL;
}

/* The objective, and then its gradient in each input. */
static void differentiate(const trial *at, const double *data, double *results) {
    tl_lowering lowering;
    assert_ok(tl_lowering_begin(at->model, &at->feed, true, &lowering));
    tl_value *inputs[TL_MAX_COLUMNS], *found[1 + TL_MAX_COLUMNS] = {tl_lower_objective(&lowering)};
    for (int i = 0; i < at->model->input_count; i++)
        inputs[i] = slot_of_input(&lowering, i);
    tl_gradients(lowering.graph, found[0], inputs, at->model->input_count, found + 1);
    for (int i = 0; i <= at->model->input_count && found[i]; i++)
        tl_assign(lowering.graph, tl_lower_slot(&lowering, TL_SLOT_OUTPUT, i, lowering.graph->real, found[i]->shape),
                  found[i]);
    tl_lowered lowered;
    assert_ok(tl_lowering_finish(&lowering, &lowered));
    run_lowered(at->model, lowered, at->device, columns_in(at->model, data), 1, TL_SLOT_OUTPUT, results);
}

static void check_slope(const trial *at, const double *gradient, size_t count) {
    double step = 1e-6, slope = 0, moved[2][MOST], results[2][MOST];
    for (size_t i = 0; i < MOST; i++) {
        double direction = i < count ? cos(3 * (double)i) : 0;
        moved[0][i] = at->data[i] - step * direction;
        moved[1][i] = at->data[i] + step * direction;
        slope += i < count ? direction * gradient[i] : 0;
    }
    differentiate(at, moved[0], results[0]);
    differentiate(at, moved[1], results[1]);
    assert_close(at, "the slope", slope, (results[1][0] - results[0][0]) / (2 * step), 1e-6);
}

static void check_training(const trial *at, double value) {
    const json_t *gradient = json_object_get(at->stored, "gradient");
    double results[MOST] = {0}, expected[MOST] = {0};
    read_numbers(gradient, expected);
    differentiate(at, at->data, results);
    assert_close(at, "the loss", results[0], value, at->tolerance);
    for (size_t i = 0; i < json_array_size(gradient); i++)
        assert_close(at, "the gradient", results[1 + i], expected[i], at->tolerance);
    if (at->feed.dtype == TALUS_F64 && json_is_true(json_object_get(at->stored, "is_slope")))
        check_slope(at, results + 1, json_array_size(gradient));
}

static void evaluate(const trial *at, tl_slot_role wanted, double *results) {
    tl_feed feed = at->feed;
    feed.batch = 1;
    feed.staged = false;
    tl_lowered lowered;
    assert_ok(tl_lower_evaluation(at->model, &feed, false, &lowered));
    bool is_given = false;
    for (int i = 0; i < lowered.slot_count; i++)
        is_given |= lowered.slots[i].role == wanted && lowered.slots[i].index == 0;
    run_lowered(at->model, lowered, at->device, columns_in(at->model, at->data), 1, wanted, results);
    results[0] = is_given ? results[0] : 1;
}

/* One item at a time, which must not change the mean. */
static double evaluated(const trial *at) {
    tl_model *model = at->model;
    double sums[ITEMS][TL_MAX_MEASURES] = {0}, counts[ITEMS][TL_MAX_MEASURES] = {0};
    for (int item = 0; item < ITEMS; item++) {
        model->progress.cursor = item;
        evaluate(at, TL_SLOT_SUMS, sums[item]);
        evaluate(at, TL_SLOT_COUNTS, counts[item]);
    }
    double value = model->measures[0].weight * (sums[0][0] + sums[1][0]) / (counts[0][0] + counts[1][0]);
    for (int i = 1; i < model->loss_count; i++)
        value += model->measures[i].weight * (sums[0][i] + sums[1][i]) / ITEMS;
    return value;
}

/* The model is written and read again first, so a key that is lost on the way changes a figure. */
static tl_model *read_twice(const char *text) {
    tl_model *first = NULL, *second = NULL;
    json_t *written = NULL;
    assert_ok(tl_model_parse("case", text, strlen(text), NULL, &first));
    assert_ok(tl_model_resolve(first, NULL, 0, NULL));
    assert_ok(tl_model_to_json(first, &written));
    assert_ok(tl_model_from_json("case", written, NULL, &second));
    assert_ok(tl_model_resolve(second, NULL, 0, NULL));
    assert_same_json(first, second);
    json_decref(written);
    tl_model_destroy(first);
    return second;
}

static const tl_measure_type *check_case(const json_t *stored, tl_device *device) {
    bool is_cpu = device->kind == TL_CPU;
    trial at = {stored, json_dumps(json_object_get(stored, "model"), 0), .device = device,
                .feed = {is_cpu ? TALUS_F64 : TALUS_F32, ITEMS, ITEMS, .staged = true},
                .tolerance = is_cpu ? 1e-9 : 2e-5};
    at.model = read_twice(at.text);
    for (int i = 0; i < at.model->column_count; i++)
        at.feed.columns[i].type = at.model->columns[i].has_classes ? TALUS_U8 : at.feed.dtype;
    read_numbers(json_object_get(stored, "data"), at.data);
    double value = json_number_value(json_object_get(stored, "value"));
    if (at.model->loss_count > 0)
        check_training(&at, value);
    if (is_cpu || at.model->loss_count == 0)
        assert_close(&at, "its evaluation", evaluated(&at), value, at.tolerance);
    const tl_measure_type *type = at.model->measures[0].type;
    tl_model_destroy(at.model);
    free(at.text);
    return type;
}

static void every_type_gives_pytorchs_figures(void **state) {
    tl_device *device = open_if_quick(*state);
    json_t *cases = json_load_file("tests/model/losses.json", 0, NULL), *seen = json_object();
    for (size_t i = 0; i < json_array_size(cases); i++)
        json_object_set_new(seen, check_case(json_array_get(cases, i), device)->name, json_true());
    for (const tl_measure_type *const *type = tl_measure_types; *type; type++)
        if (!json_object_get(seen, (*type)->name))
            fail_msg("%s has no case", (*type)->name);
    json_decref(seen);
    json_decref(cases);
}

#define NET(keys) "{'input': [3], 'layers': [{'type': 'relu'}, {'type': 'dense', 'units': 2}], " keys "}"

static void train_once(const char *quoted, const double *data, const int64_t *counts, double *results) {
    trial at = {.model = resolved_model(quoted),
                .device = open_or_skip("cpu"),
                .feed = {TALUS_F64, ITEMS, ITEMS, true, .columns = {{TALUS_F64}, {TALUS_F64}, {TALUS_F64}}}};
    assert_int_equal(tl_model_wants_balance(at.model, 1), counts != NULL);
    if (counts)
        assert_ok(tl_model_balance(at.model, 1, counts));
    differentiate(&at, data, results);
    tl_model_destroy(at.model);
}

#define BARE(loss) "{'input': [2], 'layers': [{'type': 'identity'}], 'loss': " loss "}"

static void awkward_batches_stay_finite(UNUSED void **state) {
    double results[MOST];
    train_once(BARE("{'type': 'cross_entropy', 'ignore': -100}"), (double[]){1, 2, 3, 4, -100, -100}, NULL, results);
    for (int i = 0; i < 5; i++)
        assert_near(results[i], 0, 0);
    train_once(BARE("{'type': 'contrastive', 'input': ['input', 'identity1']}"), (double[]){1, 2, 3, 4, 0, 1}, NULL,
               results);
    assert_near(results[0], 0.25, 1e-12);
    assert_near(results[1], 0, 0);
    train_once(BARE("{'type': 'focal', 'gamma': 0.5}"), (double[]){900, -900, 900, -900, 0, 1}, NULL, results);
    assert_near(results[0], 900, 1e-9);
    assert_near(results[1], 0, 1e-9);
    /* A class that the data lacks takes no share. */
    train_once(BARE("{'type': 'mse', 'class_weights': 'balanced'}"), (double[]){0, 3, 0, 0, 0, 0}, (int64_t[]){5, 0},
               results);
    assert_near(results[0], (1 + 9 + 1) / 4.0, 1e-12);
}

static void labels_must_suit_the_narrowest_head(UNUSED void **state) {
    tl_model *model = resolved_model(NET("'loss': [{'type': 'cross_entropy', 'input': 'relu1'}, 'cross_entropy']"));
    assert_int_equal(model->columns[1].classes, 2);
    tl_model_destroy(model);
}

static void mistakes_name_the_loss(UNUSED void **state) {
    static const char *const cases[][2] = {
        {NET("'loss': 'crossentropy'"), "unknown loss \"crossentropy\"; did you mean \"cross_entropy\"?"},
        {NET("'loss': 'accuracy'"), "unknown loss"},
        {NET("'metrics': ['mse', 'topk']"), "metric 2: unknown metric \"topk\"; did you mean \"top_k\"?"},
        {NET("'loss': {'type': 'hinge', 'margn': 2}"), "loss: unknown key \"margn\"; did you mean \"margin\"?"},
        {NET("'loss': {'type': 'mse', 'reduction': 'summ'}"), "did you mean \"sum\"?"},
        {NET("'loss': {'type': 'mse', 'input': 'dense2'}"), "loss \"mse\": no layer is named \"dense2\"; did you mean"},
        {NET("'loss': {'type': 'mse', 'target': 'input'}"), "its target \"input\" is 3, but layer \"dense1\" is 2"},
        {NET("'loss': {'type': 'mse', 'weights': 'relu1'}"), "its \"weights\" \"relu1\" is 3"},
        {NET("'loss': 'contrastive'"), "judges two layers"},
        {NET("'loss': {'type': 'gaussian_kl', 'input': ['relu1', 'dense1']}"), "give them one shape"},
        {NET("'loss': {'type': 'cross_entropy', 'class_weights': [1, 2, 3]}"), "one for each of the 2 classes"},
        {NET("'loss': {'type': 'cross_entropy', 'class_weights': 'balance'}"), "did you mean \"balanced\"?"},
        {NET("'loss': {'type': 'cross_entropy', 'labels': 'numbers'}"), "use soft_cross_entropy"},
        {NET("'loss': {'type': 'infogain', 'matrix': [[1, 2], [3]]}"), "differ in length"},
        {NET("'loss': {'type': 'infogain', 'matrix': [1, 2]}"), "a row for each of the 2 channels"},
        {NET("'loss': ['mse', 'cross_entropy']"), "read \"label\" differently"},
        {NET("'loss': ['mse', {'type': 'l1', 'name': 'mse'}]"), "has that name"},
        {NET("'metrics': {'type': 'l1', 'name': 'loss'}"), "a figure of that name"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(try_model(cases[i][0]), TALUS_BAD_INPUT, "net.json: ", cases[i][1]);
    assert_ok(
        try_model("{'input': [3, 1], 'layers': [{'type': 'softmax'}, {'type': 'flatten'}], 'loss': 'cross_entropy'}"));
    assert_heard("the loss applies another after \"flatten1\"");
    assert_ok(try_model(NET("'loss': {'type': 'mse', 'target': 'inptu'}")));
    assert_heard("the target \"inptu\" is no layer's name, so the data must supply it; did you mean \"input\"?");
}

/* Whether a loss of this type is accepted with keys and a shape picked by `draw`. If it is, it must lower. */
static bool try_mixture(const tl_measure_type *type, talus_random_block draw) {
    static const char *const shapes[] = {"1", "2", "1, 2", "2, 2", "2, 1, 2"};
    static const char *const endings[] = {"identity", "softmax", "sigmoid", "flatten"};
    static const char *const keys[] = {"'labels': 'classes'",     "'ignore': 1",
                                       "'target': 'flatten1'",    "'weights': 'input'",
                                       "'class_weights': [1, 2]", "'class_weights': [1, 2, 3, 4]",
                                       "'weights': 'w'",          "'from': 'probabilities'",
                                       "'labels': 'numbers'",     "'reduction': 'sum'"};
    tl_text text = {0};
    tl_text_printf(&text,
                   "{'input': [%s], 'layers': [{'type': 'flatten'}, {'type': '%s', 'name': 'x', 'inputs': 'input'}], "
                   "'%s': {'type': '%s'",
                   shapes[draw.word[0] % 5], endings[draw.word[1] % 4], type->is_metric ? "metrics" : "loss",
                   type->name);
    for (int i = 0; i < 10; i++)
        if ((draw.word[2] >> 2 * i & 3) == 0 && (!type->is_metric || i < 3))
            tl_text_printf(&text, ", %s", keys[i]);
    for (const tl_key *key = type->keys; key && key->name; key++)
        if (key->required)
            tl_text_printf(&text, ", '%s': %s", key->name, key->kind == TL_KEY_NUMBERS ? "[1, 2, 3, 4]" : "1");
    tl_text_printf(&text, "%s}}", type->takes_two ? ", 'input': ['x', 'input']" : "");
    tl_model *model = NULL;
    bool is_accepted =
        try_parse(text.data, NULL, &model) == TALUS_OK && tl_model_resolve(model, NULL, 0, NULL) == TALUS_OK;
    tl_feed feed = {draw.word[3] % 2 ? TALUS_BF16 : TALUS_F32, 3, 7, .columns = {{TALUS_F32}, {TALUS_I32}, {TALUS_U8}}};
    tl_lowered lowered = {0};
    if (is_accepted && tl_lower_evaluation(model, &feed, false, &lowered) != TALUS_OK)
        fail_msg("%s: %s", text.data, talus_error());
    tl_graph_destroy(lowered.graph);
    free(lowered.slots);
    tl_model_destroy(model);
    tl_text_release(&text);
    return is_accepted;
}

static void any_mixture_of_keys_is_refused_or_lowers(UNUSED void **state) {
    for (uint32_t type = 0; tl_measure_types[type]; type++) {
        int accepted = 0;
        for (uint32_t round = 0; round < 100; round++)
            accepted += try_mixture(tl_measure_types[type], talus_philox(1, type, round, 0, 0));
        assert_true(accepted > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(every_type_gives_pytorchs_figures),          cmocka_unit_test(awkward_batches_stay_finite),
        cmocka_unit_test(labels_must_suit_the_narrowest_head),      cmocka_unit_test(mistakes_name_the_loss),
        cmocka_unit_test(any_mixture_of_keys_is_refused_or_lowers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
