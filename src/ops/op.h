/* What an operation gives the planner: a reference kernel, a gradient, and candidates that do the same work faster. */
#pragma once

#include "core/os/team.h"
#include "device/device.h"
#include "ir/graph.h"
#include "kernel/cpu_kernel.h"
#include "kernel/piece.h"

/* A node and where it is to run. */
typedef struct tl_site {
    const tl_node *node;
    talus_dtype real;
    const tl_device *device;
    int threads;     /* on the CPU, the most that a team will have */
    tl_arena *arena; /* the plan's: for whatever a task points to */
    /* A bit for each input that the stage before does not write, and that a kernel may so read while that one runs. */
    uint32_t settled;
    /* Large tasks go through their rows in turn one way and the other, so that each starts with what is in cache. */
    bool backwards;
    bool libraries;      /* whether candidates that are libraries are asked */
    bool tf32;           /* as in tl_plan_options */
    bool trusts_kernels; /* likewise */
    bool exhaustive;     /* kernels and rewrites that pay only on large tensors take small ones too, for checks */
} tl_site;

/* A node made runnable. It is immutable, and may run in many workspaces at once. */
typedef struct tl_task tl_task;
struct tl_task {
    const tl_node *node;
    const char *label;    /* the kernel and its tiling, for profiles */
    size_t scratch_bytes; /* contents are undefined at the start of each run; aligned as the device's buffers are */
    int ticket_count;     /* u32 words that start as zero and last from run to run; counters must be left zero */

    /* On the CPU. Every thread of the team calls `run`, with the addresses of the node's inputs, its outputs and then
     * the tickets. It may use barriers, and needs none at its end. */
    void (*run)(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch);
    const void *state;
    bool rounds_to_bf16; /* its f32 operands, as the site's `tf32` lets it */

    /* On a GPU. */
    tl_piece piece;
    bool waits_for_host; /* its piece is a call that cannot be recorded */
    tl_piece lead;       /* unless empty: launched alone, before `piece`, with the same arguments */
    /* If set, the tickets start as what this writes, not as zeros. `operands` are the node's inputs and outputs. */
    talus_status (*fill_tickets)(const tl_task *task, tl_device *device, const tl_buffer *operands, void *words);

    void (*release)(const tl_task *task); /* NULL, or what the plan calls at its end; only an op's `prepare` sets it */
};

/* A fast kernel. Whatever it supports, it supports with any epilogue that sums nothing, and its results repeat to the
 * bit. */
typedef struct tl_candidate {
    const char *name;
    tl_device_kind device;
    /* How many tilings are worth timing here, the likeliest first; 0 if the node is not supported. */
    int (*count_variants)(const tl_site *site);
    /* Fills in `task`, whose `node` and `label` are set already. */
    talus_status (*prepare)(const tl_site *site, int variant, tl_task *task);
    /* It is also asked about nodes with summed outputs, or that store bits. No reference kernel runs those. */
    bool takes_sums, takes_bits;
    bool is_library; /* it is slow to load and may be absent, so only timing chooses it; it comes last in its list */
} tl_candidate;

struct tl_op {
    const char *name;
    size_t params_size;
    const char *kernel_path;                                     /* the reference kernel's embedded source */
    tl_cpu_kernel *compiled[2];                                  /* the same, compiled for the CPU in f32 and in f64 */
    talus_status (*prepare)(const tl_site *site, tl_task *task); /* in place of those two, for a user's kernel */
    /* Given the gradient of each output, or NULL for none, sets those of the inputs. NULL if none ever flows. */
    void (*gradient)(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs);
    const tl_candidate *const *candidates; /* best first, ending in NULL; or NULL */
    /* Its result is its first input, and it is there only to give that another gradient. It has no kernel. */
    bool passes_on;
    /* Before fusion: may append other nodes that suit the site better, and give their result. NULL for none. */
    tl_value *(*recast)(tl_graph *graph, const tl_site *site);
    double (*arithmetic)(const tl_node *node); /* floating-point operations, for profiles; NULL if they are few */
    /* One element of the result, from inputs in the host's memory; for where a group of them is too slow to check by.
     */
    double (*element)(const tl_node *node, void *const *inputs, int64_t i);
};

/* For the file that defines an operation: TL_DECLARE_KERNEL(name) declares the two builds of a reference kernel, and
 * TL_REFERENCE(name, path, params) fills in the members of tl_op that describe it. */
#define TL_DECLARE_KERNEL(kernel) tl_cpu_kernel tl_##kernel##_f32, tl_##kernel##_f64
#define TL_REFERENCE(kernel, path, params)                                                                             \
    .name = #kernel, .params_size = sizeof(params), .kernel_path = (path),                                             \
    .compiled = {tl_##kernel##_f32, tl_##kernel##_f64}

/* The operation of a node that is an epilogue alone. */
extern const tl_op tl_op_map;
