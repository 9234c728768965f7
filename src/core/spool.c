#include "core/spool.h"

#include "core/os/disk.h"

enum { WRITTEN_AT_ONCE = 1 << 20 };

static talus_status flush(tl_spool *spool) {
    if (!spool->on_disk)
        TL_TRY(tl_file_open_temporary(spool->name, &spool->file));
    spool->on_disk = true;
    TL_TRY(tl_temporary_append(&spool->file, spool->memory.data, spool->memory.length));
    spool->memory.length = 0;
    if (spool->memory.capacity > (size_t)4 * WRITTEN_AT_ONCE)
        tl_text_release(&spool->memory);
    return TALUS_OK;
}

talus_status tl_spool_append(tl_spool *spool, const void *bytes, size_t size) {
    if (spool->memory.length + size > (spool->on_disk ? WRITTEN_AT_ONCE : spool->limit))
        TL_TRY(flush(spool));
    tl_text_append(&spool->memory, bytes, size);
    if (spool->memory.failed)
        return tl_fail(TALUS_OUT_OF_MEMORY, "%s: out of memory; set TALUS_DATA_MEMORY lower, so that it is streamed",
                       spool->name);
    return TALUS_OK;
}

talus_status tl_spool_finish(tl_spool *spool, void **bytes) {
    *bytes = NULL;
    if (spool->on_disk) {
        TL_TRY(flush(spool));
        tl_text_release(&spool->memory);
    }
    *bytes = spool->memory.data;
    spool->memory = (tl_text){0};
    return TALUS_OK;
}

talus_status tl_spool_refer(tl_spool *spool, const char *path, int64_t offset) {
    TL_TRY(tl_file_open(path, &spool->file));
    spool->file.path = spool->name;
    spool->on_disk = true;
    spool->offset = offset;
    return TALUS_OK;
}

talus_status tl_spool_read(const tl_spool *spool, int64_t offset, void *buffer, size_t size) {
    return tl_file_read_at(&spool->file, spool->offset + offset, buffer, size);
}

void tl_spool_release(tl_spool *spool) {
    if (spool->on_disk)
        tl_file_close(&spool->file);
    tl_text_release(&spool->memory);
    spool->on_disk = false;
}
