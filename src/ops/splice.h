/* Turns a node into a GPU piece: its sizes become constants, and its epilogue becomes source.
 *
 * The definitions give a kernel these names:
 *   TALUS_PARAMS                   the initialiser of its struct of sizes
 *   TALUS_SETTLED                  as in tl_site
 *   TALUS_OWN_PARAMETERS           takes the parentheses off the kernel's list of arguments
 *   TALUS_SPLICED_PARAMETERS, TALUS_SPLICED_ARGUMENTS    the epilogue's buffers, each after a comma
 *   TALUS_LOADS(X)                 X(number, buffer, type, settled, run, period, offset in terms of i) for each load,
 *                                  where aligned runs of `run` elements are adjacent in memory, and offsets repeat
 * after `period` elements TALUS_STORES(X)                X(number, buffer, type) for each store TALUS_SUMS(X) X(number,
 * buffer, place among the sums) for each summed output talus_compute                  the arithmetic between the two
 *   talus_epilogue                 all three steps for one element */
#pragma once

#include "ops/op.h"

/* A node's inputs, and then its outputs. */
static inline const tl_value *tl_node_operand(const tl_node *node, int i) {
    return i < node->input_count ? node->inputs[i].value : node->outputs[i - node->input_count].value;
}

typedef struct tl_specialisation {
    const char *path;
    int64_t groups;
    int shared_bytes;
    const char *constants; /* further source, or NULL */
    bool waits_itself;     /* this and the rest are as in tl_piece */
    int group_size, resident;
    int64_t repeats;
} tl_specialisation;

/* Sets the task's piece. The kernel's own arguments are the operation's inputs and direct outputs (one unused buffer
 * for a map), then, if `task` has tickets, the scratch memory and the tickets. */
talus_status tl_specialise(const tl_site *site, const tl_specialisation *kernel, tl_task *task);

/* Puts a task's buffers in the order of its piece's arguments, and gives their number. `operands` are the node's inputs
 * and then its outputs. */
int tl_piece_buffers(const tl_task *task, const tl_buffer *operands, tl_buffer scratch, tl_buffer tickets,
                     tl_buffer *arguments);

/* Gives a task's tickets, if it has any, their first contents. */
talus_status tl_start_tickets(const tl_task *task, tl_device *device, tl_stream *stream, const tl_buffer *operands,
                              tl_buffer tickets);

/* Appends the definitions alone, which tell two nodes of one operation apart. */
void tl_splice_definitions(const tl_site *site, tl_text *text);
