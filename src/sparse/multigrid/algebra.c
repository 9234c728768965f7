#include "core/numbers.h"
#include "sparse/multigrid/algebra.kernel.h"
#include "sparse/multigrid/steps.h"

#include <talus/algorithms.h>

extern const talus_kernel_file tl_multigrid_algebra, tl_multigrid_algebra_f64;
#define KERNELS(matrix) TL_FOR_TYPE(tl_multigrid_algebra, (matrix)->values.type)

/* A product may have so many times the entries of its factors, which a sound hierarchy is far from. */
enum { MOST_GROWTH = 6, FREE_ENTRIES = 1 << 20, WORTH_A_TEAM = 1 << 14, ITEMS_TO_FILL_A_GPU = 1 << 17 };

static int bits_for(int64_t count) {
    int bits = 0;
    while ((int64_t)1 << bits < count)
        bits++;
    return bits;
}

void tl_number(tl_workspace *work, const talus_buffer *places) {
    TL_RUN(work, &tl_multigrid_algebra, "number", places->count, talus_whole(places));
}

int32_t tl_count_up(tl_workspace *work, const talus_buffer *counts) {
    talus_buffer spare = *counts;
    spare.offset += (size_t)(counts->count - 1) * sizeof(int32_t);
    spare.count = 1;
    tl_zero(work, &spare);
    if (tl_works(work))
        work->status =
            talus_scan_exclusive(work->context, NULL, "sum", counts->count, talus_whole(counts), talus_whole(counts));
    tl_work_mark(work, "scan", 0);
    return tl_read_integer(work, &spare, 0);
}

void tl_group_by_key(tl_workspace *work, const talus_buffer *keys, int64_t end, talus_buffer *starts,
                     talus_buffer *places) {
    *starts = tl_take(work, TALUS_I32, end + 1);
    *places = tl_take(work, TALUS_I32, keys->count);
    talus_buffer sorted = tl_take(work, TALUS_I32, keys->count);
    talus_argument values = talus_whole(places);
    tl_number(work, places);
    TL_RUN(work, &tl_multigrid_algebra, "copy_keys", keys->count, talus_whole(keys), talus_integer(end),
           talus_whole(&sorted));
    talus_sort_options options = {sizeof options, .values = &values, .key_bits = bits_for(end + 1)};
    if (tl_works(work))
        work->status = talus_sort(work->context, keys->count, talus_whole(&sorted), &options);
    tl_work_mark(work, "sort", keys->count);
    TL_RUN(work, &tl_multigrid_algebra, "find_starts", end + 1, talus_whole(&sorted), talus_integer(keys->count),
           talus_whole(starts));
    tl_give_back(work, &sorted);
}

tl_blocks tl_blocks_transpose(tl_workspace *work, const tl_blocks *matrix) {
    tl_blocks turned = {matrix->columns, matrix->rows, matrix->width, matrix->height};
    tl_group_by_key(work, &matrix->indices, matrix->columns, &turned.starts, &turned.indices);
    turned.values = tl_take(work, matrix->values.type, matrix->values.count);
    talus_buffer rows = tl_take(work, TALUS_I32, matrix->indices.count);
    TL_RUN(work, KERNELS(matrix), "spell_out_rows", matrix->rows, talus_whole(&matrix->starts), talus_whole(&rows));
    TL_RUN(work, KERNELS(matrix), "turn_blocks", rows.count, talus_integer(matrix->height),
           talus_integer(matrix->width), talus_whole(&rows), talus_whole(&matrix->values), talus_whole(&turned.indices),
           talus_whole(&turned.values));
    tl_give_back(work, &rows);
    return turned;
}

typedef struct product {
    tl_workspace *work;
    const tl_blocks *left, *right;
    tl_blocks out;
    talus_buffer reports;
} product;

static void refuse_as_dense(tl_workspace *work) {
    if (tl_works(work))
        work->status = tl_fail(TALUS_OUT_OF_MEMORY, "multigrid's coarse matrices would be too dense, as when one "
                                                    "unknown is linked to very many; choose another preconditioner");
}

static void make_room(product *job) {
    tl_workspace *work = job->work;
    int64_t roughly = (int64_t)tl_read_integer(work, &job->reports, TL_UNITS_COUNTED) * TL_COUNT_UNIT;
    int64_t allowed = FREE_ENTRIES + MOST_GROWTH * (job->left->indices.count + job->right->indices.count);
    if (roughly > tl_min(allowed, TL_MOST_ENTRIES))
        refuse_as_dense(work);
    int64_t count = tl_count_up(work, &job->out.starts);
    job->out.indices = tl_take(work, TALUS_I32, count);
    job->out.values = tl_take(work, job->left->values.type, count * job->out.height * job->out.width);
}

typedef struct team_launch {
    const talus_kernel *kernel;
    int64_t groups;
    int argument_count;
    const talus_argument *arguments;
} team_launch;

static void launch_share(const tl_team *team, void *context) {
    const team_launch *launch = context;
    (void)tl_launch_bare(NULL, team, launch->kernel, 1, &launch->groups, launch->argument_count, launch->arguments);
}

/* Its few groups differ too much from one product to the next for a context to judge whether they deserve threads. */
static void run_on_cpu(product *job, int64_t threads, bool fills) {
    tl_workspace *work = job->work;
    const tl_blocks *left = job->left, *out = &job->out;
    talus_buffer marks = tl_take(work, TALUS_I32, threads * (2 * out->columns + 1));
    talus_buffer sums = tl_take(work, left->values.type, threads * out->columns * out->height * out->width);
    tl_zero(work, &marks);
    tl_zero(work, &sums);
    const talus_argument arguments[] = {talus_integer(out->rows),
                                        talus_integer(out->columns),
                                        talus_integer(out->height),
                                        talus_integer(left->width),
                                        talus_integer(out->width),
                                        talus_integer(fills),
                                        TL_BLOCKS(left),
                                        TL_BLOCKS(job->right),
                                        talus_whole(&out->starts),
                                        talus_whole(fills ? &out->indices : &marks),
                                        talus_whole(fills ? &out->values : &sums),
                                        talus_whole(&marks),
                                        talus_whole(&sums),
                                        talus_whole(&job->reports)};
    team_launch launch = {NULL, threads, TL_LENGTH(arguments), arguments};
    if (tl_works(work))
        work->status = tl_context_kernel(work->context, KERNELS(left), "multiply_rows", &launch.kernel);
    if (tl_works(work))
        tl_team_run((int)threads, launch_share, &launch);
    tl_work_mark(work, fills ? "find_values" : "find_pattern", left->indices.count);
    tl_give_back(work, &sums);
    tl_give_back(work, &marks);
}

static void multiply_on_cpu(product *job) {
    talus_context_info info = {sizeof info};
    (void)talus_context_get_info(job->work->context, &info);
    int64_t threads = tl_min(info.processors, 1 + job->left->values.count / WORTH_A_TEAM);
    tl_zero(job->work, &job->reports);
    run_on_cpu(job, threads, false);
    make_room(job);
    run_on_cpu(job, threads, true);
}

static void find_pattern(product *job, int lane_bits, const talus_buffer *listed) {
    const tl_blocks *left = job->left, *right = job->right;
    tl_zero(job->work, &job->reports);
    TL_RUN(job->work, KERNELS(left), "find_pattern", tl_ceil_div(left->rows, TL_PATTERN_ITEMS >> lane_bits),
           talus_integer(left->rows), talus_integer(lane_bits), talus_integer(listed != NULL),
           talus_whole(&left->starts), talus_whole(&left->indices), talus_whole(&right->starts),
           talus_whole(&right->indices), talus_whole(&job->out.starts), talus_whole(listed ? listed : &job->reports),
           talus_whole(&job->reports));
}

/* The tables start at about the length of a left row, or larger where rows are few, and double until all rows fit. */
static void multiply_on_gpu(product *job) {
    tl_workspace *work = job->work;
    const tl_blocks *left = job->left, *out = &job->out;
    int most_bits = bits_for(TL_PATTERN_ITEMS);
    int bits = (int)tl_min(most_bits, tl_max(bits_for(tl_ceil_div(left->indices.count, 6 * left->rows)),
                                             bits_for(ITEMS_TO_FILL_A_GPU / left->rows)));
    do {
        if (bits > most_bits)
            refuse_as_dense(work);
        else
            find_pattern(job, bits, NULL);
    } while (tl_read_integer(work, &job->reports, TL_OVERFLOWED) && ++bits);
    make_room(job);
    talus_buffer listed = tl_take(work, TALUS_I32, out->indices.count);
    find_pattern(job, (int)tl_min(bits, most_bits), &listed);
    bits = bits_for(tl_ceil_div(out->indices.count * out->height, out->rows));
    TL_RUN(work, KERNELS(left), "find_values", out->rows << bits, talus_integer(bits), talus_integer(out->height),
           talus_integer(left->width), talus_integer(out->width), TL_BLOCKS(left), TL_BLOCKS(job->right),
           TL_BLOCKS(out), talus_whole(&listed));
    tl_give_back(work, &listed);
}

tl_blocks tl_matrix_product(tl_workspace *work, const tl_blocks *left, const tl_blocks *right) {
    product job = {work, left, right, {left->rows, right->columns, left->height, right->width}};
    job.out.starts = tl_take(work, TALUS_I32, left->rows + 1);
    job.reports = tl_take(work, TALUS_I32, TL_COUNT_REPORTS);
    if (tl_is_on_cpu(work))
        multiply_on_cpu(&job);
    else
        multiply_on_gpu(&job);
    tl_give_back(work, &job.reports);
    return job.out;
}
