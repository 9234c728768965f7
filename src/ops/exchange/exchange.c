/* Values are joined into buckets. An `exchange` node starts a bucket's sum, and the last of them waits for all; then a
 * `receive` node hands each value to its epilogue, which for a gradient is the solver's update.
 *
 * Ranks whose shares differ in size may fuse and schedule differently. So each exchange reads a `turn`, a scalar that
 * the one before it stands to write, and that alone keeps them in one order everywhere. */
#include "ops/exchange/exchange.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/epilogue.h"
#include "ops/exchange/params.h"

/* Each bucket takes a third of what is left, so that few are needed and yet the last, which nothing hides, is small. */
enum { BUCKET_DIVISOR = 3, SMALLEST_BUCKET = 1 << 18 };
enum { TERMS, TURN_BEFORE, SUMS }; /* among an exchange's buffers */

typedef struct exchange_params {
    tl_exchange *table;
    tl_bucket_sum sum; /* without its buffers */
} exchange_params;

static talus_status call_table(const void *state, tl_stream *stream, const tl_buffer *buffers) {
    const exchange_params *params = state;
    tl_bucket_sum sum = params->sum;
    sum.terms = buffers[TERMS];
    sum.sums = buffers[SUMS];
    return params->table->sum(params->table, stream, &sum);
}

/* A run on the CPU has no status, so the table's owner remembers a failure. */
static void exchange_on_cpu(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    (void)scratch;
    size_t bytes = tl_value_bytes(task->node->inputs[TERMS].value);
    if (team->rank == 0)
        (void)call_table(task->node->params, NULL,
                         (tl_buffer[]){[TERMS] = {buffers[TERMS], bytes}, [SUMS] = {buffers[SUMS], bytes}});
}

static int one_variant(const tl_site *site) {
    (void)site;
    return 1;
}

static talus_status prepare_exchange(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const exchange_params *params = site->node->params;
    task->run = exchange_on_cpu;
    task->waits_for_host = params->table->waits_for_host;
    if (site->device->kind != TL_CPU)
        task->piece = (tl_piece){.call = {call_table, params}, .groups = 1};
    return TALUS_OK;
}

static const tl_candidate on_cpu = {"ranks", TL_CPU, one_variant, prepare_exchange};
static const tl_candidate on_cuda = {"ranks", TL_CUDA, one_variant, prepare_exchange};
static const tl_candidate on_opencl = {"ranks", TL_OPENCL, one_variant, prepare_exchange};
static const tl_candidate *const exchange_candidates[] = {&on_cpu, &on_cuda, &on_opencl, NULL};
static const tl_op exchange = {
    .name = "exchange", .params_size = sizeof(exchange_params), .candidates = exchange_candidates};

static void receive_on_cpu(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    (void)scratch;
    const tl_receive_params *params = task->node->params;
    size_t size = tl_dtype_size(task->node->inputs[0].value->dtype);
    tl_range share = tl_team_share(team, params->count);
    if (share.begin < share.end)
        tl_cpu_epilogue_apply(task->state, buffers, share.begin, share.end - share.begin,
                              (const char *)buffers[0] + (size_t)(params->first + share.begin) * size);
}

static talus_status prepare_receive(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    task->run = receive_on_cpu;
    task->state = tl_cpu_epilogue_prepare(site);
    return task->state ? TALUS_OK : tl_out_of_memory();
}

static const tl_candidate in_place = {"in place", TL_CPU, one_variant, prepare_receive};
static const tl_candidate *const receive_candidates[] = {&in_place, NULL};

TL_DECLARE_KERNEL(receive);
static const tl_op receive = {TL_REFERENCE(receive, "ops/exchange/receive.kernel.c", tl_receive_params),
                              .candidates = receive_candidates};

typedef struct bucket {
    int first, end; /* in the list of parts */
    tl_value *terms, *sums;
} bucket;

static void send(tl_graph *graph, tl_value *const *parts, bucket *sent, bool waits) {
    tl_value *terms = tl_concat(graph, parts + sent->first, sent->end - sent->first, 0);
    if (terms && graph->share.is_idle)
        terms = tl_broadcast(graph, tl_constant(graph, 0), terms->shape);
    if (!terms)
        return;
    tl_value *before = graph->turn ? graph->turn : terms;
    sent->terms = terms;
    sent->sums = tl_graph_value(graph, graph->real, terms->shape);
    graph->turn = tl_graph_value(graph, graph->real, TL_SCALAR);
    exchange_params params = {graph->share.exchange, {.count = terms->count, .dtype = graph->real, .waits = waits}};
    tl_apply(graph,
             &(tl_application){&exchange, &params, 1, .inputs = {terms, before}, .outputs = {sent->sums, graph->turn}});
}

/* Gives the number of buckets. */
static int send_all(tl_graph *graph, tl_value *const *parts, int count, bucket *buckets) {
    int64_t left = 0;
    int sent = 0;
    for (int i = 0; i < count; i++)
        left += parts[i]->count;
    for (int end = 0; end < count; sent++) {
        int64_t held = 0, wanted = tl_max(left / BUCKET_DIVISOR, SMALLEST_BUCKET);
        buckets[sent].first = end;
        while (end < count && (held < wanted || sent == TL_MOST_SUMS_UNDER_WAY - 1))
            held += parts[end++]->count;
        buckets[sent].end = end;
        left -= held;
        send(graph, parts, &buckets[sent], end == count);
    }
    return sent;
}

static void receive_all(tl_graph *graph, const bucket *arrived, tl_value **const *places) {
    int64_t first = 0;
    for (int i = arrived->first; i < arrived->end && graph->status == TALUS_OK; i++) {
        const tl_value *term = *places[i];
        *places[i] = tl_apply(graph, &(tl_application){&receive, &(tl_receive_params){first, term->count},
                                                       .inputs = {arrived->sums, arrived->terms, graph->turn},
                                                       .result = tl_graph_value(graph, graph->real, term->shape)});
        first += term->count;
    }
}

void tl_sum_each_over_ranks(tl_graph *graph, tl_value **values, int count) {
    if (!graph->share.exchange)
        return;
    tl_value **parts = (tl_value **)tl_graph_alloc(graph, (size_t)count, sizeof(tl_value *));
    tl_value ***places = (tl_value ***)tl_graph_alloc(graph, (size_t)count, sizeof(tl_value **));
    int part_count = 0;
    for (int i = 0; i < count && graph->status == TALUS_OK; i++)
        if (values[i]) {
            places[part_count] = &values[i];
            parts[part_count++] = tl_reshape(graph, tl_cast(graph, values[i], graph->real), TL_SHAPE(values[i]->count));
        }
    bucket buckets[TL_MOST_SUMS_UNDER_WAY] = {0};
    int bucket_count = graph->status == TALUS_OK ? send_all(graph, parts, part_count, buckets) : 0;
    for (int i = 0; i < bucket_count; i++)
        receive_all(graph, &buckets[i], places);
}

tl_value *tl_sum_over_ranks(tl_graph *graph, tl_value *x) {
    tl_sum_each_over_ranks(graph, &x, 1);
    return graph->status == TALUS_OK ? x : NULL;
}
