/* Turns an epilogue's terms into a program. It runs once for each task and thread, so each pass is linear. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/program.h"

#include <string.h>

enum { LONGEST_TEMPORARY = 1024, NONE = -1 };

typedef struct term_facts {
    int same_as; /* itself, or the branch that a scalar selection takes */
    bool is_scalar;
    double scalar;
    int code, arity, arguments[3];
    int uses;
    int last_use; /* the last term that reads it; the count of terms if a store at the end does */
    int output;
    int temporary;
} term_facts;

typedef struct binder {
    tl_cpu_program *program;
    const tl_node *node;
    bool is_f32;
    term_facts terms[TL_MAX_TERMS];
} binder;

static void *output_buffer(const binder *b, int output) {
    return b->program->buffers[b->node->input_count + output];
}

static void set_scalar(binder *b, int index, double value) {
    void *lanes = b->program->scalars[index];
    b->terms[index].is_scalar = true;
    b->terms[index].scalar = b->is_f32 ? (float)value : value;
    for (int i = 0; i < TL_ROUTINE_LANES; i++) {
        if (b->is_f32)
            ((float *)lanes)[i] = (float)value;
        else
            ((double *)lanes)[i] = value;
    }
    b->program->places[index] = (tl_rows){lanes, 0, true};
}

static void fold_term(binder *b, int index) {
    const tl_term *term = &b->node->terms[index];
    term_facts *facts = &b->terms[index];
    *facts = (term_facts){.same_as = index, .code = term->code, .arity = tl_code_arity(term->code), .output = NONE};
    double values[3] = {0};
    bool all_scalar = facts->arity > 0;
    for (int i = 0; i < facts->arity; i++) {
        facts->arguments[i] = b->terms[term->arguments[i]].same_as;
        values[i] = b->terms[facts->arguments[i]].scalar;
        all_scalar &= b->terms[facts->arguments[i]].is_scalar;
    }
    if (term->code == TL_CONSTANT) {
        set_scalar(b, index, term->number);
    } else if (term->code == TL_LOAD && b->node->inputs[term->operand].access.axis_count == 0) {
        talus_dtype dtype = b->node->inputs[term->operand].value->dtype;
        set_scalar(b, index, tl_element_get(b->program->buffers[term->operand], dtype, 0));
    } else if (term->code == TL_SELECT && b->terms[facts->arguments[0]].is_scalar) {
        facts->same_as = facts->arguments[values[0] != 0 ? 1 : 2];
    } else if (all_scalar) {
        set_scalar(b, index, tl_code_evaluate(term->code, values[0], values[1], values[2]));
    }
}

static bool loads_from(const binder *b, int index, const void *buffer) {
    const tl_term *term = &b->node->terms[index];
    return term->code == TL_LOAD && b->program->buffers[term->operand] == buffer;
}

static bool is_computed(const term_facts *facts) {
    return facts->uses > 0 && !facts->is_scalar;
}

/* Lists the stores that change anything, and counts the uses of the terms that they need. */
static void count_uses(binder *b) {
    tl_cpu_program *program = b->program;
    int64_t sum = 0;
    for (int output = b->node->op_output_count; output < b->node->output_count; output++) {
        int term = b->terms[b->node->outputs[output].term].same_as;
        if (loads_from(b, term, output_buffer(b, output)))
            continue;
        program->stores[program->store_count++] = (struct tl_store){term, output, sum};
        sum += b->node->outputs[output].is_summed ? b->node->outputs[output].value->shape.dims[1] : 0;
        b->terms[term].uses++;
    }
    for (int index = b->node->term_count - 1; index >= 0; index--)
        for (int i = 0; is_computed(&b->terms[index]) && i < b->terms[index].arity; i++)
            b->terms[b->terms[index].arguments[i]].uses++;
}

static void pair_with_product(binder *b, term_facts *sum) {
    for (int side = 0; side < 2 && (sum->code == TL_ADD || sum->code == TL_SUBTRACT); side++) {
        term_facts *product = &b->terms[sum->arguments[side]];
        if (product->code != TL_MULTIPLY || product->is_scalar || product->uses != 1)
            continue;
        sum->code = sum->code == TL_ADD ? TL_MULTIPLY_ADD : side == 0 ? TL_MULTIPLY_SUBTRACT : TL_SUBTRACT_PRODUCT;
        sum->arity = 3;
        sum->arguments[2] = sum->arguments[1 - side];
        sum->arguments[0] = product->arguments[0];
        sum->arguments[1] = product->arguments[1];
        product->uses = 0;
    }
}

static void pair_with_sum(binder *b, term_facts *relu) {
    term_facts *sum = &b->terms[relu->arguments[0]];
    if (relu->code != TL_RELU || (sum->code != TL_ADD && sum->code != TL_MULTIPLY_ADD) || sum->uses != 1)
        return;
    relu->code = sum->code == TL_ADD ? TL_RECTIFIED_ADD : TL_RECTIFIED_MULTIPLY_ADD;
    relu->arity = sum->arity;
    memcpy(relu->arguments, sum->arguments, sizeof relu->arguments);
    sum->uses = 0;
}

static void find_last_uses(binder *b) {
    for (int index = 0; index < b->node->term_count; index++)
        for (int i = 0; is_computed(&b->terms[index]) && i < b->terms[index].arity; i++)
            b->terms[b->terms[index].arguments[i]].last_use = index;
}

/* Whether writing `buffer` while computing term `writer` would spoil a later term's load. */
static bool is_read_later(const binder *b, const void *buffer, int writer) {
    for (int index = 0; index < b->node->term_count; index++)
        if (is_computed(&b->terms[index]) && loads_from(b, index, buffer) &&
            (index > writer || b->terms[index].last_use > writer))
            return true;
    return false;
}

/* Lets routines write straight to the outputs where they can. The other stores stay in the list. */
static void place_stores(binder *b) {
    tl_cpu_program *program = b->program;
    int kept = 0;
    for (int i = 0; i < program->store_count; i++) {
        struct tl_store store = program->stores[i];
        term_facts *facts = &b->terms[store.term];
        if (!facts->is_scalar && facts->arity > 0 && facts->output == NONE &&
            !b->node->outputs[store.output].is_summed &&
            b->node->outputs[store.output].value->dtype == program->epilogue->real &&
            !is_read_later(b, output_buffer(b, store.output), store.term))
            facts->output = store.output;
        else
            program->stores[kept++] = store;
    }
    program->store_count = kept;
    for (int i = 0; i < kept; i++)
        b->terms[program->stores[i].term].last_use = b->node->term_count;
}

static bool may_stay(const binder *b, int index) {
    const tl_term *term = &b->node->terms[index];
    if (term->code != TL_LOAD || b->node->inputs[term->operand].value->dtype != b->program->epilogue->real)
        return false;
    if (b->terms[index].last_use < b->node->term_count)
        return true;
    for (int output = b->node->op_output_count; output < b->node->output_count; output++)
        if (loads_from(b, index, output_buffer(b, output)))
            return false;
    return true;
}

static void emit_instructions(binder *b) {
    tl_cpu_program *program = b->program;
    int unused[TL_MAX_TERMS], unused_count = 0, temporary_count = 0;
    for (int index = 0; index < b->node->term_count; index++) {
        term_facts *facts = &b->terms[index];
        facts->temporary = NONE;
        if (!is_computed(facts))
            continue;
        tl_instruction *instruction = &program->instructions[program->instruction_count++];
        *instruction = (tl_instruction){facts->code, index, {0}, 0, facts->output, may_stay(b, index)};
        for (int i = 0; i < 3 && facts->arity > 0; i++) {
            instruction->arguments[i] = facts->arguments[i < facts->arity ? i : 0];
            term_facts *argument = &b->terms[instruction->arguments[i]];
            if (argument->last_use == index && argument->temporary != NONE) {
                unused[unused_count++] = argument->temporary;
                argument->temporary = NONE;
            }
        }
        if (facts->output == NONE && facts->code != TL_RESULT)
            instruction->temporary = facts->temporary = unused_count > 0 ? unused[--unused_count] : temporary_count++;
    }
    int64_t room = (int64_t)TL_MAX_TERMS * (b->is_f32 ? 2 : 1) / tl_max(temporary_count, 1) * TL_ROUTINE_LANES;
    program->capacity = tl_min(room, LONGEST_TEMPORARY);
}

static void note_stream(tl_cpu_program *program, const void *data, const tl_value *value) {
    for (int i = 0; i < program->stream_count; i++)
        if (program->streams[i].data == data)
            return;
    if (program->stream_count < TL_MAX_STREAMS)
        program->streams[program->stream_count++] = (tl_element_stream){data, (int64_t)tl_dtype_size(value->dtype)};
}

static void list_streams(const binder *b) {
    const tl_node *node = b->node;
    for (int input = node->op_input_count; input < node->input_count; input++)
        if (node->inputs[input].value->count == node->count &&
            tl_access_is_identity(&node->inputs[input].access, node->count))
            note_stream(b->program, b->program->buffers[input], node->inputs[input].value);
    for (int output = node->op_output_count; output < node->output_count; output++)
        if (!node->outputs[output].is_summed)
            note_stream(b->program, output_buffer(b, output), node->outputs[output].value);
}

void tl_cpu_program_bind(tl_cpu_program *program, const tl_cpu_epilogue *epilogue, void *const *buffers) {
    binder b = {program, epilogue->node, .is_f32 = epilogue->real == TALUS_F32};
    program->epilogue = epilogue;
    program->buffers = buffers;
    program->instruction_count = program->store_count = program->stream_count = 0;
    program->lookahead = 0;
    for (int index = 0; index < b.node->term_count; index++)
        fold_term(&b, index);
    count_uses(&b);
    for (int index = 0; index < b.node->term_count; index++)
        if (is_computed(&b.terms[index])) {
            pair_with_product(&b, &b.terms[index]);
            pair_with_sum(&b, &b.terms[index]);
        }
    find_last_uses(&b);
    place_stores(&b);
    emit_instructions(&b);
    list_streams(&b);
    program->pass_count = program->store_count > 0 || program->instruction_count == 0;
    for (int i = 0; i < program->instruction_count; i++)
        program->pass_count += program->instructions[i].code != TL_LOAD;
}
