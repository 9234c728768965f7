#include "ops/splice.h"

#include "core/portable.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Numbers are printed as their bits: exact, and the same in every locale. */
static void print_number(tl_text *text, talus_dtype real, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (real == TALUS_F64)
        tl_text_printf(text, "tl_bits_double(0x%" PRIx64 "UL)", bits);
    else
        tl_text_printf(text, "tl_bits_float(0x%" PRIx32 "U)", tl_float_bits((float)number));
}

static void print_offset(tl_text *text, const tl_access *access, int64_t count) {
    tl_text_printf(text, "0");
    for (int i = 0; i < access->axis_count; i++) {
        const struct tl_access_axis *axis = &access->axes[i];
        tl_text_printf(text, " + (talus_unsigned)i / %" PRId64, axis->divisor);
        if (axis->divisor * axis->extent < count)
            tl_text_printf(text, " %% %" PRId64, axis->extent);
        tl_text_printf(text, " * %" PRId64, axis->stride);
    }
}

static int64_t adjacent_run(const tl_access *access) {
    const struct tl_access_axis *fastest = access->axes;
    return access->axis_count && fastest->divisor == 1 && fastest->stride == 1 ? fastest->extent : 1;
}

static void print_buffers(tl_text *text, const tl_node *node, const char *input_type, const char *output_type) {
    for (int i = node->op_input_count; i < node->input_count; i++)
        tl_text_printf(text, " , %sin%d", input_type, i);
    for (int i = node->op_output_count; i < node->output_count; i++)
        tl_text_printf(text, " , %sout%d", output_type, i);
}

/* As operation.kernel.h numbers them. */
static int type_of(const tl_value *value) {
    return value->is_bits ? -1 : (int)value->dtype;
}

static void print_loads_and_stores(tl_text *text, const tl_node *node, uint32_t settled) {
    int loads = 0;
    tl_text_printf(text, "\n#define TALUS_LOADS(X)");
    for (const tl_term *term = node->terms; term < node->terms + node->term_count; term++) {
        if (term->code != TL_LOAD)
            continue;
        const tl_input *input = &node->inputs[term->operand];
        tl_text_printf(text, " X(%d, in%d, %d, %d, %" PRId64 ", %" PRId64 ", ", loads++, term->operand,
                       type_of(input->value), (int)(settled >> term->operand & 1), adjacent_run(&input->access),
                       tl_access_period(&input->access));
        print_offset(text, &input->access, node->count);
        tl_text_printf(text, ")");
    }
    tl_text_printf(text, "\n#define TALUS_STORES(X)");
    for (int i = node->op_output_count; i < node->output_count; i++)
        if (!node->outputs[i].is_summed)
            tl_text_printf(text, " X(%d, out%d, %d)", i - node->op_output_count, i, type_of(node->outputs[i].value));
    int sums = 0;
    tl_text_printf(text, "\n#define TALUS_SUMS(X)");
    for (int i = node->op_output_count; i < node->output_count; i++)
        if (node->outputs[i].is_summed)
            tl_text_printf(text, " X(%d, out%d, %d)", i - node->op_output_count, i, sums++);
    /* One spare of each, as an array may not be empty. */
    tl_text_printf(text, "\nenum { TALUS_LOAD_ROOM = %d, TALUS_STORE_ROOM = %d, TALUS_SUM_ROOM = %d };\n", loads + 1,
                   node->output_count - node->op_output_count + 1, sums + 1);
}

/* Sums are of a tensor as it is stored, or subtracting its mean would leave the bias of its rounding. */
static void print_rounding(tl_text *text, const tl_node *node, int term) {
    for (int i = node->op_output_count; tl_node_sums(node) && i < node->output_count; i++) {
        talus_dtype dtype = node->outputs[i].value->dtype;
        if (node->outputs[i].term == term && (dtype == TALUS_BF16 || dtype == TALUS_F16))
            tl_text_printf(text, "    t%d = tl_rounded<%d>(t%d);\n", term, dtype, term);
    }
}

static void print_arithmetic(tl_text *text, const tl_node *node, talus_dtype real) {
    tl_text_printf(text, "TL_INLINE void talus_compute(talus_index i, real result, const real *loaded, real *stored "
                         "TALUS_SPLICED_PARAMETERS) {\n");
    for (int t = 0, loads = 0; t < node->term_count; t++) {
        const tl_term *term = &node->terms[t];
        tl_text_printf(text, "    real t%d; {", t);
        for (int i = 0; i < tl_code_arity(term->code); i++)
            tl_text_printf(text, " real %c = t%d;", 'a' + i, term->arguments[i]);
        tl_text_printf(text, " t%d = ", t);
        if (term->code == TL_CONSTANT)
            print_number(text, real, term->number);
        else if (term->code == TL_LOAD)
            tl_text_printf(text, "loaded[%d]", loads++);
        else if (term->code == TL_RANDOM)
            tl_text_printf(text, "talus_random(in%d, %" PRIu32 "U, %" PRId64 ", i)", term->operand,
                           (uint32_t)term->number, term->first);
        else
            tl_text_printf(text, "%s", term->code == TL_RESULT ? "result" : tl_code_formula(term->code));
        tl_text_printf(text, "; }\n");
        print_rounding(text, node, t);
    }
    for (int i = node->op_output_count; i < node->output_count; i++)
        tl_text_printf(text, "    stored[%d] = t%d;\n", i - node->op_output_count, node->outputs[i].term);
    tl_text_printf(text, "}\nTALUS_DEFINE_EPILOGUE\n");
}

void tl_splice_definitions(const tl_site *site, tl_text *text) {
    const tl_node *node = site->node;
    const int64_t *sizes = node->params;
    tl_text_printf(text, "#define TALUS_PARAMS {");
    for (size_t i = 0; i < node->op->params_size / sizeof *sizes; i++)
        tl_text_printf(text, "%s%" PRId64, i ? ", " : "", sizes[i]);
    tl_text_printf(text, "}\n#define TALUS_SETTLED %" PRIu32 "U\n#define TALUS_SPLICED_PARAMETERS", site->settled);
    print_buffers(text, node, "TALUS_GLOBAL const void *", "TALUS_GLOBAL void *");
    tl_text_printf(text, "\n#define TALUS_SPLICED_ARGUMENTS");
    print_buffers(text, node, "", "");
    print_loads_and_stores(text, node, site->settled);
    print_arithmetic(text, node, site->real);
}

/* Kernels compute offsets a little past a tensor's end before they test them, and multiply sizes, hence the margin. */
static bool needs_wide_indices(const tl_node *node) {
    const int64_t narrow = (int64_t)1 << 30;
    const int64_t *sizes = node->params;
    bool wide = node->count > narrow || node->groups > narrow / TL_GROUP_SIZE;
    for (size_t i = 0; i < node->op->params_size / sizeof *sizes; i++)
        wide |= sizes[i] > narrow / 64;
    for (int i = 0; i < node->input_count; i++)
        wide |= node->inputs[i].value->count > narrow;
    return wide;
}

static void print_opener(tl_text *text, int count) {
    tl_text_printf(text, "#define TALUS_OWN_PARAMETERS");
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < count; i++)
            tl_text_printf(text, "%sa%d", i ? ", " : pass ? ") " : "(", i);
    tl_text_printf(text, "\n");
}

talus_status tl_specialise(const tl_site *site, const tl_specialisation *kernel, tl_task *task) {
    const tl_node *node = site->node;
    tl_text text = {0};
    int extras = (node->op == &tl_op_map) + (task->ticket_count ? 2 : 0);
    print_opener(&text, node->op_input_count + node->op_output_count + extras);
    tl_splice_definitions(site, &text);
    tl_text_printf(&text, "%s", kernel->constants ? kernel->constants : "");
    task->piece = (tl_piece){
        .path = kernel->path,
        .definitions = text.failed ? NULL : tl_arena_copy(site->arena, text.data, text.length + 1),
        .groups = kernel->groups,
        .shared_bytes = kernel->shared_bytes,
        .buffer_count = node->input_count + node->output_count + extras,
        .wide = needs_wide_indices(node),
        .waits_itself = kernel->waits_itself,
        .group_size = kernel->group_size,
        .resident = kernel->resident,
        .repeats = kernel->repeats,
    };
    tl_text_release(&text);
    return task->piece.definitions ? TALUS_OK : tl_out_of_memory();
}

static tl_buffer *put(tl_buffer *to, const tl_buffer *from, int first, int end) {
    for (int i = first; i < end; i++)
        *to++ = from[i];
    return to;
}

int tl_piece_buffers(const tl_task *task, const tl_buffer *operands, tl_buffer scratch, tl_buffer tickets,
                     tl_buffer *arguments) {
    const tl_node *node = task->node;
    const tl_buffer *outputs = operands + node->input_count;
    tl_buffer *next = put(arguments, operands, 0, node->op == &tl_op_map ? 1 : node->op_input_count);
    next = put(next, outputs, 0, node->op_output_count);
    next = put(next, (tl_buffer[]){scratch, tickets}, 0, task->ticket_count ? 2 : 0);
    next = put(next, operands, node->op_input_count, node->input_count);
    next = put(next, outputs, node->op_output_count, node->output_count);
    return (int)(next - arguments);
}

talus_status tl_start_tickets(const tl_task *task, tl_device *device, tl_stream *stream, const tl_buffer *operands,
                              tl_buffer tickets) {
    if (!task->fill_tickets)
        return task->ticket_count ? device->backend->zero(stream, tickets) : TALUS_OK;
    size_t bytes = (size_t)task->ticket_count * sizeof(uint32_t);
    void *words = calloc(1, bytes);
    talus_status status = words ? task->fill_tickets(task, device, operands, words) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = device->backend->upload(stream, tickets, 0, words, bytes);
    free(words);
    return status;
}
