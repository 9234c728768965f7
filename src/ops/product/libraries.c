/* The product by cuDNN or cuBLASLt. The library leaves the bare result in scratch memory, and a kernel of talus's own
 * runs the epilogue, unless all that does is store it. */
#include "core/dtype.h"
#include "device/vendor/vendor.h"
#include "ops/cuda/candidates.h"
#include "ops/product/parts.h"
#include "ops/product/product.h"

#include <string.h>

/* The piece's arguments: the operands, the scratch memory, the tickets, and then the epilogue's. */
enum { SCRATCH = 2, FIRST_OF_EPILOGUE = 4, ALIGNMENT = 256 };

typedef struct call {
    const tl_vendor_plan *plan;
    size_t result_bytes; /* at the start of the scratch memory, or 0 if the result goes straight to its place */
} call;

static tl_vendor_product describe(const tl_site *site) {
    const tl_node *node = site->node;
    const tl_product_params *p = node->params;
    const tl_geometry *g = &p->geometry;
    bool is_matrix_product = p->groups == 1 && tl_is_pointwise(g), keeps_f32 = false;
    for (int i = 0; i < node->output_count; i++)
        keeps_f32 |= node->outputs[i].value->dtype == TALUS_F32 && !node->outputs[i].is_summed;
    tl_vendor_product product = {is_matrix_product ? TL_LIBRARY_CUBLASLT : TL_LIBRARY_CUDNN,
                                 p->form,
                                 p->type,
                                 is_matrix_product && keeps_f32 ? TALUS_F32 : p->type,
                                 site->tf32 && p->type == TALUS_F32,
                                 p->groups,
                                 p->channels,
                                 p->filters,
                                 g->items};
    memcpy(product.input, g->input, sizeof g->input);
    memcpy(product.output, g->output, sizeof g->output);
    memcpy(product.window, g->window, sizeof g->window);
    memcpy(product.stride, g->stride, sizeof g->stride);
    memcpy(product.dilation, g->dilation, sizeof g->dilation);
    memcpy(product.pad, g->pad, sizeof g->pad);
    return product;
}

/* A small product would lose its place in a shared launch, which timing it alone does not show. */
static int find_plans(const tl_site *site, const tl_vendor_plan **plans) {
    const double worth_a_launch = 2e8;
    if (site->real != TALUS_F32 || (site->node->op->arithmetic(site->node) < worth_a_launch && !site->exhaustive))
        return 0;
    tl_vendor_product product = describe(site);
    return tl_vendor_plans(site->device, &product, plans);
}

static int count_variants(const tl_site *site) {
    const tl_vendor_plan *plans;
    return find_plans(site, &plans);
}

static talus_status run(const void *state, tl_stream *stream, const tl_buffer *buffers) {
    const call *job = state;
    char *scratch = buffers[SCRATCH].handle;
    void *addresses[] = {buffers[0].handle, buffers[1].handle,
                         job->result_bytes ? scratch : buffers[FIRST_OF_EPILOGUE].handle, scratch + job->result_bytes};
    return tl_vendor_run(job->plan, stream, addresses);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    const tl_node *node = site->node;
    const tl_vendor_plan *plans = NULL;
    if (variant >= find_plans(site, &plans) || !plans)
        return tl_fail(TALUS_INTERNAL, "a product has no plan %d in a library", variant);
    talus_dtype type = (talus_dtype)plans->product->result_type;
    bool is_direct = tl_node_only_stores(node) && node->outputs[0].value->dtype == type;
    call *job = tl_arena_alloc(site->arena, 1, sizeof *job);
    task->label =
        tl_arena_format(site->arena, "%s %d", tl_library_name((tl_library)plans->product->library), variant + 1);
    if (!job || !task->label)
        return tl_out_of_memory();
    *job = (call){&plans[variant],
                  is_direct ? 0 : (size_t)tl_round_up(node->count * (int64_t)tl_dtype_size(type), ALIGNMENT)};
    task->scratch_bytes = job->plan->workspace_bytes + ALIGNMENT;
    task->ticket_count = 1;
    task->piece = (tl_piece){.call = {run, job}, .groups = 1};
    return is_direct ? TALUS_OK : tl_follow_with_parts(site, 1, type, task);
}

const tl_candidate tl_product_libraries = {
    "library", TL_CUDA, count_variants, prepare, .takes_sums = true, .takes_bits = true, .is_library = true};
