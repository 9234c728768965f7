#include "ops/user/task.h"

#include "core/dtype.h"
#include "core/suggest.h"
#include "kernel/compute.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 32, NO_OPERAND = -1 };

typedef struct bound_kernel {
    const tl_node *node;
    tl_device *device;
    talus_program *program;
    const talus_kernel *kernel;
    int64_t range;
    int count;
    talus_argument values[MOST_ARGUMENTS];
    int operands[MOST_ARGUMENTS]; /* for an array, its place among the node's inputs and output */
} bound_kernel;

static const tl_value *operand_of(const tl_node *node, int place) {
    return place < node->input_count ? node->inputs[place].value : node->outputs[0].value;
}

static talus_status launch(const bound_kernel *bound, tl_stream *stream, const tl_team *team,
                           const tl_buffer *buffers) {
    talus_buffer views[MOST_ARGUMENTS];
    talus_argument arguments[MOST_ARGUMENTS];
    for (int i = 0; i < bound->count; i++) {
        int place = bound->operands[i];
        arguments[i] = place == NO_OPERAND ? bound->values[i] : talus_whole(&views[i]);
        if (place == NO_OPERAND)
            continue;
        const tl_value *value = operand_of(bound->node, place);
        views[i] = (talus_buffer){bound->device, buffers[place], 0, value->dtype, value->count};
    }
    return tl_launch_bare(stream, team, bound->kernel, 1, &bound->range, bound->count, arguments);
}

static talus_status run_on_gpu(const void *state, tl_stream *stream, const tl_buffer *buffers) {
    return launch(state, stream, NULL, buffers);
}

/* Only an argument could fail it, and each was checked when it was bound. */
static void run_on_cpu(const tl_task *task, const tl_team *team, void *const *addresses, void *scratch) {
    (void)scratch;
    tl_buffer buffers[TL_USER_TENSORS + 1] = {0};
    for (int i = 0; i <= task->node->input_count; i++)
        buffers[i] = (tl_buffer){addresses[i], tl_value_bytes(operand_of(task->node, i))};
    (void)launch(task->state, NULL, team, buffers);
}

static void release(const tl_task *task) {
    talus_program_destroy(((const bound_kernel *)task->state)->program);
}

static tl_label written_name(const tl_user_params *p) {
    tl_label name;
    snprintf(name.text, sizeof name.text, "%s%s", p->written == TL_USER_Y ? "" : "d", tl_user_tensor_names[p->written]);
    return name;
}

static talus_status bind_array(const tl_site *site, const talus_kernel_parameter *parameter, int *place) {
    const tl_user_params *p = site->node->params;
    tl_label written = written_name(p);
    bool is_written = strcmp(parameter->name, written.text) == 0;
    tl_text offered = {0};
    *place = is_written ? site->node->input_count : NO_OPERAND;
    for (int i = 0; i < TL_USER_TENSORS; i++)
        if (p->inputs[i] >= 0) {
            tl_text_printf(&offered, "%s, ", tl_user_tensor_names[i]);
            *place = strcmp(parameter->name, tl_user_tensor_names[i]) == 0 ? p->inputs[i] : *place;
        }
    if (*place == NO_OPERAND)
        tl_set_message("it is none of this kernel's tensors; name it %sor %s", tl_text_string(&offered), written.text);
    tl_text_release(&offered);
    if (*place == NO_OPERAND)
        return TALUS_BAD_INPUT;
    if (parameter->mark != (is_written ? TALUS_MARK_OUT : TALUS_MARK_IN))
        return tl_fail(TALUS_BAD_INPUT, "this kernel %s; mark it %s",
                       is_written ? "must write all of it, and it starts as anything" : "may only read it",
                       is_written ? "TALUS_OUT" : "TALUS_IN");
    if (parameter->type != site->real)
        return tl_fail(TALUS_BAD_INPUT, "it is %s, but the network computes in %s; declare it talus_real",
                       parameter->type_name, tl_dtype_name(site->real));
    return TALUS_OK;
}

static talus_status bind_value(const tl_user_kernels *kernels, const talus_kernel_parameter *parameter,
                               talus_argument *argument) {
    tl_suggestion suggestion = {.word = parameter->name};
    const tl_user_value *given = kernels->values, *end = given + kernels->value_count;
    for (; given < end && strcmp(given->name, parameter->name) != 0; given++)
        tl_suggestion_offer(&suggestion, given->name);
    if (given == end)
        return tl_fail(TALUS_BAD_INPUT, "the layer has no such value%s",
                       suggestion.nearest ? tl_did_you_mean(suggestion.nearest).text : "; add it to its \"values\"");
    if (parameter->type == TALUS_RAW)
        return tl_fail(TALUS_BAD_INPUT, "it is a struct, and a layer's values are numbers; take each by itself");
    talus_dtype type = (talus_dtype)parameter->type;
    int64_t stored = 0;
    tl_element_set(&stored, type, 0, given->value);
    if (!tl_dtype_is_float(type) && (tl_element_get(&stored, type, 0) != given->value || given->value >= 0x1p63))
        return tl_fail(TALUS_BAD_INPUT, "it is %s, which cannot hold %.15g; change either", parameter->type_name,
                       given->value);
    *argument = tl_dtype_is_float(type) ? talus_number(given->value) : talus_integer((int64_t)given->value);
    return TALUS_OK;
}

static talus_status bind(const tl_site *site, bound_kernel *bound) {
    const tl_node *node = site->node;
    const tl_user_params *p = node->params;
    const talus_kernel_signature *signature = talus_kernel_get_signature(bound->kernel);
    bool writes = false;
    for (bound->count = 0; bound->count < signature->parameter_count; bound->count++) {
        const talus_kernel_parameter *parameter = talus_kernel_get_parameter(bound->kernel, bound->count);
        int *place = &bound->operands[bound->count];
        *place = NO_OPERAND;
        talus_status status = parameter->mark == TALUS_MARK_VAL
                                  ? bind_value(&p->kernels, parameter, &bound->values[bound->count])
                                  : bind_array(site, parameter, place);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s: kernel %s: argument %s", p->kernels.file, signature->name, parameter->name);
        writes |= *place == node->input_count;
    }
    if (!writes)
        return tl_fail(TALUS_BAD_INPUT, "%s: kernel %s writes nothing; give it TALUS_OUT(talus_real, %s)",
                       p->kernels.file, signature->name, written_name(p).text);
    const tl_value *written = node->outputs[0].value;
    bool has_items = p->written != TL_USER_WEIGHT && p->written != TL_USER_BIAS;
    bound->range = signature->group_size && has_items ? written->shape.dims[0] : written->count;
    return TALUS_OK;
}

static talus_status compile(const tl_site *site, bound_kernel *bound) {
    const tl_user_kernels *kernels = &((const tl_user_params *)site->node->params)->kernels;
    const char *source = tl_arena_format(
        site->arena, "%s%s", site->real == TALUS_F64 ? "#define TALUS_REAL_F64\n#line 1\n" : "", kernels->source);
    if (!source)
        return tl_out_of_memory();
    talus_context *context = NULL;
    TL_TRY(tl_context_on(bound->device, NULL, 1, &context));
    talus_status status = talus_program_compile(context, source, kernels->file, &bound->program);
    talus_context_destroy(context);
    return status;
}

static talus_status find_kernel(const tl_site *site, bound_kernel *bound) {
    const tl_user_params *p = site->node->params;
    if (p->written == TL_USER_Y)
        return talus_program_find(bound->program, p->kernels.name, &bound->kernel);
    const char *name = tl_arena_format(site->arena, "%s_%s", p->kernels.name, written_name(p).text);
    if (!name)
        return tl_out_of_memory();
    if (talus_program_find(bound->program, name, &bound->kernel) != TALUS_OK)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: training needs the gradient of %s; write the kernel %s, or freeze what comes before it",
                       p->kernels.file, tl_user_tensor_names[p->written], name);
    return TALUS_OK;
}

static talus_status prepare(const tl_site *site, tl_task *task) {
    if (!site->trusts_kernels)
        return tl_fail(TALUS_BAD_INPUT,
                       "it is C code, which would run with all of your rights; if you trust whoever wrote the model, "
                       "give --trust-kernels, or set the option trust_kernels");
    bound_kernel *bound = tl_arena_alloc(site->arena, 1, sizeof *bound);
    if (!bound)
        return tl_out_of_memory();
    *bound = (bound_kernel){site->node, (tl_device *)site->device};
    task->state = bound;
    task->release = release;
    TL_TRY(compile(site, bound));
    TL_TRY(find_kernel(site, bound));
    TL_TRY(bind(site, bound));
    if (site->device->kind == TL_CPU)
        task->run = run_on_cpu;
    else
        task->piece = (tl_piece){.call = {run_on_gpu, bound}, .groups = 1};
    return TALUS_OK;
}

talus_status tl_user_prepare(const tl_site *site, tl_task *task) {
    talus_status status = prepare(site, task);
    return status == TALUS_OK ? status : tl_fail_at(status, "layer \"%s\"", site->node->origin);
}
