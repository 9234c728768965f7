#include "plan/spot_check.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/random.h"
#include "ir/counters.h"
#include "ops/splice.h"
#include "ops/sum/params.h"
#include "ops/sum/sum.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 4096, FEWEST_SAMPLES = 32, SAMPLED_GROUPS = 8, SAMPLED_COLUMNS = 4 };
static const double sampled_arithmetic = 4e6;

typedef struct sampling {
    const tl_spot *spot;
    int count;
    int64_t places[MOST_SAMPLES];
    double results[MOST_SAMPLES];
    struct {
        double off, size; /* sums of squares */
    } outputs[TL_MAX_OUTPUTS];
} sampling;

/* Both ends, where tiles are cut short, and places at random between. */
static int64_t pick(int64_t nth, int64_t picks, int64_t among) {
    if (picks == among || nth == 0)
        return nth;
    uint64_t draw = (uint64_t)tl_scramble((uint32_t)nth) << 32 | tl_scramble(~(uint32_t)nth);
    return nth == 1 ? among - 1 : (int64_t)(draw % (uint64_t)among);
}

static double element_of(const tl_value *value, const void *tensor, int64_t i) {
    return value->is_bits ? ((const uint8_t *)tensor)[i / 8] >> i % 8 & 1 : tl_element_get(tensor, value->dtype, i);
}

static double given(const tl_spot *spot, int output, int64_t i) {
    return element_of(spot->node->outputs[output].value, spot->operands[spot->node->input_count + output], i);
}

static void compare(sampling *s, int output, double found, double right, double square) {
    if (found != right && isfinite(right))
        s->outputs[output].off += (found - right) * (found - right);
    s->outputs[output].size += isfinite(square) ? square : 0;
}

static void sample_elements(const tl_team *team, void *context) {
    sampling *s = context;
    const tl_node *node = s->spot->node;
    tl_range share = tl_team_share(team, s->count);
    for (int64_t i = share.begin; i < share.end; i++) {
        s->places[i] = pick(i, s->count, node->count);
        s->results[i] = node->op->element ? node->op->element(node, s->spot->operands, s->places[i]) : 0;
    }
}

/* Where a group writes, give or take: groups go through each output in order. */
static tl_range reach_of(const tl_node *node, int64_t group, int64_t count) {
    int64_t first = tl_max(0, (int64_t)((double)count * (double)group / (double)node->groups) - TL_GROUP_SIZE);
    return (tl_range){first, tl_min(count, first + MOST_SAMPLES / SAMPLED_GROUPS)};
}

/* The memory was zeroed, so what is no longer zero has been written. */
static void take_written(sampling *s, int64_t group, const void *result, void *const *outputs) {
    const tl_node *node = s->spot->node;
    for (tl_range reach = reach_of(node, group, node->count); reach.begin < reach.end; reach.begin++)
        if ((s->results[s->count] = tl_element_get(result, s->spot->real, reach.begin)) != 0)
            s->places[s->count++] = reach.begin;
    for (int o = 0; o < node->op_output_count; o++) {
        const tl_value *value = node->outputs[o].value;
        for (tl_range reach = reach_of(node, group, value->count); reach.begin < reach.end; reach.begin++) {
            double right = tl_element_get(outputs[o], value->dtype, reach.begin);
            if (right != 0)
                compare(s, o, given(s->spot, o, reach.begin), right, right * right);
        }
    }
}

/* Runs some groups of the reference kernel. */
static talus_status sample_groups(sampling *s) {
    const tl_spot *spot = s->spot;
    const tl_node *node = spot->node;
    int type = spot->real;
    void *result = calloc((size_t)node->count + 1, tl_dtype_size(spot->real)), *outputs[TL_MAX_OUTPUTS] = {0};
    void *arguments[3 + TL_MAX_OPERANDS] = {(void *)node->params, result, &type};
    bool allocated = result;
    for (int i = 0; i < node->op_input_count; i++)
        arguments[3 + i] = spot->operands[i];
    for (int o = 0; o < node->op_output_count; o++) {
        arguments[3 + node->op_input_count + o] = outputs[o] = calloc(1, tl_value_bytes(node->outputs[o].value));
        allocated = allocated && outputs[o];
    }
    for (int64_t i = 0, groups = tl_min(node->groups, SAMPLED_GROUPS); allocated && i < groups; i++) {
        int64_t group = pick(i, groups, node->groups);
        node->op->compiled[spot->real == TALUS_F64](group, arguments);
        take_written(s, group, result, outputs);
    }
    for (int o = 0; o < TL_MAX_OUTPUTS; o++)
        free(outputs[o]);
    free(result);
    return allocated ? TALUS_OK : tl_out_of_memory();
}

/* Where `result` is NULL, each term that the kernel stored is taken as it stored it. */
static void evaluate(const tl_spot *spot, int64_t i, const double *result, double *terms) {
    const tl_node *node = spot->node;
    for (int t = 0; t < node->term_count; t++) {
        const tl_term *term = &node->terms[t];
        const int *from = term->arguments;
        const tl_input *input = &node->inputs[term->operand];
        const uint64_t *counters = spot->operands[term->operand];
        switch (term->code) {
        case TL_CONSTANT: terms[t] = spot->real == TALUS_F64 ? term->number : (float)term->number; break;
        case TL_RESULT: terms[t] = result ? *result : NAN; break;
        case TL_LOAD:
            terms[t] = element_of(input->value, spot->operands[term->operand], tl_access_offset(&input->access, i));
            break;
        case TL_RANDOM:
            terms[t] = tl_random_uniform(counters[TL_COUNTER_SEED], (uint32_t)term->number, counters[TL_COUNTER_BATCH],
                                         (uint64_t)(term->first + i));
            break;
        default: terms[t] = tl_code_evaluate(term->code, terms[from[0]], terms[from[1]], terms[from[2]]);
        }
        for (int o = node->op_output_count; !result && o < node->output_count; o++)
            if (node->outputs[o].term == t && !node->outputs[o].is_summed)
                terms[t] = given(spot, o, i);
    }
}

typedef struct column_sums {
    const tl_spot *spot;
    double right[SAMPLED_COLUMNS][TL_MAX_OUTPUTS], squares[SAMPLED_COLUMNS][TL_MAX_OUTPUTS];
} column_sums;

static void add_up_columns(const tl_team *team, void *context) {
    column_sums *job = context;
    const tl_node *node = job->spot->node;
    int64_t columns = tl_node_sums(node)->shape.dims[1];
    tl_range share = tl_team_share(team, SAMPLED_COLUMNS);
    for (int64_t c = share.begin; c < share.end; c++) {
        double terms[TL_MAX_TERMS] = {0};
        for (int64_t i = pick(c, SAMPLED_COLUMNS, columns); i < node->count; i += columns) {
            evaluate(job->spot, i, NULL, terms);
            for (int o = node->op_output_count; o < node->output_count; o++) {
                double term = terms[node->outputs[o].term];
                job->right[c][o] += term;
                job->squares[c][o] += term * term;
            }
        }
    }
}

static void compare_sums(sampling *s, const tl_shape *parts) {
    const tl_node *node = s->spot->node;
    column_sums job = {s->spot};
    tl_team_run((int)tl_min(SAMPLED_COLUMNS, tl_usable_processors()), add_up_columns, &job);
    for (int c = 0; c < SAMPLED_COLUMNS; c++)
        for (int o = node->op_output_count; o < node->output_count; o++) {
            double found = 0, right = job.right[c][o];
            for (int64_t part = 0; node->outputs[o].is_summed && part < parts->dims[0]; part++)
                found += given(s->spot, o, part * parts->dims[1] + pick(c, SAMPLED_COLUMNS, parts->dims[1]));
            if (node->outputs[o].is_summed)
                compare(s, o, found, right, job.squares[c][o] + right * right);
        }
}

static talus_status judge(const sampling *s, double *worst) {
    const tl_node *node = s->spot->node;
    bool rounds =
        s->spot->rounds_operands || (node->op_input_count > 0 && tl_dtype_size(node->inputs[0].value->dtype) == 2);
    for (int o = 0; o < node->output_count; o++)
        rounds |= tl_dtype_size(node->outputs[o].value->dtype) == 2;
    double tolerance = rounds ? 1e-2 : s->spot->real == TALUS_F64 ? 1e-9 : 2e-3;
    for (int o = 0; o < node->output_count; o++) {
        /* f16 has no digits below its least step. */
        double floor = node->outputs[o].value->dtype == TALUS_F16 ? s->count * 1e-10 : 1e-60;
        double error = sqrt(s->outputs[o].off / (s->outputs[o].size + floor));
        /* A comparison may go either way within rounding of its edge. */
        if (!tl_dtype_is_float(node->outputs[o].value->dtype) && s->outputs[o].off <= 2)
            continue;
        if (!(error <= tolerance))
            return tl_fail(TALUS_DEVICE_FAILED,
                           "its %s output differs from the reference by %.2g of its size, where %.2g is allowed; run "
                           "talus doctor --check, and report this",
                           tl_shape_label(&node->outputs[o].value->shape).text, error, tolerance);
        *worst = fmax(*worst, error);
    }
    return TALUS_OK;
}

/* A sum whose terms cancel, as a centred tensor's do, is left with little but their rounding. So a result counts as at
 * least this large: a hundredth of what such terms would come to by chance. */
static double least_size(const tl_spot *spot, int64_t i) {
    if (spot->node->op != &tl_op_sum)
        return 0;
    const tl_sum_params *p = spot->node->params;
    const tl_value *x = spot->node->inputs[0].value;
    int64_t first = i / p->inner * p->summed * p->inner + i % p->inner;
    double largest = 0;
    for (int64_t k = 0; k < tl_min(p->summed, FEWEST_SAMPLES); k++)
        largest = fmax(largest, fabs(element_of(x, spot->operands[0], first + k * p->inner)));
    return largest * sqrt((double)p->summed) / 100;
}

static talus_status check(sampling *s, double *worst) {
    const tl_node *node = s->spot->node;
    if (node->op == &tl_op_map || node->op->element) {
        double each = node->op->arithmetic ? node->op->arithmetic(node) / (double)node->count : 1;
        s->count =
            (int)fmin(fmax(sampled_arithmetic / each, FEWEST_SAMPLES), (double)tl_min(node->count, MOST_SAMPLES));
        tl_team_run(tl_usable_processors(), sample_elements, s);
    } else {
        TL_TRY(sample_groups(s));
    }
    double terms[TL_MAX_TERMS] = {0}, moved[TL_MAX_TERMS] = {0};
    for (int i = 0; i < s->count; i++) {
        evaluate(s->spot, s->places[i], &s->results[i], terms);
        evaluate(s->spot, s->places[i], &(double){s->results[i] + least_size(s->spot, s->places[i])}, moved);
        for (int o = node->op_output_count; o < node->output_count; o++) {
            double right = terms[node->outputs[o].term], slack = moved[node->outputs[o].term] - right;
            if (!node->outputs[o].is_summed)
                compare(s, o, given(s->spot, o, s->places[i]), right, right * right + slack * slack);
        }
    }
    const tl_value *sums = tl_node_sums(node);
    if (sums)
        compare_sums(s, &sums->shape);
    return judge(s, worst);
}

talus_status tl_spot_check(const tl_spot *spot, double *worst) {
    sampling *s = calloc(1, sizeof *s);
    if (!s)
        return tl_out_of_memory();
    s->spot = spot;
    talus_status status = check(s, worst);
    free(s);
    return status;
}

static size_t aligned_bytes(const tl_node *node, int i) {
    return (size_t)tl_round_up((int64_t)tl_value_bytes(tl_node_operand(node, i)), 64);
}

size_t tl_spot_bytes(const tl_node *node) {
    size_t bytes = 0;
    for (int i = 0; i < node->input_count + node->output_count; i++)
        bytes += aligned_bytes(node, i);
    return bytes;
}

talus_status tl_spot_download(tl_spot *spot, tl_device *device, tl_stream *stream, const tl_buffer *operands, int first,
                              int end, char **room) {
    for (int i = first; i < end; *room += aligned_bytes(spot->node, i++)) {
        spot->operands[i] = *room;
        TL_TRY(
            device->backend->download(stream, *room, operands[i], 0, tl_value_bytes(tl_node_operand(spot->node, i))));
    }
    return TALUS_OK;
}
