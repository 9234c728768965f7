/* Random epilogues, run by the vector routines over random tiles, against one element and one term at a time. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "ir/counters.h"
#include "ops/cpu/program.h"
#include "support/check.h"
#include "support/cpu_trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Input 0 is the counters. The first IN_PLACE outputs are the buffers of the inputs that follow it. */
enum { INPUTS = 9, OUTPUTS = 4, IN_PLACE = 2, BUFFERS = INPUTS + OUTPUTS };

typedef struct trial {
    talus_dtype real;
    tl_shape domain;
    tl_node node;
    tl_value values[BUFFERS];
    tl_input inputs[INPUTS];
    tl_output outputs[OUTPUTS];
    tl_term terms[TL_MAX_TERMS];
    void *buffers[BUFFERS], *result;
    double *expected[OUTPUTS];
} trial;

static talus_dtype draw_dtype(const trial *t, uint64_t *seed) {
    static const talus_dtype types[] = {TALUS_F32, TALUS_F64, TALUS_BF16, TALUS_U8, TALUS_I32, TALUS_I64};
    return draw(seed, 0, 1) ? t->real : types[draw(seed, 0, TL_LENGTH(types) - 1)];
}

static void *draw_tensor(talus_dtype dtype, int64_t count, uint64_t *seed) {
    void *data = buffer_of(dtype, count).handle;
    for (int64_t i = 0; i < count; i++)
        tl_element_set(data, dtype, i, (double)draw(seed, -6, 6) / 2);
    return data;
}

/* Each axis is kept or broadcast, and they are stored in the domain's order or its reverse. */
static tl_access draw_access(const trial *t, bool is_identity, uint64_t *seed, int64_t *count) {
    int64_t strides[3];
    bool reversed = !is_identity && draw(seed, 0, 3) == 0;
    *count = 1;
    for (int i = 0; i < 3; i++) {
        int axis = reversed ? i : 2 - i;
        strides[axis] = is_identity || draw(seed, 0, 1) ? *count : 0;
        *count *= strides[axis] ? t->domain.dims[axis] : 1;
    }
    return tl_access_strided(&t->domain, strides);
}

static void draw_operands(trial *t, uint64_t *seed) {
    for (int i = 0; i < BUFFERS; i++) {
        tl_value *value = &t->values[i];
        *value =
            (tl_value){.dtype = i ? draw_dtype(t, seed) : TALUS_I64, .count = i ? t->node.count : TL_COUNTER_COUNT};
        if (i < INPUTS)
            t->inputs[i] = (tl_input){value, i ? draw_access(t, i <= IN_PLACE, seed, &value->count) : (tl_access){0}};
        else
            t->outputs[i - INPUTS].value = value;
        bool is_in_place = i >= INPUTS && i < INPUTS + IN_PLACE;
        if (is_in_place)
            *value = t->values[i - INPUTS + 1];
        t->buffers[i] = is_in_place ? t->buffers[i - INPUTS + 1] : draw_tensor(value->dtype, value->count, seed);
    }
    t->result = draw_tensor(t->real, t->node.count, seed);
}

static tl_term draw_term(int index, uint64_t *seed) {
    static const tl_code common[] = {TL_ADD, TL_SUBTRACT, TL_MULTIPLY, TL_MULTIPLY, TL_SELECT};
    static const tl_code leaves[] = {TL_CONSTANT, TL_LOAD, TL_LOAD, TL_LOAD, TL_RESULT, TL_RANDOM};
    int64_t kind = index < 2 ? 0 : draw(seed, 0, 3);
    tl_term term = {.code = kind == 0   ? leaves[draw(seed, 0, TL_LENGTH(leaves) - 1)]
                            : kind == 1 ? (tl_code)draw(seed, TL_RANDOM + 1, TL_COPY - 1)
                                        : common[draw(seed, 0, TL_LENGTH(common) - 1)]};
    term.operand = term.code == TL_LOAD ? (int)draw(seed, 1, draw(seed, 0, 1) ? IN_PLACE : INPUTS - 1) : 0;
    term.number = (double)draw(seed, 0, 3);
    for (int i = 0; i < tl_code_arity(term.code); i++)
        term.arguments[i] = (int)draw(seed, draw(seed, 0, 1) ? 0 : tl_max(index - 3, 0), index - 1);
    return term;
}

/* Values of few bits give the same results however multiplications and additions are paired, and whichever library
 * function rounds. A term that would have more is "loose": only a store may use it, and is checked with a tolerance. */
static bool is_loose(double value) {
    return !isnan(value) && value != 0 && (fabs(value) > 2048 || value * 16 != floor(value * 16));
}

static double value_of(const trial *t, const tl_term *term, const double *earlier, int64_t element) {
    const tl_input *input = &t->inputs[term->operand];
    const int64_t *counters = t->buffers[0];
    switch (term->code) {
    case TL_CONSTANT: return term->number;
    case TL_RESULT: return tl_element_get(t->result, t->real, element);
    case TL_LOAD:
        return tl_element_get(t->buffers[term->operand], input->value->dtype,
                              tl_access_offset(&input->access, element));
    case TL_RANDOM:
        return tl_random_uniform((uint64_t)counters[TL_COUNTER_SEED], (uint32_t)term->number,
                                 (uint64_t)counters[TL_COUNTER_BATCH], (uint64_t)element);
    default:
        return tl_code_evaluate(term->code, earlier[term->arguments[0]], earlier[term->arguments[1]],
                                earlier[term->arguments[2]]);
    }
}

static void draw_expression(trial *t, uint64_t *seed) {
    int64_t count = t->node.count, terms = t->node.term_count;
    double *values = buffer_of(TALUS_F64, count * terms).handle;
    bool loose[TL_MAX_TERMS] = {0};
    for (int index = 0; index < terms; index++) {
        tl_term *term = &t->terms[index];
        for (bool usable = false; !usable;) {
            *term = draw_term(index, seed);
            usable = true;
            for (int i = 0; i < tl_code_arity(term->code); i++)
                usable &= !loose[term->arguments[i]];
        }
        for (int64_t i = 0; i < count; i++) {
            values[i * terms + index] = value_of(t, term, values + i * terms, i);
            loose[index] |= is_loose(values[i * terms + index]);
        }
    }
    for (int output = 0; output < OUTPUTS; output++) {
        t->outputs[output].term = (int)draw(seed, output % 2 ? 0 : terms * 3 / 4, terms - 1);
        t->expected[output] = buffer_of(TALUS_F64, count).handle;
        for (int64_t i = 0; i < count; i++)
            t->expected[output][i] = values[i * terms + t->outputs[output].term];
    }
    free(values);
}

/* In one call, or in tiles of a matrix whose rows are the last one or two axes. */
static void apply(trial *t, const tl_device *cpu, uint64_t *seed) {
    tl_arena arena = {0};
    const tl_cpu_epilogue *epilogue = tl_cpu_epilogue_prepare(&(tl_site){&t->node, t->real, cpu, 1, &arena, 0});
    if (draw(seed, 0, 2) == 0) {
        tl_cpu_epilogue_apply(epilogue, t->buffers, 0, t->node.count, t->result);
    } else {
        int64_t pitch = t->domain.dims[2] * (draw(seed, 0, 1) ? t->domain.dims[1] : 1), rows = t->node.count / pitch;
        int64_t height = draw(seed, 1, rows), width = draw(seed, 0, 1) ? pitch : draw(seed, 1, pitch);
        tl_cpu_program program;
        tl_cpu_program_bind(&program, epilogue, t->buffers);
        for (int64_t row = 0; row < rows; row += height) {
            for (int64_t column = 0; column < pitch; column += width) {
                tl_tile tile = {row * pitch + column, pitch, tl_min(height, rows - row), tl_min(width, pitch - column)};
                tl_cpu_program_run(&program, tile, (char *)t->result + tile.first * (int64_t)tl_dtype_size(t->real),
                                   pitch);
            }
        }
    }
    tl_arena_release(&arena);
}

static double as_stored(double value, talus_dtype real, talus_dtype dtype) {
    int64_t element;
    tl_element_set(&element, dtype, 0, real == TALUS_F32 ? (float)value : value);
    return tl_element_get(&element, dtype, 0);
}

static void compare(const trial *t, int number) {
    for (int output = 0; output < OUTPUTS; output++) {
        talus_dtype dtype = t->outputs[output].value->dtype;
        for (int64_t i = 0; i < t->node.count; i++) {
            double exact = t->expected[output][i], actual = tl_element_get(t->buffers[INPUTS + output], dtype, i);
            double slack = !is_loose(exact) || isinf(exact) ? 0 : fabs(exact) * (t->real == TALUS_F32 ? 1e-6 : 1e-14);
            double low = as_stored(exact - slack, t->real, dtype), high = as_stored(exact + slack, t->real, dtype);
            if (isnan(low) ? !isnan(actual) : !(actual >= low && actual <= high))
                fail_msg("trial %d: output %d has %.9g at %lld, not %.9g", number, output, actual, (long long)i, exact);
        }
    }
}

static void any_expression_access_and_type(void **state UNUSED) {
    tl_device *cpus[MOST_CPUS];
    int cpu_count = open_cpus(cpus);
    uint64_t seed = 1;
    for (int number = 0; number < 1200; number++) {
        trial t = {.real = number % 5 ? TALUS_F32 : TALUS_F64};
        t.domain = TL_SHAPE(draw(&seed, 1, 3), draw(&seed, 1, 4), draw(&seed, 1, number % 37 ? 40 : 1300));
        t.node = (tl_node){.count = tl_shape_count(&t.domain),
                           .input_count = INPUTS,
                           .output_count = OUTPUTS,
                           .term_count = number % 41 ? (int)draw(&seed, 2, 16) : TL_MAX_TERMS,
                           .inputs = t.inputs,
                           .outputs = t.outputs,
                           .terms = t.terms};
        draw_operands(&t, &seed);
        draw_expression(&t, &seed);
        apply(&t, cpus[number % cpu_count], &seed);
        compare(&t, number);
        for (int i = 0; i < BUFFERS; i++)
            if (i < INPUTS || i >= INPUTS + IN_PLACE)
                free(t.buffers[i]);
        for (int output = 0; output < OUTPUTS; output++)
            free(t.expected[output]);
        free(t.result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_expression_access_and_type)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
