/* Fetching files that are checked before they get their names. An unfinished one stays as NAME.part, and the next try
 * goes on from its end. All strings belong to the job's arena, or outlive it. */
#pragma once

#include "core/arena.h"
#include "data/fetch/http.h"

/* Set the first group, and zero the rest. The holder calls tl_fetch_release. */
typedef struct tl_fetch {
    const char *folder; /* that the files go to */
    int tries;          /* in a row that bring nothing, before giving up */
    const tl_notices *notices;
    talus_status (*report)(void *user, int64_t done, int64_t total); /* in bytes; a failure ends the job */
    void *user;

    const char *token;
    const char *remedy; /* for a server's refusal */
    int64_t done, total;
    tl_text paths; /* a line for each file that is ready */
    tl_http *http;
    tl_arena arena;
} tl_fetch;

void tl_fetch_release(tl_fetch *job);

typedef struct tl_download {
    const char *name;         /* within the folder */
    int64_t size;             /* at most; 0 if not known */
    const char *checksums[2]; /* of one kind (checksum.h); the second, unless NULL, will do as well */
    const char *url;
} tl_download;

/* download.c */

/* The path of a file in the job's folder, or NULL if memory runs out. */
const char *tl_fetch_path(tl_fetch *job, const char *name);
/* The length of an address without the slashes that it may end in. */
int tl_site_length(const char *site);
/* Makes one request, as often as it takes. `restart` is called with its context before each try. */
talus_status tl_fetch_request(tl_fetch *job, tl_http_request request, void (*restart)(void *context));
/* Fetches those that are not in the folder already, and adds all to `paths`. */
talus_status tl_fetch_files(tl_fetch *job, const tl_download *files, int count);

/* catalogue.c */

enum { TL_MOST_PUBLISHED_FILES = 8 };

typedef struct tl_published {
    const char *names[2]; /* the first is its folder's; the second may be NULL */
    const char *site;
    tl_download files[4];                          /* without their `url` */
    const char *unpacked[TL_MOST_PUBLISHED_FILES]; /* if its one file is a tar archive: the files to take from it */
} tl_published;

/* Fails with the nearest name. */
talus_status tl_published_find(const char *name, const tl_published **dataset);
talus_status tl_fetch_dataset(tl_fetch *job, const tl_published *dataset);

/* hub.c. `file` and `revision` may be NULL. */

talus_status tl_hub_check_name(const char *model);
talus_status tl_fetch_model(tl_fetch *job, const char *model, const char *revision, const char *file);
