/* The bytes of an array that may be too large for memory. They gather in memory up to a limit, and beyond it in a
 * temporary file; or they are part of a file that exists already. */
#pragma once

#include "core/os/file.h"

/* Set `name`, which is borrowed, and `limit`; zero the rest. The holder calls tl_spool_release. */
typedef struct tl_spool {
    const char *name;
    size_t limit;

    bool on_disk;
    tl_file file;
    int64_t offset; /* of the first byte in the file */
    tl_text memory; /* all the bytes; or, on disk, those not yet written */
} tl_spool;

talus_status tl_spool_append(tl_spool *spool, const void *bytes, size_t size);
/* Ends the appending. Hands over the bytes, for free(), if they are in memory; otherwise gives NULL. */
talus_status tl_spool_finish(tl_spool *spool, void **bytes);
/* Makes the spool stand for what the file `path` holds from `offset` on. */
talus_status tl_spool_refer(tl_spool *spool, const char *path, int64_t offset);

/* From a spool on disk. Safe from many threads. */
talus_status tl_spool_read(const tl_spool *spool, int64_t offset, void *buffer, size_t size);
void tl_spool_release(tl_spool *spool);
