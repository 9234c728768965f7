#include "train/bench_profile.h"

#include "core/calls.h"
#include "core/os/file.h"
#include "ops/ops.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 5, MOST_SLOTS = 3 };

typedef struct limits {
    double bytes, arithmetic; /* each second */
} limits;

/* Each task's best of several runs. The caller frees `*tasks`. */
static talus_status profile(const tl_plan *plan, tl_runner *runner, tl_task_profile **tasks) {
    int count = tl_plan_get_facts(plan).tasks;
    tl_task_profile *best = *tasks = calloc(2 * (size_t)count + 1, sizeof *best), *latest = best + count;
    TL_TRY(best ? tl_runner_profile(runner, best) : tl_out_of_memory());
    for (int run = 1; run < RUNS; run++) {
        TL_TRY(tl_runner_profile(runner, latest));
        for (int t = 0; t < count; t++)
            best[t].seconds = fmin(best[t].seconds, latest[t].seconds);
    }
    return TALUS_OK;
}

/* The CPU would skip zeros. This byte, repeated, is an ordinary number in every type. */
static talus_status fill(const tl_device *device, tl_stream *stream, tl_buffer slot) {
    if (device->kind != TL_CPU)
        return device->backend->zero(stream, slot);
    memset(slot.handle, 0x3F, slot.bytes);
    return TALUS_OK;
}

/* Takes over a graph of one task, and runs it on slots of `bytes` each. */
static talus_status time_alone(const tl_target *target, tl_graph *graph, size_t bytes, tl_task_profile *task) {
    const tl_backend *backend = target->device->backend;
    tl_plan_options options = target->planning;
    options.choice = TL_CHOOSE_BY_RULE;
    tl_plan *plan = NULL;
    tl_stream *stream = NULL;
    tl_runner *runner = NULL;
    tl_buffer slots[MOST_SLOTS] = {0};
    tl_task_profile *tasks = NULL;
    talus_status status = tl_plan_create(graph, target->device, &options, &plan);
    status = status ? status : backend->open_stream(target->device, &stream);
    for (int i = 0; i < MOST_SLOTS; i++) {
        status = status ? status : backend->allocate(target->device, bytes, &slots[i]);
        status = status ? status : fill(target->device, stream, slots[i]);
    }
    status = status ? status : tl_runner_create(plan, stream, slots, &runner);
    status = status ? status : profile(plan, runner, &tasks);
    if (status == TALUS_OK)
        *task = tasks[0];
    free(tasks);
    tl_runner_destroy(runner);
    backend->close_stream(stream);
    for (int i = 0; i < MOST_SLOTS; i++)
        backend->release(target->device, slots[i]);
    tl_plan_destroy(plan);
    return status;
}

/* By a sum of tensors too large for any cache, or a product of square matrices. */
static talus_status measure_limit(const tl_target *target, bool multiplies, double *rate) {
    bool is_cuda = target->device->kind == TL_CUDA;
    int64_t side = multiplies ? (is_cuda ? 8192 : 1024) : is_cuda ? 8192 : 4096;
    tl_graph *graph = tl_graph_create(tl_target_real(target));
    if (!graph)
        return tl_out_of_memory();
    tl_value *slots[MOST_SLOTS];
    for (int i = 0; i < MOST_SLOTS; i++)
        slots[i] = tl_graph_external(graph, target->dtype, TL_SHAPE(side, side));
    tl_assign(graph, slots[2],
              multiplies ? tl_dense(graph, slots[0], slots[1], target->dtype) : tl_add(graph, slots[0], slots[1]));
    tl_task_profile task = {0};
    TL_TRY(time_alone(target, graph, slots[0] ? tl_value_bytes(slots[0]) : 0, &task));
    *rate = (multiplies ? task.arithmetic : task.bytes) / task.seconds;
    return TALUS_OK;
}

static json_t *describe_task(const tl_task_profile *task, limits most) {
    double moving = task->bytes / most.bytes, computing = task->arithmetic / most.arithmetic;
    return json_pack("{ss? ss ss sf sf sf ss sf}", "layer", task->origin, "operation", task->operation, "kernel",
                     task->kernel, "ms", 1e3 * task->seconds, "bytes", task->bytes, "flop", task->arithmetic, "bound",
                     moving < computing ? "arithmetic" : "bandwidth", "share_of_limit",
                     fmax(moving, computing) / fmax(task->seconds, 1e-9));
}

/* In the Trace Event Format, whose times are microseconds. */
static json_t *as_trace(const json_t *tasks) {
    json_t *events = json_array();
    double now = 0;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        json_t *task = json_array_get(tasks, i), *layer = json_object_get(task, "layer");
        json_t *operation = json_object_get(task, "operation");
        double duration = 1e3 * json_real_value(json_object_get(task, "ms"));
        json_array_append_new(events, json_pack("{sO sO ss si si sf sf sO}", "name",
                                                json_is_string(layer) ? layer : operation, "cat", operation, "ph", "X",
                                                "pid", 1, "tid", 1, "ts", now, "dur", duration, "args", task));
        now += duration;
    }
    return json_pack("{so}", "traceEvents", events);
}

static talus_status hand_over(json_t *report, char **json, const char *trace) {
    json_t *events = as_trace(json_object_get(report, "tasks"));
    char *text = json_dumps(report, 0), *trace_text = json_dumps(events, 0);
    talus_status status = text && trace_text ? TALUS_OK : tl_out_of_memory();
    if (status == TALUS_OK && trace)
        status = tl_file_write(trace, &(tl_bytes){trace_text, strlen(trace_text)}, 1);
    if (status == TALUS_OK && json)
        status = tl_give_text(text, json);
    free(text);
    free(trace_text);
    json_decref(events);
    json_decref(report);
    return status;
}

talus_status tl_profile_plan(const tl_target *target, const tl_plan *plan, tl_runner *runner, char **json,
                             const char *trace) {
    limits most = {0};
    TL_TRY(measure_limit(target, false, &most.bytes));
    TL_TRY(measure_limit(target, true, &most.arithmetic));
    tl_task_profile *tasks = NULL;
    talus_status status = profile(plan, runner, &tasks);
    json_t *list = json_array();
    for (int t = 0; status == TALUS_OK && t < tl_plan_get_facts(plan).tasks; t++)
        status = json_array_append_new(list, describe_task(&tasks[t], most)) ? tl_out_of_memory() : TALUS_OK;
    free(tasks);
    if (status == TALUS_OK)
        status = hand_over(
            json_pack("{sf sf sO}", "gb_per_s", most.bytes / 1e9, "gflop_per_s", most.arithmetic / 1e9, "tasks", list),
            json, trace);
    json_decref(list);
    return status;
}
