/* Reduce and scan. A launch of an operator's kernels covers tiles, whose totals are the next level's input. */
#include "algorithms/fold.h"

#include "core/dtype.h"
#include "core/numbers.h"

#include <stdio.h>
#include <string.h>
#include <talus/algorithms.h>

extern const talus_kernel_file tl_operator_kernels;

static tl_label kernel_name(const char *name, const char *job) {
    tl_label joined;
    snprintf(joined.text, sizeof joined.text, "%.150s_%s", name, job);
    return joined;
}

static const talus_kernel_parameter *element_of(const tl_operator *by) {
    return talus_kernel_get_parameter(by->reduce, 1);
}

/* As TALUS_RUN_ has it. */
static void measure(tl_operator *found) {
    found->bytes = element_of(found)->bytes;
    found->tile = talus_kernel_get_signature(found->reduce)->group_size * (found->bytes <= 4   ? 16
                                                                           : found->bytes <= 8 ? 8
                                                                                               : 4);
}

static talus_status find_operator(const talus_program *program, const char *name, tl_operator *found) {
    if (talus_program_find(program, kernel_name(name, "reduce").text, &found->reduce) != TALUS_OK ||
        talus_program_find(program, kernel_name(name, "scan").text, &found->scan) != TALUS_OK || !element_of(found))
        return tl_fail(TALUS_BAD_INPUT, "the program has no operator \"%.100s\"; define it with TALUS_OPERATOR", name);
    measure(found);
    return TALUS_OK;
}

talus_status tl_builtin_operator(talus_context *context, const char *name, int32_t type, tl_operator *found) {
    bool is_sum = strcmp(name, "sum") == 0;
    if (!is_sum && strcmp(name, "min") != 0 && strcmp(name, "max") != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "no operator \"%.100s\" is built in; use sum, min or max, or give the program "
                       "that defines it",
                       name);
    if (type == TALUS_RAW || tl_dtype_size((talus_dtype)type) < 4)
        return tl_fail(TALUS_BAD_INPUT, "%s takes numbers of 32 or 64 bits, not %s; define one with TALUS_OPERATOR",
                       name, tl_element_name(type));
    const tl_device *device = tl_context_device(context);
    if (type == TALUS_F64 && !device->has_f64)
        return tl_fail(TALUS_NO_DEVICE, "%s (%s) has no f64 arithmetic; use f32, or the device cpu", device->name,
                       device->model);
    if (is_sum && (type == TALUS_I32 || type == TALUS_I64))
        type = type == TALUS_I32 ? TALUS_U32 : TALUS_U64;
    tl_label typed = kernel_name(name, tl_element_name(type));
    if (device->kind == TL_CPU) {
        TL_TRY(
            tl_context_kernel(context, &tl_operator_kernels, kernel_name(typed.text, "reduce").text, &found->reduce));
        TL_TRY(tl_context_kernel(context, &tl_operator_kernels, kernel_name(typed.text, "scan").text, &found->scan));
        measure(found);
        return TALUS_OK;
    }
    char source[sizeof typed.text + 64];
    snprintf(source, sizeof source, "#include \"algorithms/operators.kernel.h\"\nTL_OPERATOR_%s;\n", typed.text);
    const talus_program *program = NULL;
    TL_TRY(tl_context_program(context, source, &program));
    return find_operator(program, typed.text, found);
}

/* Each level starts where wide loads can. */
static int64_t level_bytes(const tl_operator *by, int64_t count) {
    return tl_round_up(count, 16) * by->bytes;
}

int64_t tl_fold_bytes(const tl_operator *by, int64_t count) {
    int64_t bytes = 0;
    while (count > by->tile) {
        count = tl_ceil_div(count, by->tile);
        bytes += level_bytes(by, count);
    }
    return bytes;
}

static talus_status reduce(talus_context *context, const tl_operator *by, int64_t count, talus_argument input,
                           talus_argument result, talus_argument working) {
    while (count > by->tile) {
        int64_t tiles = tl_ceil_div(count, by->tile);
        TL_TRY(TALUS_LAUNCH(context, by->reduce, (tiles), talus_integer(count), input, working));
        input = working;
        count = tiles;
        working.integer += level_bytes(by, tiles);
    }
    return TALUS_LAUNCH(context, by->reduce, (1), talus_integer(count), input, result);
}

// NOLINTNEXTLINE(misc-no-recursion): each level is a thousandth of the last
talus_status tl_scan(talus_context *context, const tl_operator *by, int64_t count, talus_argument input,
                     talus_argument output, talus_argument working, bool is_exclusive) {
    int64_t tiles = tl_ceil_div(count, by->tile);
    if (tiles > 1) {
        TL_TRY(TALUS_LAUNCH(context, by->reduce, (tiles), talus_integer(count), input, working));
        talus_argument rest = talus_part(working.pointer, working.integer + level_bytes(by, tiles));
        TL_TRY(tl_scan(context, by, tiles, working, working, rest, true));
    }
    return TALUS_LAUNCH(context, by->scan, (tiles), talus_integer(count), input, output, tiles > 1 ? working : input,
                        talus_integer(is_exclusive));
}

typedef enum job { REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN } job;
enum { INPUT, OUTPUT, WORKING, OPERAND_COUNT };

static talus_status choose_operator(talus_context *context, const talus_program *program, const char *name,
                                    const talus_argument *input, const talus_argument *output, tl_operator *by) {
    int32_t type = 0, output_type = 0;
    TL_TRY(tl_argument_type("the input", input, &type));
    TL_TRY(tl_argument_type("the output", output, &output_type));
    if (type != output_type)
        return tl_fail(TALUS_BAD_INPUT, "the input is %s, but the output is %s; give them one type",
                       tl_element_name(type), tl_element_name(output_type));
    if (!program)
        return tl_builtin_operator(context, name, type, by);
    TL_TRY(find_operator(program, name, by));
    int32_t wanted = (int32_t)element_of(by)->type;
    if (type == TALUS_RAW || type == wanted)
        return TALUS_OK;
    if (wanted != TALUS_RAW || by->bytes % (int64_t)tl_dtype_size((talus_dtype)type) != 0)
        return tl_fail(TALUS_BAD_INPUT, "the operator \"%s\" takes %s, but the input is %s; convert it", name,
                       wanted == TALUS_RAW ? "structs" : tl_element_name(wanted), tl_element_name(type));
    return TALUS_OK;
}

static talus_status run(job wanted, talus_context *context, const talus_program *program, const char *name,
                        int64_t count, const talus_argument *input, const talus_argument *output) {
    tl_operator by;
    tl_operand operands[OPERAND_COUNT];
    TL_TRY(choose_operator(context, program, name, input, output, &by));
    TL_TRY(tl_operand_take(context, "the input", input, count, by.bytes, &operands[INPUT]));
    TL_TRY(tl_operand_take(context, "the output", output, wanted == REDUCE ? 1 : count, by.bytes, &operands[OUTPUT]));
    if (wanted != REDUCE && tl_operands_overlap(&operands[INPUT], &operands[OUTPUT]) &&
        tl_operand_start(&operands[INPUT]) != tl_operand_start(&operands[OUTPUT]))
        return tl_fail(TALUS_BAD_INPUT, "the output overlaps the input; give the input itself, or an array apart");
    if (wanted != REDUCE && count == 0)
        return TALUS_OK;
    operands[OUTPUT].is_output = true;
    operands[WORKING] = tl_working_memory(tl_fold_bytes(&by, count));
    TL_TRY(tl_operands_place(context, operands, OPERAND_COUNT));
    talus_argument from = talus_whole(&operands[INPUT].view), to = talus_whole(&operands[OUTPUT].view);
    talus_argument working = talus_whole(&operands[WORKING].view);
    TL_TRY(wanted == REDUCE ? reduce(context, &by, count, from, to, working)
                            : tl_scan(context, &by, count, from, to, working, wanted == EXCLUSIVE_SCAN));
    return tl_operand_return(context, &operands[OUTPUT]);
}

static talus_status fold(const char *call, job wanted, talus_context *context, const talus_program *program,
                         const char *name, int64_t count, const talus_argument *input, const talus_argument *output) {
    talus_status status = context && name ? run(wanted, context, program, name, count, input, output)
                                          : tl_fail(TALUS_BAD_INPUT, "%s is NULL", context ? "name" : "context");
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", call);
}

talus_status talus_reduce(talus_context *context, const talus_program *program, const char *name, int64_t count,
                          talus_argument input, talus_argument result) {
    return fold(__func__, REDUCE, context, program, name, count, &input, &result);
}

talus_status talus_scan(talus_context *context, const talus_program *program, const char *name, int64_t count,
                        talus_argument input, talus_argument output) {
    return fold(__func__, INCLUSIVE_SCAN, context, program, name, count, &input, &output);
}

talus_status talus_scan_exclusive(talus_context *context, const talus_program *program, const char *name, int64_t count,
                                  talus_argument input, talus_argument output) {
    return fold(__func__, EXCLUSIVE_SCAN, context, program, name, count, &input, &output);
}
