/* A workspace's memory: a few large blocks, cut up and joined again. A set-up makes hundreds of short-lived arrays,
 * and fresh memory costs a call to the driver on a GPU, and page faults on the CPU. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "sparse/workspace.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, SMALLEST_BLOCK = 1 << 20, MOST_SPARE_BYTES = 256 << 20 };

/* Those of one block are neighbours in the list, in order. */
typedef struct tl_extent {
    tl_buffer block;
    size_t offset, bytes;
    bool is_used;
} tl_extent;

static int best_fit(const tl_workspace *work, size_t bytes) {
    int best = -1;
    for (int i = 0; i < work->extent_count; i++) {
        const tl_extent *extent = &work->extents[i];
        if (!extent->is_used && extent->bytes >= bytes && (best < 0 || extent->bytes < work->extents[best].bytes))
            best = i;
    }
    return best;
}

static talus_status add_block(tl_workspace *work, size_t bytes) {
    tl_device *device = tl_context_device(work->context);
    tl_buffer block;
    int64_t usual = tl_min(tl_max(SMALLEST_BLOCK, (int64_t)work->held_bytes / 4), MOST_SPARE_BYTES);
    size_t size = (size_t)tl_round_up(tl_max((int64_t)bytes, usual), ALIGNMENT);
    TL_TRY(device->backend->allocate(device, size, &block));
    work->extents[work->extent_count++] = (tl_extent){block, 0, size};
    work->held_bytes += size;
    tl_work_mark(work, "allocate", 0);
    return TALUS_OK;
}

static talus_status cut(tl_workspace *work, size_t bytes, talus_buffer *buffer) {
    tl_extent *extents = realloc(work->extents, (size_t)(work->extent_count + 2) * sizeof *extents);
    if (!extents)
        return tl_out_of_memory();
    work->extents = extents;
    int at = best_fit(work, bytes);
    if (at < 0) {
        at = work->extent_count;
        TL_TRY(add_block(work, bytes));
    }
    if (extents[at].bytes > bytes) {
        memmove(extents + at + 1, extents + at, (size_t)(work->extent_count++ - at) * sizeof *extents);
        extents[at + 1].offset += bytes;
        extents[at + 1].bytes -= bytes;
    }
    extents[at].bytes = bytes;
    extents[at].is_used = true;
    buffer->memory = extents[at].block;
    buffer->offset = extents[at].offset;
    return TALUS_OK;
}

talus_buffer tl_take(tl_workspace *work, int32_t type, int64_t count) {
    talus_buffer buffer = {.device = tl_context_device(work->context), .type = type, .count = count};
    int64_t size = type == TALUS_RAW ? 1 : (int64_t)tl_dtype_size((talus_dtype)type);
    if (tl_works(work))
        work->status = cut(work, (size_t)tl_round_up(tl_max(1, count * size), ALIGNMENT), &buffer);
    return buffer;
}

static void join_with_next(tl_workspace *work, int at) {
    tl_extent *extents = work->extents;
    if (at < 0 || at + 1 >= work->extent_count || extents[at].is_used || extents[at + 1].is_used ||
        extents[at + 1].offset == 0)
        return;
    extents[at].bytes += extents[at + 1].bytes;
    memmove(extents + at + 1, extents + at + 2, (size_t)(--work->extent_count - at - 1) * sizeof *extents);
}

void tl_give_back(tl_workspace *work, talus_buffer *buffer) {
    for (int i = 0; i < work->extent_count; i++)
        if (work->extents[i].block.handle == buffer->memory.handle && work->extents[i].offset == buffer->offset) {
            work->extents[i].is_used = false;
            join_with_next(work, i);
            join_with_next(work, i - 1);
            break;
        }
    *buffer = (talus_buffer){0};
}

void tl_workspace_release(tl_workspace *work) {
    if (work->extent_count)
        (void)talus_context_wait(work->context);
    for (int i = 0; i < work->extent_count; i++)
        if (work->extents[i].offset == 0)
            tl_context_device(work->context)
                ->backend->release(tl_context_device(work->context), work->extents[i].block);
    free(work->extents);
    *work = (tl_workspace){.context = work->context};
}
