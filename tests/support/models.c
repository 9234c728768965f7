#include "support/models.h"

#include "core/dtype.h"
#include "ir/counters.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char notices[TL_MESSAGE_SIZE];

static void hear(const char *message, UNUSED void *user) {
    size_t length = strlen(notices);
    snprintf(notices + length, sizeof notices - length, "%s\n", message);
}

const tl_notices test_notices = {hear, NULL};

const char *heard(void) {
    return notices;
}

void assert_heard(const char *part) {
    if (!strstr(notices, part))
        fail_msg("\"%s\" is not among the notices: %s", part, notices);
}

const char *json_of(const char *quoted) {
    static char text[8192];
    assert_true(strlen(quoted) < sizeof text);
    for (size_t i = 0; i <= strlen(quoted); i++)
        text[i] = quoted[i] == '\'' ? '"' : quoted[i];
    return text;
}

talus_status try_parse(const char *quoted, const char *override, tl_model **model) {
    notices[0] = '\0';
    tl_read_options options = {&override, override != NULL, &test_notices};
    return tl_model_parse("net.json", json_of(quoted), strlen(quoted), &options, model);
}

talus_status try_model(const char *quoted) {
    tl_model *model = NULL;
    talus_status status = try_parse(quoted, NULL, &model);
    if (status == TALUS_OK)
        status = tl_model_resolve(model, NULL, 0, &test_notices);
    tl_model_destroy(model);
    return status;
}

tl_model *resolved_model(const char *quoted) {
    tl_model *model = NULL;
    assert_ok(try_parse(quoted, NULL, &model));
    assert_ok(tl_model_resolve(model, NULL, 0, &test_notices));
    return model;
}

const tl_layer *layer_named(const tl_model *model, const char *name) {
    int index = 0;
    assert_ok(tl_model_find_layer(model, name, &index));
    return &model->layers[index];
}

void assert_same_json(const tl_model *a, const tl_model *b) {
    tl_text first = {0}, second = {0};
    assert_ok(tl_model_write_json(a, &first));
    assert_ok(tl_model_write_json(b, &second));
    assert_string_equal(first.data, second.data);
    tl_text_release(&first);
    tl_text_release(&second);
}

static void fill_slot(const tl_model *model, const tl_slot *slot, graph_data data, void *host) {
    if (slot->parameter >= 0 || slot->role == TL_SLOT_TABLE)
        tl_slot_pack(model, slot, host);
    else if (slot->role == TL_SLOT_COLUMN && data.columns[slot->index])
        tl_convert(host, slot->dtype, data.columns[slot->index], TALUS_F64, tl_shape_count(&slot->shape));
    else if (slot->role == TL_SLOT_COLUMN && slot->index == 0)
        tl_convert(host, slot->dtype, data.inputs, TALUS_F64, tl_shape_count(&slot->shape));
    else if (slot->role == TL_SLOT_COLUMN)
        tl_convert(host, slot->dtype, data.labels, TALUS_I32, tl_shape_count(&slot->shape));
    else if (slot->role == TL_SLOT_COUNTERS)
        tl_progress_to_counters(&model->progress, host);
}

static void read_slot(tl_model *model, const tl_slot *slot, const void *host) {
    if (slot->role == TL_SLOT_PARAMETER || slot->role == TL_SLOT_STATE)
        tl_slot_unpack(model, slot, host);
    if (slot->role == TL_SLOT_COUNTERS)
        tl_progress_from_counters(&model->progress, host);
}

void run_lowered(tl_model *model, tl_lowered lowered, tl_device *device, graph_data data, int times,
                 tl_slot_role wanted, double *results) {
    const tl_backend *backend = device->backend;
    tl_plan *plan = NULL;
    tl_stream *stream = NULL;
    tl_runner *runner = NULL;
    tl_arena arena = {0};
    tl_buffer *buffers = tl_arena_alloc(&arena, (size_t)lowered.slot_count, sizeof *buffers);
    assert_int_equal(lowered.slot_count, lowered.graph->slot_count);
    assert_ok(
        tl_plan_create(lowered.graph, device, &(tl_plan_options){.choice = TL_CHOOSE_BY_RULE, .threads = 1}, &plan));
    assert_ok(backend->open_stream(device, &stream));
    for (int i = 0; i < lowered.slot_count; i++) {
        void *host = tl_arena_alloc(&arena, lowered.slots[i].bytes, 1);
        fill_slot(model, &lowered.slots[i], data, host);
        assert_ok(backend->allocate(device, lowered.slots[i].bytes, &buffers[i]));
        assert_ok(backend->upload(stream, buffers[i], 0, host, lowered.slots[i].bytes));
    }
    assert_ok(tl_runner_create(plan, stream, buffers, &runner));
    assert_ok(tl_runner_run(runner, times));
    for (int i = 0; i < lowered.slot_count; i++) {
        const tl_slot *slot = &lowered.slots[i];
        void *host = tl_arena_alloc(&arena, slot->bytes, 1);
        assert_ok(backend->download(stream, host, buffers[i], 0, slot->bytes));
        read_slot(model, slot, host);
        if (slot->role != wanted)
            continue;
        tl_convert(results, TALUS_F64, host, slot->dtype, tl_shape_count(&slot->shape));
        results += tl_shape_count(&slot->shape);
    }
    tl_runner_destroy(runner);
    for (int i = 0; i < lowered.slot_count; i++)
        backend->release(device, buffers[i]);
    backend->close_stream(stream);
    tl_plan_destroy(plan);
    tl_arena_release(&arena);
    free(lowered.slots);
}
