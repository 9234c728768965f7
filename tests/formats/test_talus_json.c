/* talus JSON: keys, blocks, overrides, and the forms that files are saved in. */
#include "core/random.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define assert_refused(text, ...) assert_fails(try_model(text), TALUS_BAD_INPUT, "net.json: ", __VA_ARGS__)
#define LAYER(keys) "{'input': [1, 8], 'layers': [{" keys "}]}"
#define MODEL(keys) "{'input': [1, 8], 'layers': [{'type': 'relu'}], " keys "}"

static const char full[] =
    "{'input': [2, 9, 9], 'classes': ['caf\xC3\xA9', '\xF0\x9F\x90\x88 // \\'x\\',]'], 'preprocessing': {'scale': "
    "0.1},\n"
    "'layers': [{'type': 'conv', 'filters': 4, 'window': [3, 1], 'padding': 'same', 'groups': 2, 'bias': false,\n"
    "            'weight': {'init': 'gaussian', 'init_value': 0.30000000000000004, 'lr_multiplier': 2}},\n"
    "  {'type': 'avg_pool', 'window': 2, 'rounding': 'ceil', 'count_padding': false}, {'type': 'dropout', 'rate': 0},\n"
    "  {'type': 'dense', 'units': 'classes', 'frozen': true}, {'type': 'tanh', 'inputs': 'conv1'}],\n"
    "'output': 'dense1', 'loss': 'cross_entropy', 'train': {'lr': 1e-5, 'schedule': {'type': 'exp'}, 'steps': 1e4}}";

static void writing_loses_nothing(UNUSED void **state) {
    tl_model *first = resolved_model(full), *model = NULL;
    tl_text text = {0};
    assert_ok(tl_model_write_json(first, &text));
    assert_non_null(strstr(text.data, "{\"scale\": 0.1}"));
    assert_ok(tl_model_parse("again", text.data, text.length, NULL, &model));
    assert_ok(tl_model_resolve(model, NULL, 0, NULL));
    assert_same_json(first, model);
    const tl_layer *conv = layer_named(model, "conv1"), *pool = layer_named(model, "avg_pool1");
    assert_true(conv->padding.is_same && !conv->bias.wanted && conv->groups == 2 && conv->window.values[1] == 1);
    assert_near(conv->weight.init_value, 0.1 + 0.2, 0);
    assert_true(pool->rounding == TL_ROUND_UP && !pool->count_padding && model->layers[model->outputs[0].layer].frozen);
    assert_int_equal(layer_named(model, "tanh1")->inputs[0], 1);
    assert_string_equal(model->class_names[1], "\xF0\x9F\x90\x88 // \"x\",]");
    assert_true(model->columns[0].preprocessing.stated && model->training.steps == 10000 && model->training.lr == 1e-5);
    tl_text_release(&text);
    tl_model_destroy(model);
    tl_model_destroy(first);
}

static void mistakes_are_named_with_the_nearest_word(UNUSED void **state) {
    assert_refused(LAYER("'type': 'conv', 'filters': 2, 'widow': 3"),
                   "layer \"conv1\": unknown key \"widow\"; did you mean \"window\"?");
    assert_refused(LAYER("'type': 'conv', 'neighbourhood': 3"), "the keys here are type, name, inputs, phase, filters");
    assert_refused(LAYER("'type': 'maxpool'"), "unknown type \"maxpool\"; did you mean \"max_pool\"?");
    assert_refused(LAYER("'type': 'dense'"), "\"units\" is missing");
    assert_refused(LAYER("'units': 3"), "layer 1 of \"layers\": it has no \"type\"");
    assert_refused(LAYER("'type': 'dense', 'units': '3'"), "a whole number or \"classes\", not the text \"3\"");
    assert_refused(LAYER("'type': 'dense', 'units': 2.5"), "not 2.5");
    assert_refused(LAYER("'type': 'dense', 'units': 0"), "\"units\" must be at least 1, not 0");
    assert_refused(LAYER("'type': 'dense', 'units': 1, 'activation': 'ReLU'"), "did you mean \"relu\"?");
    assert_refused(LAYER("'type': 'dropout', 'rate': 1"), "must be below 1");
    assert_refused(LAYER("'type': 'max_pool', 'window': [1, 1, 1, 1]"), "not a list of 4");
    assert_refused(LAYER("'type': 'relu', 'name': 'a\\u001b'"), "control characters");
    assert_refused(MODEL("'trian': {}"), "did you mean \"train\"?");
    assert_refused(MODEL("'train': {'solver': 'lion'}"), "train: unknown solver \"lion\"; use one of sgd, adam");
    assert_refused(MODEL("'train': {'steps': 1, 'epochs': 1}"), "keep one");
    assert_refused(MODEL("'train': {'schedule': {'type': 'step'}}"), "needs \"steps\"");
    assert_refused(MODEL("'output': 'relu2'"), "did you mean \"relu1\"?");
}

static void blocks_are_written_out(UNUSED void **state) {
    tl_model *model = resolved_model(
        "{'input': [2, 4], 'blocks': {'unit': [{'type': 'conv', 'filters': 2, 'window': 1},"
        "{'type': 'add', 'inputs': ['input', 'conv1']}], 'stage': [{'block': 'unit', 'name': 'u', 'repeat': 2}]},"
        "'layers': [{'type': 'relu'}, {'block': 'stage'}, {'block': 'unit', 'name': 'side', 'inputs': 'input'},"
        "{'type': 'add', 'inputs': ['stage1', 'side', 'stage1.u.0.conv1']}]}");
    assert_int_equal(model->layer_count, 9);
    assert_string_equal(model->parameters[2].name, "stage1.u.1.conv1.weight");
    assert_string_equal(layer_named(model, "stage1.u.0.add1")->input_names[0], "relu1");
    assert_string_equal(layer_named(model, "stage1.u.1.add1")->input_names[0], "stage1.u.0.add1");
    assert_string_equal(layer_named(model, "side.add1")->input_names[0], "input");
    assert_string_equal(layer_named(model, "add1")->input_names[0], "stage1.u.1.add1");
    tl_model_destroy(model);
#define BLOCKS(blocks, use) "{'input': [1], 'blocks': {" blocks "}, 'layers': [" use "]}"
    assert_refused(BLOCKS("'a': [{'block': 'b'}], 'b': [{'block': 'a'}]", "{'block': 'a'}"),
                   "block \"a\" holds itself");
    assert_refused(BLOCKS("'unit': [{'type': 'relu'}]", "{'block': 'units'}"), "did you mean \"unit\"?");
    assert_refused(BLOCKS("'a': []", "{'block': 'a'}"), "must be a list of layers");
    assert_refused(BLOCKS("'a': [{'type': 'relu', 'x': 1}]", "{'block': 'a'}"),
                   "net.json: layer \"a1.relu1\": unknown");
    assert_refused(BLOCKS("'a': [{'type': 'relu'}]", "{'block': 'a', 'inputs': 'a1.input'}"), "no layer's name");
    assert_refused(
        BLOCKS("'a': [{'type': 'relu'}], 'b': [{'block': 'a', 'repeat': 4000}]", "{'block': 'b', 'repeat': 4000}"),
        "more than 4096 layers");
}

static void blocks_take_arguments_and_share(UNUSED void **state) {
    tl_model *model = resolved_model(
        "{'inputs': [{'name': 'a', 'shape': [2, 4]}, {'name': 'b', 'preprocessing': {'scale': 2}}], 'blocks': {"
        "'unit': {'with': {'k': 1, 'n': 1}, 'layers': [{'type': 'conv', 'filters': '$width', 'window': ['$k']}, "
        "{'type': '$join',"
        "'inputs': ['conv1', 'input2']}, {'block': 'end', 'repeat': '$n'}]}, 'end': [{'type': 'relu'}],"
        "'stage': [{'block': 'unit', 'inputs': ['input', 'input2'], 'repeat': 2, 'with': {'width': '$w', 'join': "
        "'add'}}]},"
        "'layers': [{'block': 'stage', 'inputs': ['a', 'b'], 'with': {'w': 2}},"
        "{'block': 'stage', 'inputs': ['b', 'a'], 'with': {'w': 2}, 'shares': 'stage1', 'phase': 'train'},"
        "{'block': 'unit', 'inputs': ['stage2', 'a'], 'with': {'width': 5, 'join': 'concat', 'n': 0}}],"
        "'aliases': {'features': 'stage1'}, 'outputs': ['unit1', 'features'], 'loss': {'type': 'mse', 'input': "
        "'stage2', 'target': 'stage1'}}");
    assert_int_equal(model->parameter_count, 6);
    assert_string_equal(layer_named(model, "stage2.unit1.1.conv1")->shares, "stage1.unit1.1.conv1");
    assert_string_equal(layer_named(model, "stage2.unit1.1.add1")->input_names[1], "a");
    assert_int_equal(layer_named(model, "stage2.unit1.0.end1.0.relu1")->phase, TL_IN_TRAINING);
    assert_int_equal(model->layers[model->outputs[0].layer].shape.dims[0], 7);
    assert_string_equal(model->layers[model->outputs[1].layer].name, "stage1.unit1.1.end1.0.relu1");
    json_t *written = NULL;
    tl_model *again = NULL;
    assert_ok(tl_model_to_json(model, &written));
    assert_ok(tl_model_from_json("again", written, NULL, &again));
    assert_same_json(model, again);
    assert_int_equal(again->measures[0].target.layer, model->outputs[1].layer);
    assert_true(again->columns[1].preprocessing.stated && !again->columns[0].preprocessing.stated);
    json_decref(written);
    tl_model_destroy(again);
    tl_model_destroy(model);
#define WIDE "'a': [{'type': 'dense', 'units': '$width'}]"
    assert_refused(BLOCKS(WIDE, "{'block': 'a', 'with': {'widht': 1}}"), "layer \"a1\"", "did you mean \"widht\"?");
    assert_refused(BLOCKS(WIDE, "{'block': 'a', 'with': {'width': 1, 'depth': 1}}"), "no argument \"depth\"");
    assert_refused(BLOCKS(WIDE, "{'block': 'a', 'with': {'width': 1}, 'shares': 'b'}"), "a1.dense1", "b.dense1");
    assert_refused(
        BLOCKS("'a': [{'block': 'b', 'repeat': 0}], 'b': [{'type': 'relu'}], 'c': [{'block': 'a', 'repeat': 4000}]",
               "{'block': 'c', 'repeat': 4000}"),
        "which is the limit");
    assert_refused(MODEL("'inputs': [{'name': 'a'}]"), "move it into that list");
    assert_refused("{'inputs': [{'name': 'a'}, {'name': 'a'}], 'layers': [{'type': 'relu'}]}", "named \"a\"");
}

static tl_model *overridden(const char *override) {
    static tl_model *model;
    tl_model_destroy(model);
    model = NULL;
    if (override)
        assert_ok(try_parse(full, override, &model));
    return model;
}

static void overrides_reach_any_key(UNUSED void **state) {
    assert_int_equal(overridden("train.solver=sgd")->training.solver, TL_SGD);
    assert_int_equal(overridden("train.epochs=3")->training.steps, 0);
    assert_int_equal(overridden("layers.conv1.filters=8")->layers[1].width, 8);
    assert_int_equal(overridden("layers.0.window=[5, 7]")->layers[1].window.values[1], 7);
    assert_int_equal(overridden("layers.dropout1=null")->layer_count, 5);
    assert_int_equal(overridden("input.0=6")->columns[0].shape.dims[0], 6);
    assert_near(overridden("layers.dense1.bias.lr_multiplier=0.5")->layers[4].bias.lr_multiplier, 0.5, 0);
    assert_near(overridden("loss.smoothing=0.1")->measures[0].smoothing, 0.1, 0);
    assert_int_equal(overridden("metrics=[\"top_k\"]")->measure_count, 3);
    overridden(NULL);
    tl_model *model = NULL;
    assert_fails(try_parse(full, "train.lr", &model), TALUS_BAD_INPUT, "net.json: --set train.lr: it has no value");
    assert_fails(try_parse(full, "train.lrr=1", &model), TALUS_BAD_INPUT, "did you mean \"lr\"?");
    assert_fails(try_parse(full, "train.lr=0,5", &model), TALUS_BAD_INPUT, "a number, not the text \"0,5\"");
    assert_fails(try_parse(full, "layers.conv2.filters=1", &model), TALUS_BAD_INPUT, "did you mean \"conv1\"?");
    assert_fails(try_parse(full, "output.weight=1", &model), TALUS_BAD_INPUT, "has no parts");
    assert_fails(try_parse(full, "train..lr=1", &model), TALUS_BAD_INPUT, "a path is");
}

static void assert_reads_as(const tl_model *clean, const char *bytes, size_t length) {
    tl_model *model = NULL;
    assert_ok(tl_model_read(scratch_file("saved.json", bytes, length), NULL, &model));
    assert_string_equal(model->name, "saved");
    assert_same_json(clean, model);
    tl_model_destroy(model);
}

static void files_read_as_people_save_them(UNUSED void **state) {
#define START "{'classes': ['\xC3\xA9', '\xF0\x9F\x90\x88'"
    static const char *const forms[] = {
        START "], 'layers': [{'type': 'relu'}]}",
        "\xEF\xBB\xBF\r\n" START "],\r\n\t'layers': [{'type': 'relu'}]}\r\n",
        "// a 'note\r" START ",], /* and\n * another */ 'layers': [{'type': 'relu',}, // last\n],} // end",
    };
    tl_model *clean = NULL;
    assert_ok(try_parse(forms[0], NULL, &clean));
    for (int i = 0; i < 3; i++)
        assert_reads_as(clean, json_of(forms[i]), strlen(forms[i]));
    static const uint16_t wide[] =
        u"\uFEFF{\"classes\": [\"\u00E9\", \"\U0001F408\"], \"layers\": [{\"type\": \"relu\"}]}";
    char bytes[sizeof wide - 2];
    for (size_t form = 0; form < 4; form++) { /* each byte order, with the mark and without */
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(wide[i / 2] >> ((i + form) % 2 * 8));
        assert_reads_as(clean, bytes + (form & 2), sizeof bytes - (form & 2));
    }
    tl_model_destroy(clean);
}

static void broken_text_is_placed(UNUSED void **state) {
    assert_refused("{/* one\r\ntwo */\r\n 'input': [1 2]}", "line 3, column 14");
    assert_refused("{'input': [,]}", "line 1, column 12");
    assert_refused("{'input': [.5]}", "line 1, column 12");
    assert_refused("{'loss': 1,\n'loss': 2}", "line 2", "keep one of the two");
    assert_refused("{'loss': 'caf\xE9'}", "line 1", "save the file as UTF-8");
    assert_refused("{'layers': [", "cut short");
    assert_refused("{\n  /* open", "line 2, column 3: this comment never ends");
    assert_refused("{'a': [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "more than 32 deep");
    assert_refused("```json\n{}\n```", "line 1, column 1", "remove the ``` lines");
    assert_refused("[{'type': 'relu'}]", "not a list");
    assert_refused("", "empty");
    assert_refused("a,b\n1,2", "not a model");
    size_t size = (16 << 20) + 1;
    char *huge = calloc(size, 1);
    memset(huge, '{', 2);
    tl_model *model = NULL;
    assert_fails(tl_model_parse("huge", huge, size, NULL, &model), TALUS_BAD_INPUT, "at most 16.0 MiB");
    free(huge);
    assert_fails(tl_model_read("lenett", NULL, &model), TALUS_BAD_INPUT, "lenett", "lenet, mlp");
    assert_fails(tl_model_read("no/such.json", NULL, &model), TALUS_BAD_INPUT, "no/such.json");
}

static void numbers_ignore_the_locale(UNUSED void **state) {
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) {
        print_message("the locale de_DE.UTF-8 is not installed\n");
        skip();
    }
    writing_loses_nothing(NULL);
    setlocale(LC_NUMERIC, "C");
}

static void damaged_text_is_read_or_refused(UNUSED void **state) {
    static const char pieces[] = "{}[],:'\\/*-.019e \xFF";
    int refused = 0;
    for (uint32_t trial = 0; trial < 2000; trial++) {
        char text[sizeof full];
        memcpy(text, full, sizeof full);
        talus_random_block draw = talus_philox(1, trial, 0, 0, 0);
        text[draw.word[0] % (sizeof full - 1)] = pieces[draw.word[1] % sizeof pieces];
        talus_status status = try_model(text);
        if (status != TALUS_OK)
            assert_fails(status, TALUS_BAD_INPUT, "net.json: ");
        refused += status != TALUS_OK;
    }
    assert_in_range(refused, 1000, 1999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writing_loses_nothing),     cmocka_unit_test(mistakes_are_named_with_the_nearest_word),
        cmocka_unit_test(blocks_are_written_out),    cmocka_unit_test(blocks_take_arguments_and_share),
        cmocka_unit_test(overrides_reach_any_key),   cmocka_unit_test(files_read_as_people_save_them),
        cmocka_unit_test(broken_text_is_placed),     cmocka_unit_test(damaged_text_is_read_or_refused),
        cmocka_unit_test(numbers_ignore_the_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
