/* .talus files, and weights by name. */
#include "core/safetensors.h"
#include "formats/weights.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

#include <math.h>
#include <string.h>

static const char version_1[] = "tests/formats/version-1.talus";

#define LAYERS(units) "'layers': [{'type': 'conv', 'filters': 2, 'window': 2}, {'type': 'dense', 'units': " units "}]"

/* What version-1.talus was saved from. */
static tl_model *known_model(void) {
    tl_model *model =
        resolved_model("{'input': [1, 3], 'classes': ['no', 'yes'], 'preprocessing': {'scale': 0.5, 'mean': 1}," LAYERS(
            "'classes'") ", 'loss': 'cross_entropy', 'train': {'lr': 0.25}}");
    assert_ok(tl_model_initialise(model, TALUS_F32));
    assert_ok(tl_model_prepare_solver(model, NULL));
    for (int i = 0; i < model->parameter_count; i++)
        for (int at = 0; at < model->parameters[i].count; at++) {
            ((float *)model->parameters[i].values)[at] = (float)(10 * i + at);
            ((float *)model->parameters[i].states[1])[at] = (float)at / 4;
        }
    model->progress = (tl_progress){.seed = INT64_MIN + 1,
                                    .step = 9,
                                    .epoch = 2,
                                    .cursor = 64,
                                    .items = 200,
                                    .solver_start = 4,
                                    .chosen = 5,
                                    .dtype = TALUS_BF16,
                                    .loss_count = 2,
                                    .losses = {0.1, 1 / 3.0}};
    return model;
}

static void assert_known(const char *path) {
    tl_model *expected = known_model(), *model = NULL;
    assert_int_equal(tl_model_file_kind(path), TL_MODEL_FILE);
    assert_ok(tl_model_read(path, NULL, &model));
    assert_ok(tl_model_prepare_solver(model, &test_notices));
    assert_string_equal(heard(), "");
    assert_same_json(model, expected);
    assert_memory_equal(&model->progress, &expected->progress, sizeof model->progress);
    for (int i = 0; i < expected->parameter_count; i++) {
        size_t bytes = (size_t)expected->parameters[i].count * sizeof(float);
        assert_memory_equal(model->parameters[i].values, expected->parameters[i].values, bytes);
        assert_memory_equal(model->parameters[i].states[1], expected->parameters[i].states[1], bytes);
    }
    tl_model_destroy(model);
    tl_model_destroy(expected);
}

static void version_1_still_loads(UNUSED void **state) {
    assert_known(version_1);
}

/* What version-2.talus was saved from. */
static tl_model *later_model(void) {
    tl_model *model = known_model();
    tl_progress *progress = &model->progress;
    progress->dtype = TALUS_F16;
    progress->extra_batches = 27;
    progress->skipped = 3;
    progress->scale_shift = -2;
    progress->scale_age = 1;
    progress->rate_factor = 0.1 * 0.1;
    progress->watch = (tl_watch){.best = 2 / 3.0,
                                 .best_step = 4,
                                 .stale = 2,
                                 .plateau_stale = 1,

                                 .values_are_best = true,
                                 .owes_validation = true,
                                 .score_count = 4,
                                 .scores = {2 / 3.0, INFINITY, -INFINITY, NAN}};
    void **spare = tl_parameter_tensor(&model->parameters[1], TL_KEPT_SPARE);
    assert_ok(tl_parameter_allocate(model, &model->parameters[1], spare));
    ((float *)*spare)[1] = 0.5F;
    return model;
}

static void version_2_keeps_all_of_a_run(UNUSED void **state) {
    const char *paths[] = {scratch_path("later.talus"), "tests/formats/version-2.talus"};
    tl_model *expected = later_model();
    assert_ok(tl_model_save(expected, paths[0]));
    for (int i = 0; i < 2; i++) {
        tl_model *model = NULL;
        assert_ok(tl_model_read(paths[i], NULL, &model));
        assert_same_json(model, expected);
        assert_memory_equal(&model->progress, &expected->progress, sizeof model->progress);
        assert_near(((float *)*tl_parameter_tensor(&model->parameters[1], TL_KEPT_SPARE))[1], 0.5, 0);
        tl_model_destroy(model);
    }
    tl_model_destroy(expected);
}

static void equal_models_give_equal_bytes(UNUSED void **state) {
    const char *paths[] = {scratch_path("first.talus"), scratch_path("second.talus")};
    tl_model *model = known_model();
    assert_ok(tl_model_save(model, paths[0]));
    tl_model_destroy(model);
    assert_known(paths[0]);
    assert_ok(tl_model_read(paths[0], NULL, &model));
    assert_ok(tl_model_save(model, paths[1]));
    tl_model_destroy(model);
    tl_text bytes[2] = {{0}};
    for (int i = 0; i < 2; i++)
        assert_ok(tl_file_read(paths[i], 1 << 20, &bytes[i]));
    assert_int_equal(bytes[0].length, bytes[1].length);
    assert_memory_equal(bytes[0].data, bytes[1].data, bytes[0].length);
    tl_text_release(&bytes[0]);
    tl_text_release(&bytes[1]);
}

static talus_status try_bytes(const tl_text *bytes, size_t length) {
    tl_model *model = NULL;
    talus_status status = tl_model_read(scratch_file("bad.talus", bytes->data, length), NULL, &model);
    tl_model_destroy(model);
    return status;
}

static void damage_and_newer_versions_are_refused(UNUSED void **state) {
    tl_text bytes = {0};
    assert_ok(tl_file_read(version_1, 1 << 20, &bytes));
    for (size_t length = 0; length < bytes.length; length += 37)
        assert_fails(try_bytes(&bytes, length), TALUS_BAD_INPUT, "bad.talus");
    bytes.data[bytes.length - 1] ^= 1;
    assert_fails(try_bytes(&bytes, bytes.length), TALUS_BAD_INPUT, "bad.talus: the file is damaged", "checksum");
    bytes.data[bytes.length - 1] ^= 1;
    strstr(bytes.data + 8, "0.25")[3] = '6';
    assert_fails(try_bytes(&bytes, bytes.length), TALUS_BAD_INPUT, "damaged");
    strstr(bytes.data + 8, "checksum")[0] = 'x';
    assert_ok(try_bytes(&bytes, bytes.length));
    strstr(bytes.data + 8, "200")[0] = ' ';
    assert_fails(try_bytes(&bytes, bytes.length), TALUS_BAD_INPUT, "damaged (progress");
    strchr(strstr(bytes.data + 8, "talus_version"), '1')[0] = '3';
    assert_fails(try_bytes(&bytes, bytes.length), TALUS_BAD_INPUT, "format version 3", "use a newer talus");
    tl_text_release(&bytes);
}

static void a_json_model_takes_what_a_talus_file_knows(UNUSED void **state) {
    tl_model *model = NULL;
    assert_ok(try_parse("{" LAYERS("'classes'") "}", NULL, &model));
    tl_weights weights;
    assert_ok(tl_weights_open(version_1, &weights));
    assert_ok(tl_model_take_defaults(model, &weights));
    tl_weights_close(&weights);
    assert_ok(tl_model_resolve(model, NULL, 0, NULL));
    assert_fails(tl_model_save(model, scratch_path("none.talus")), TALUS_BAD_INPUT, "no weights");
    assert_ok(tl_model_load_weights(model, version_1, &test_notices));
    assert_string_equal(heard(), "");
    assert_near(((float *)model->parameters[2].values)[7], 27, 0);
    assert_near(model->columns[0].preprocessing.scale.values[0], 0.5, 0);
    assert_string_equal(model->class_names[1], "yes");
    assert_int_equal(model->state_count, 0);
    tl_model_destroy(model);

    model = resolved_model("{'input': [1, 3], " LAYERS("5") "}");
    assert_fails(tl_model_load_weights(model, version_1, NULL), TALUS_BAD_INPUT,
                 "version-1.talus: layer \"dense1\" needs \"dense1.weight\" to be 5x4, but it is 2x4");
    assert_null(model->parameters[0].values);
    tl_model_destroy(model);
}

static void names_that_match_nothing_are_reported(UNUSED void **state) {
    double bias[] = {0.1, 0.2};
    tl_array array = {TALUS_F64, TL_SHAPE(2), .data = bias};
    tl_named_array tensors[] = {{"head.bias", array}, {"conv1.bias", array}};
    const char *path = scratch_path("plain.safetensors");
    tl_model *model = resolved_model("{'input': [1, 3], " LAYERS("5") "}"), *other = NULL;
    assert_ok(tl_safetensors_write(path, &(tl_safetensors){tensors, .tensor_count = 1}));
    assert_fails(tl_model_load_weights(model, path, NULL), TALUS_BAD_INPUT, "none of its tensors (\"head.bias\")");
    assert_ok(tl_safetensors_write(path, &(tl_safetensors){tensors, .tensor_count = 2}));
    assert_ok(tl_model_load_weights(model, path, &test_notices));
    assert_heard("matches 1 of its tensors: \"head.bias\"");
    assert_heard("nothing for 3 of the parameters of net.json: \"conv1.weight\", \"dense1.weight\", \"dense1.bias\"");
    assert_ok(tl_model_initialise(model, TALUS_F64));
    assert_memory_equal(model->parameters[1].values, bias, sizeof bias);
    assert_int_equal(tl_model_file_kind(path), TL_WEIGHTS_FILE);
    assert_fails(tl_model_read(path, NULL, &other), TALUS_BAD_INPUT, "tensors but no model", "--weights");
    tl_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_still_loads),
        cmocka_unit_test(version_2_keeps_all_of_a_run),
        cmocka_unit_test(equal_models_give_equal_bytes),
        cmocka_unit_test(damage_and_newer_versions_are_refused),
        cmocka_unit_test(a_json_model_takes_what_a_talus_file_knows),
        cmocka_unit_test(names_that_match_nothing_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
