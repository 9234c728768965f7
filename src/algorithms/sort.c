/* A radix sort from the lowest byte up. Each pass counts the digits of each tile, scans the counts, and moves the keys.
 */
#include "algorithms/fold.h"
#include "algorithms/sort.kernel.h"
#include "core/calls.h"
#include "core/dtype.h"
#include "core/numbers.h"

#include <talus/algorithms.h>

extern const talus_kernel_file tl_sort_kernels;

enum { KEYS, OTHER_KEYS, VALUES, OTHER_VALUES, PLACES, WORKING, OPERAND_COUNT };
enum { CPU_TILE = 1 << 15, MOST_VALUE_BYTES = 1 << 16 };

typedef struct sorting {
    talus_context *context;
    talus_sort_options options;
    tl_sort_pass pass;
    int64_t tiles;
    tl_operand operands[OPERAND_COUNT];
    const talus_kernel *count_digits, *move_keys;
    tl_operator sum;
} sorting;

static talus_status take_keys(sorting *job, const talus_argument *keys) {
    int32_t type = 0;
    TL_TRY(tl_argument_keys("the array of keys", keys, &type, &job->pass.type));
    int64_t bytes = job->pass.type.bytes;
    TL_TRY(tl_check_range("key_bits", job->options.key_bits, 8 * bytes));
    if (job->options.key_bits && job->pass.type.infinity)
        return tl_fail(TALUS_BAD_INPUT, "key_bits is for whole numbers, and the keys are %s; leave it 0",
                       tl_element_name(type));
    return tl_operand_take(job->context, "the array of keys", keys, job->pass.count, bytes, &job->operands[KEYS]);
}

static talus_status take_values(sorting *job) {
    int32_t type = 0;
    tl_operand *values = &job->operands[VALUES];
    TL_TRY(tl_argument_type("the array of values", job->options.values, &type));
    int64_t bytes = type == TALUS_RAW ? job->options.value_bytes : (int64_t)tl_dtype_size((talus_dtype)type);
    if (bytes < 1 || bytes > MOST_VALUE_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "the values are raw bytes; set value_bytes to the size of one, up to %d",
                       MOST_VALUE_BYTES);
    TL_TRY(tl_operand_take(job->context, "the array of values", job->options.values, job->pass.count, bytes, values));
    if (tl_operands_overlap(&job->operands[KEYS], values))
        return tl_fail(TALUS_BAD_INPUT, "the keys and the values overlap; give arrays that are apart");
    job->pass.unit_bytes = ((uintptr_t)bytes | tl_operand_start(values)) % 4 ? 1 : 4;
    job->pass.value_units = (int32_t)(bytes / job->pass.unit_bytes);
    return TALUS_OK;
}

static talus_status prepare(sorting *job) {
    tl_operand *operands = job->operands;
    TL_TRY(tl_context_kernel(job->context, &tl_sort_kernels, "count_digits", &job->count_digits));
    TL_TRY(tl_context_kernel(job->context, &tl_sort_kernels, "move_keys", &job->move_keys));
    TL_TRY(tl_builtin_operator(job->context, "sum", TALUS_U64, &job->sum));
    job->pass.tile = tl_context_device(job->context)->kind == TL_CPU ? CPU_TILE : TL_GPU_SORT_TILE;
    job->tiles = tl_ceil_div(job->pass.count, job->pass.tile);
    operands[OTHER_KEYS] = tl_working_memory(operands[KEYS].view.count);
    operands[OTHER_VALUES] = tl_working_memory(operands[VALUES].view.count);
    operands[PLACES] = tl_working_memory(job->tiles * TL_DIGITS * job->sum.bytes);
    operands[WORKING] = tl_working_memory(tl_fold_bytes(&job->sum, job->tiles * TL_DIGITS));
    return tl_operands_place(job->context, operands, OPERAND_COUNT);
}

static talus_argument whole(const sorting *job, int operand) {
    return talus_whole(&job->operands[operand].view);
}

/* `side` is 0 when the keys are in the caller's array, and 1 when they are in the other. */
static talus_status run_pass(const sorting *job, int side) {
    talus_argument pass = talus_struct(&job->pass, sizeof job->pass), places = whole(job, PLACES);
    TL_TRY(TALUS_LAUNCH(job->context, job->count_digits, (job->tiles), pass, whole(job, KEYS + side), places));
    TL_TRY(tl_scan(job->context, &job->sum, job->tiles * TL_DIGITS, places, places, whole(job, WORKING), true));
    return TALUS_LAUNCH(job->context, job->move_keys, (job->tiles), pass, places, whole(job, KEYS + side),
                        whole(job, OTHER_KEYS - side), whole(job, VALUES + side), whole(job, OTHER_VALUES - side));
}

static talus_status give_back(sorting *job, int operand, int side) {
    tl_operand *own = &job->operands[operand];
    if (side)
        TL_TRY(talus_buffer_copy(job->context, &own->view, 0, &own[1].view, 0, own->view.count));
    return tl_operand_return(job->context, own);
}

static talus_status sort(sorting *job, const talus_argument *keys) {
    TL_TRY(take_keys(job, keys));
    job->operands[VALUES] = tl_working_memory(0);
    if (job->options.values)
        TL_TRY(take_values(job));
    if (job->pass.count < 2)
        return TALUS_OK;
    TL_TRY(prepare(job));
    int64_t bits = job->options.key_bits ? job->options.key_bits : 8 * job->pass.type.bytes;
    int side = 0;
    for (tl_sort_pass *pass = &job->pass; pass->shift < bits; pass->shift += 8, side = !side) {
        pass->mask = (1 << tl_min(bits - pass->shift, 8)) - 1;
        pass->flip = job->options.descending ? pass->mask : 0;
        TL_TRY(run_pass(job, side));
    }
    TL_TRY(give_back(job, KEYS, side));
    return job->options.values ? give_back(job, VALUES, side) : TALUS_OK;
}

talus_status talus_sort(talus_context *context, int64_t count, talus_argument keys, const talus_sort_options *options) {
    TL_REQUIRE(context);
    sorting job = {context, .pass.count = count};
    TL_TRY(tl_options_read("talus_sort_options", options, &job.options, sizeof job.options));
    talus_status status = sort(&job, &keys);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", __func__);
}
