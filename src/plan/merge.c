#include "plan/merge.h"

#include "ops/op.h"

#include <math.h>
#include <string.h>

enum { NO_ROOM = -1 };

static int add_input(tl_draft *draft, const tl_input *input) {
    tl_node *node = &draft->node;
    for (int i = node->op_input_count; i < node->input_count; i++)
        if (node->inputs[i].value == input->value && tl_access_equal(&node->inputs[i].access, &input->access))
            return i;
    if (node->input_count == TL_MAX_INPUTS)
        return NO_ROOM;
    node->inputs[node->input_count] = *input;
    return node->input_count++;
}

static bool same_term(const tl_term *a, const tl_term *b) {
    return a->code == b->code && a->operand == b->operand && a->number == b->number && a->first == b->first &&
           !signbit(a->number) == !signbit(b->number) && memcmp(a->arguments, b->arguments, sizeof a->arguments) == 0;
}

static int add_term(tl_draft *draft, const tl_term *term) {
    tl_node *node = &draft->node;
    for (int t = 0; t < node->term_count; t++)
        if (same_term(&node->terms[t], term))
            return t;
    if (node->term_count == TL_MAX_TERMS || term->operand == NO_ROOM)
        return NO_ROOM;
    node->terms[node->term_count] = *term;
    return node->term_count++;
}

/* The term that `node`'s epilogue stores in `value`, or -1. */
static int stored_term(const tl_node *node, const tl_value *value) {
    for (int i = node->op_output_count; i < node->output_count; i++)
        if (node->outputs[i].value == value && !node->outputs[i].is_summed)
            return node->outputs[i].term;
    return -1;
}

/* Copies `node`'s terms, and notes in `places` where each went. A load of what `source` stores becomes the term that it
 * stored, which is at `source_places`. */
static bool add_terms(tl_draft *draft, const tl_node *node, int *places, const tl_node *source,
                      const int *source_places) {
    for (int t = 0; t < node->term_count; t++) {
        tl_term term = node->terms[t];
        for (int i = 0; i < tl_code_arity(term.code); i++)
            term.arguments[i] = places[term.arguments[i]];
        if (term.code == TL_LOAD || term.code == TL_RANDOM) {
            const tl_input *input = &node->inputs[term.operand];
            if (source && input->value->producer == source) {
                places[t] = source_places[stored_term(source, input->value)];
                continue;
            }
            term.operand = add_input(draft, input);
        }
        places[t] = add_term(draft, &term);
        if (places[t] == NO_ROOM)
            return false;
    }
    return true;
}

static int reads_of(const tl_node *node, const tl_value *value) {
    int reads = 0;
    for (int i = 0; i < node->input_count; i++)
        reads += node->inputs[i].value == value;
    return reads;
}

static bool add_stores(tl_draft *draft, const tl_node *node, const int *places, const tl_node *consumer,
                       const int *readers) {
    for (int i = node->op_output_count; i < node->output_count; i++) {
        tl_value *value = node->outputs[i].value;
        if (value->slot == TL_NO_SLOT && readers[value->id] == reads_of(consumer, value))
            continue;
        if (draft->node.output_count == TL_MAX_OUTPUTS)
            return false;
        draft->outputs[draft->node.output_count++] =
            (tl_output){value, places[node->outputs[i].term], node->outputs[i].is_summed};
    }
    return true;
}

/* Whether the node's input `i` is read only at the element being computed. */
static bool reads_in_step(const tl_node *node, int i) {
    return i >= node->op_input_count && tl_access_is_identity(&node->inputs[i].access, node->count);
}

/* A kernel that overwrites a slot must not also read it elsewhere. */
static bool overwrites_safely(const tl_node *node) {
    for (int o = 0; o < node->output_count; o++) {
        int slot = node->outputs[o].value->slot;
        for (int i = 0; slot != TL_NO_SLOT && i < node->input_count; i++)
            if (node->inputs[i].value->slot == slot && !reads_in_step(node, i))
                return false;
    }
    return true;
}

/* The host's operation, with an empty epilogue. */
static void start_draft(tl_draft *draft, const tl_node *host) {
    draft->node = *host;
    draft->node.inputs = memcpy(draft->inputs, host->inputs, (size_t)host->op_input_count * sizeof(tl_input));
    draft->node.outputs = memcpy(draft->outputs, host->outputs, (size_t)host->op_output_count * sizeof(tl_output));
    draft->node.terms = draft->terms;
    draft->node.input_count = host->op_input_count;
    draft->node.output_count = host->op_output_count;
    draft->node.term_count = 0;
}

bool tl_merge(const tl_node *producer, const tl_node *consumer, const int *readers, tl_draft *draft) {
    const tl_value *first_sums = tl_node_sums(producer), *second_sums = tl_node_sums(consumer);
    if (producer->count != consumer->count ||
        (first_sums && second_sums && !tl_shape_equal(&first_sums->shape, &second_sums->shape)))
        return false;
    for (int i = 0; i < consumer->input_count; i++) {
        const tl_value *value = consumer->inputs[i].value;
        if (value->producer == producer && (!reads_in_step(consumer, i) || stored_term(producer, value) < 0))
            return false;
    }
    const tl_node *host = producer->op == &tl_op_map ? consumer : producer;
    start_draft(draft, host);
    int first[TL_MAX_TERMS] = {0}, second[TL_MAX_TERMS] = {0};
    return add_terms(draft, producer, first, NULL, NULL) && add_terms(draft, consumer, second, producer, first) &&
           add_stores(draft, producer, first, consumer, readers) &&
           add_stores(draft, consumer, second, consumer, readers) && overwrites_safely(&draft->node);
}

/* Copies the terms of `source` that term `last` needs, and gives its place. */
static int add_expression(tl_draft *draft, const tl_node *source, int last) {
    bool needed[TL_MAX_TERMS] = {0};
    int places[TL_MAX_TERMS] = {0};
    needed[last] = true;
    for (int t = last; t >= 0; t--)
        for (int i = 0; needed[t] && i < tl_code_arity(source->terms[t].code); i++)
            needed[source->terms[t].arguments[i]] = true;
    for (int t = 0; t <= last; t++) {
        tl_term term = source->terms[t];
        if (!needed[t])
            continue;
        if (term.code == TL_RESULT || term.code == TL_RANDOM)
            return NO_ROOM;
        for (int i = 0; i < tl_code_arity(term.code); i++)
            term.arguments[i] = places[term.arguments[i]];
        if (term.code == TL_LOAD)
            term.operand = add_input(draft, &source->inputs[term.operand]);
        if ((places[t] = add_term(draft, &term)) == NO_ROOM)
            return NO_ROOM;
    }
    return places[last];
}

static void keep_stores(tl_draft *draft, const tl_node *node, const int *places) {
    for (int i = node->op_output_count; i < node->output_count; i++) {
        draft->outputs[draft->node.output_count] = node->outputs[i];
        draft->outputs[draft->node.output_count++].term = places[node->outputs[i].term];
    }
}

bool tl_inline_input(const tl_node *node, int input, tl_draft *draft) {
    const tl_value *value = node->inputs[input].value;
    const tl_node *source = value->producer;
    if (!source || !reads_in_step(node, input) || source->count != node->count || stored_term(source, value) < 0)
        return false;
    start_draft(draft, node);
    int places[TL_MAX_TERMS] = {0};
    for (int t = 0; t < node->term_count; t++) {
        tl_term term = node->terms[t];
        bool is_replaced = term.code == TL_LOAD && term.operand == input;
        for (int i = 0; i < tl_code_arity(term.code); i++)
            term.arguments[i] = places[term.arguments[i]];
        if ((term.code == TL_LOAD || term.code == TL_RANDOM) && !is_replaced)
            term.operand = add_input(draft, &node->inputs[term.operand]);
        places[t] = is_replaced ? add_expression(draft, source, stored_term(source, value)) : add_term(draft, &term);
        if (places[t] == NO_ROOM)
            return false;
    }
    keep_stores(draft, node, places);
    return overwrites_safely(&draft->node);
}

bool tl_store_sign(const tl_node *node, const tl_value *value, tl_value *sign, tl_draft *draft) {
    int places[TL_MAX_TERMS] = {0}, stored = stored_term(node, value);
    start_draft(draft, node);
    if (stored < 0 || node->output_count == TL_MAX_OUTPUTS || !add_terms(draft, node, places, NULL, NULL))
        return false;
    int zero = add_term(draft, &(tl_term){.code = TL_CONSTANT});
    int test = zero == NO_ROOM ? NO_ROOM : add_term(draft, &(tl_term){TL_LESS, {zero, places[stored]}});
    keep_stores(draft, node, places);
    draft->outputs[draft->node.output_count++] = (tl_output){sign, test};
    return test != NO_ROOM;
}
