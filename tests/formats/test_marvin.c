/* Marvin's JSON. tests/marvin checks that it computes and trains by Marvin's formulas. */
#include "core/os/file.h"
#include "support/check.h"
#include "support/models.h"

#define DATA(keys) "{'type': 'MemoryData', 'name': 'd', 'file_data': ['x', 'y'], 'out': ['data', 'label']" keys "}"
#define DENSE "{'type': 'InnerProduct', 'name': 'ip', 'num_output': 3, 'in': ['data'], 'out': ['p']}"
#define LOSS(keys) "{'type': 'Loss', 'name': 'loss', 'mode': 'MultinomialLogistic', 'in': ['p', 'label']" keys "}"
#define FILE_OF(train, layers) "{'train': {" train "}, 'test': {}, 'layers': [" layers "]}"
#define WITH_LAYER(keys) FILE_OF("", DATA("") ", {'name': 'odd', 'in': ['data'], 'out': ['p'], " keys "}")
#define assert_refused(text, ...) assert_fails(try_model(text), TALUS_BAD_INPUT, "net.json: ", __VA_ARGS__)

static tl_model *parsed(const char *quoted, const char *override) {
    tl_model *model = NULL;
    assert_ok(try_parse(quoted, override, &model));
    return model;
}

static void assert_same_as(tl_model *model, const char *talus_json) {
    tl_model *expected = parsed(talus_json, NULL);
    assert_same_json(model, expected);
    tl_model_destroy(expected);
    tl_model_destroy(model);
}

#define PARAMETERS "'weight': {'init': 'xavier'}, 'bias': {'init': 'constant', 'lr_multiplier': 2}"
#define JUDGED                                                                                                         \
    "'loss': {'type': 'cross_entropy', 'name': 'loss', 'target': 'label'}, 'metrics': {'type': 'accuracy', 'target': " \
    "'label'},"
#define SOLVER                                                                                                         \
    "'solver': 'sgd', 'lr': 0.01, 'momentum': 0.9, 'weight_decay': 0.0005, 'rate_in_velocity': true, 'steps': 10000,"  \
    "'rho': 0.9, 'regulariser': 'l2', 'epsilon_before_correction': true, 'schedule': {'type': 'inv', 'gamma': "        \
    "0.0001, 'power': 0.75}"

static void responses_phases_and_defaults(UNUSED void **state) {
    tl_model *model = parsed(
        FILE_OF(
            "",
            "{'type': 'MemoryData', 'name': 'a', 'file_data': ['y', 'x'], 'out': ['label', 'data'],"
            " 'scale': [1, 2], 'batch_size': 8, 'random': false},"
            "{'type': 'MemoryData', 'name': 'b', 'phase': 'Testing', 'file_data': ['tx', 'ty'], 'scale': 2,"
            " 'out': ['data', 'label']},"
            "{'type': 'Convolution', 'name': 'c', 'num_output': 12, 'window': [3], 'upscale': [2], 'group': 2,"
            " 'train_me': false, 'weight_filler': 'Gaussian', 'weight_filler_param': 0.1, 'bias_filler': 'Xavier',"
            " 'bias_decay_mult': 0, 'in': ['data'], 'out': ['c']},"
            "{'type': 'Activation', 'name': 't', 'mode': 'TanH', 'in': ['c'], 'out': ['side']},"
            "{'type': 'Dropout', 'name': 'd', 'phase': 'Training', 'in': ['c'], 'out': ['c']},"
            "{'type': 'ElementWise', 'name': 'e', 'mode': 'ElementWise_SUM', 'in': ['c', 'side'], 'out': ['c']},"
            "{'type': 'Pooling', 'name': 'a/b', 'mode': 'average_exclude', 'window': [2], 'in': ['c'], 'out': ['p']},"
            "{'type': 'Softmax', 'name': 'p', 'in': ['p'], 'out': ['p']}," LOSS(", 'loss_weight': 0.5")),
        NULL);
    assert_string_equal(heard(), "");
    assert_same_as(model,
                   "{'inputs': [{'name': 'data', 'preprocessing': {'scale': 2}}], 'aliases': {'side': 't'}, 'layers': "
                   "[{'type': 'conv', 'name': 'c', 'filters': 12, 'window': [3],"
                   "'dilation': [2], 'groups': 2, 'frozen': true, 'weight': {'init': 'gaussian', 'init_value': 0.1},"
                   "'bias': {'init': 'uniform', 'init_value': 0.5, 'lr_multiplier': 2, 'decay_multiplier': 0}},"
                   "{'type': 'tanh', 'name': 't'}, {'type': 'dropout', 'name': 'd', 'inputs': 'c'},"
                   "{'type': 'add', 'name': 'e', 'inputs': ['d', 't']},"
                   "{'type': 'avg_pool', 'name': 'a/b', 'window': [2], 'rounding': 'ceil_all', 'count_padding': false},"
                   "{'type': 'softmax', 'name': 'p'}]," JUDGED "'train': {" SOLVER ", 'batch': 8,"
                   "'shuffle': false, 'gradient_scale': 0.5, 'data': 'x,y', 'test': 'tx,ty'}}");
}

static void what_marvin_lets_through(UNUSED void **state) {
    tl_model *model = parsed(
        FILE_OF(
            "'base_lr': 7, 'base_lr': .5, 'max_iter': [20.9], 'lr_gamma': 1., 'snapshot_prefix': '', 'GPU': [0, 1],",
            "{'type': 'MemoryData', 'name': 'd', 'file_data': 'c:\\data\\new', 'out': 'data', 'random': f,"
            " 'file_mean': 'mean.tensor'},"
            "{'type': 'Dropout', 'name': 'drop', 'dropout_ratio': 0.7, 'in': 'data', 'out': ['data',]}"),
        "train.momentum=0.25");
    const tl_training *training = &model->training;
    assert_true(training->lr == 0.5 && training->steps == 20 && training->schedule.gamma == 1 && !training->shuffle);
    assert_true(training->accumulate == 2 && training->gradient_scale == 2 && training->momentum == 0.25);
    assert_string_equal(training->data, "c:\\data\\new");
    assert_near(model->layers[1].rate, 0.5, 0);
    assert_heard(
        "layer \"drop\": Marvin ignores the key \"dropout_ratio\", and so does talus; did you mean \"dropout_rate\"?");
    assert_heard("train: Marvin ignores the key \"snapshot_prefix\"");
    assert_heard("asks for 2 GPUs");
    tl_model_destroy(model);

    model = resolved_model(
        FILE_OF("", "{'type': 'PlaceHolderData', 'name': 'd', 'dim': [1, 3, 5], 'out': ['data']}," DENSE));
    assert_int_equal(tl_model_size(model), 48);
    tl_model_destroy(model);
    tl_model_destroy(parsed(FILE_OF("", DATA("") "," DENSE "," LOSS("")), "layers.ip.num_output=5"));
    assert_heard("layer \"ip\": the loss expects a Softmax");
}

static void a_second_shuffle_of_the_same_files_is_no_new_column(UNUSED void **state) {
    tl_model *model = parsed(
        FILE_OF("", DATA("") ",{'type': 'MemoryData', 'name': 'e', 'file_data': ['x', 'y'], 'out': ['other', 'z']},"
                             "{'type': 'InnerProduct', 'name': 'ip', 'num_output': 2, 'in': ['data', 'other'], 'out': "
                             "['a', 'b']},"
                             "{'type': 'ElementWise', 'name': 'same', 'mode': 'ElementWise_EQL', 'in': ['label', 'z'], "
                             "'out': 'same'},"
                             "{'type': 'Loss', 'name': 'l', 'mode': 'Contrastive', 'in': ['a', 'b', 'same']}"),
        NULL);
    assert_string_equal(model->training.data, "x,y");
    assert_ok(tl_model_resolve(model, &TL_SHAPE(5), 0, NULL));
    assert_int_equal(tl_model_size(model), 12);
    assert_string_equal(layer_named(model, "b")->input_names[0], "other/shuffled");
    assert_int_equal(layer_named(model, "z/shuffled")->phase, TL_IN_TRAINING);
    tl_model_destroy(model);
}

static void what_marvin_never_finished_is_announced(UNUSED void **state) {
    tl_model_destroy(parsed(FILE_OF("'lr_policy': 'LR_cyclical'", DATA("") "," DENSE), NULL));
    assert_heard("never implemented LR_cyclical, so the rate stays at base_lr");
    tl_model_destroy(parsed(WITH_LAYER("'type': 'LRN', 'mode': 'DivisiveNormalization'"), NULL));
    assert_heard("normalises within each channel");
}

static void faults_are_refused_by_name(UNUSED void **state) {
    assert_refused(WITH_LAYER("'type': 'Poolling'"), "did you mean \"Pooling\"?");
    assert_refused(WITH_LAYER("'type': 'Activation', 'mode': 'relu'"), "did you mean \"ReLU\"?");
    assert_refused(WITH_LAYER("'type': 'Convolution', 'window': [1]"), "\"num_output\" is missing");
    assert_refused(WITH_LAYER("'type': 'ElementWise', 'mode': 'ElementWise_SUM', 'coeff': [1, -1]"),
                   "2 numbers for 1 inputs");
    assert_refused(WITH_LAYER("'type': 'Loss', 'mode': 'Contrastive'"), "layer \"odd\": its mode takes 3 inputs");
    assert_refused(WITH_LAYER("'type': 'Reshape', 'shape': [32, -1]"), "would join items of the batch of 64");
    assert_refused(WITH_LAYER("'type': 'ROI', 'shape': [0, 2, 2]"), "name 2 inputs for each output");
    assert_refused(WITH_LAYER("'type': 'LSTM', 'num_output': 2"), "continuation flags");
    assert_refused(WITH_LAYER("'type': 'Tensor', 'files': 'absent.tensor'"), "layer \"odd\": absent.tensor");
    assert_refused(FILE_OF("'solver': 'Nag'", DATA("") "," DENSE), "train: ", "did you mean \"NAG\"?");
    assert_refused(FILE_OF("", DATA("") "," LOSS("")), "no layer before it writes its input \"p\"");
    assert_refused(FILE_OF("", DATA("") "," DENSE "," DENSE), "has that name too");
    assert_refused(FILE_OF("", DATA(", 'mean': [104, 117, 123]") "," DENSE), "each output, not each channel");
    assert_refused(FILE_OF("", DATA("") "," DATA(", 'phase': 'Testing', 'scale': 2") "," DENSE), "differ");
    assert_refused(FILE_OF("", DATA("") "," DATA("") "," DENSE), "one data layer");
    assert_refused(FILE_OF("", DATA("")), "no layer that computes");
    tl_model *model = NULL;
    assert_fails(try_parse(FILE_OF("", DATA("") "," DENSE), "train.lr=1", &model), TALUS_BAD_INPUT,
                 "unknown key \"lr\"", "base_lr");
}

static void marvins_own_lenet(UNUSED void **state) {
    static const char path[] = "../shared/data/marvin/examples/mnist/lenet.json";
    if (!tl_file_exists(path)) {
        print_message("%s is absent\n", path);
        skip();
    }
    tl_model *model = NULL;
    assert_ok(tl_model_read(path, NULL, &model));
#define POOL "'type': 'max_pool', 'window': [2, 2], 'stride': [2, 2], 'padding': [0, 0], 'rounding': 'ceil_all'"
#define CONV "'type': 'conv', 'window': [5, 5], 'stride': [1, 1], 'padding': [0, 0], 'dilation': [1, 1]," PARAMETERS
    assert_same_as(model, "{'inputs': [{'name': 'data'}], 'layers': [{" CONV ", 'name': 'conv1', 'filters': 20}, {" POOL
                          ", 'name': 'pool1'},"
                          "{" CONV ", 'name': 'conv2', 'filters': 50}, {" POOL ", 'name': 'pool2'},"
                          "{'type': 'dense', 'name': 'ip1', 'units': 500," PARAMETERS "}, {'type': 'relu'},"
                          "{'type': 'dense', 'name': 'ip2', 'units': 10," PARAMETERS
                          "}, {'type': 'softmax', 'name': 'prob'}]," JUDGED "'train': {" SOLVER ","
                          "'data': 'examples/mnist/train-images.tensor,examples/mnist/train-labels.tensor',"
                          "'test': 'examples/mnist/test-images.tensor,examples/mnist/test-labels.tensor'}}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(responses_phases_and_defaults),
        cmocka_unit_test(what_marvin_lets_through),
        cmocka_unit_test(a_second_shuffle_of_the_same_files_is_no_new_column),
        cmocka_unit_test(what_marvin_never_finished_is_announced),
        cmocka_unit_test(faults_are_refused_by_name),
        cmocka_unit_test(marvins_own_lenet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
