#include "data/fetch/fetch.h"

#include "core/numbers.h"
#include "core/os/clock.h"
#include "core/os/partial.h"
#include "data/fetch/checksum.h"

#include <math.h>
#include <string.h>

static const double first_pause = 0.25, longest_pause = 8, nap = 0.05; /* seconds */

void tl_fetch_release(tl_fetch *job) {
    tl_http_close(job->http);
    tl_text_release(&job->paths);
    tl_arena_release(&job->arena);
}

const char *tl_fetch_path(tl_fetch *job, const char *name) {
    return tl_arena_format(&job->arena, "%s/%s", job->folder, name);
}

int tl_site_length(const char *site) {
    size_t length = strlen(site);
    while (length > 0 && site[length - 1] == '/')
        length--;
    return (int)length;
}

static talus_status report(void *waiter) {
    const tl_fetch *job = waiter;
    return job->report(job->user, tl_min(job->done, job->total), job->total);
}

static talus_status perform(tl_fetch *job, tl_http_request request) {
    request.token = job->token;
    request.poll = report;
    request.waiter = job;
    return tl_http_perform(job->http, &request);
}

/* Puts the address, less any password in it, before the cause. */
static talus_status blame(talus_status status, const char *url, const char *remedy) {
    const char *slashes = strstr(url, "//"), *host = slashes ? slashes + 2 : url;
    const char *at = memrchr(host, '@', strcspn(host, "/"));
    return tl_fail(status, "%.*s%s: %s; %s", (int)(host - url), url, at ? at + 1 : host, talus_error(), remedy);
}

/* Follows the failure number `failures` in a row. Gives TALUS_OK, after a pause, if it is worth trying again. */
static talus_status wait_to_retry(tl_fetch *job, talus_status status, const char *url, int failures) {
    if (status == TALUS_BAD_INPUT)
        return blame(status, url, job->remedy);
    if (status != TALUS_FETCH_FAILED)
        return status;
    if (failures >= job->tries)
        return blame(status, url, "check the network and any proxy, then run this again to go on where it stopped");
    blame(status, url, "trying again");
    tl_notify(job->notices, "%s", talus_error());
    for (double end = tl_seconds() + fmin(ldexp(first_pause, failures - 1), longest_pause); tl_seconds() < end;
         tl_sleep(nap))
        TL_TRY(report(job));
    return TALUS_OK;
}

talus_status tl_fetch_request(tl_fetch *job, tl_http_request request, void (*restart)(void *context)) {
    TL_TRY(job->http ? TALUS_OK : tl_http_open(&job->http));
    for (int failures = 1;; failures++) {
        restart(request.context);
        talus_status status = perform(job, request);
        if (status == TALUS_OK)
            return status;
        TL_TRY(wait_to_retry(job, status, request.url, failures));
    }
}

static talus_status check(const tl_download *file, const char *path, bool *matches) {
    tl_label found;
    TL_TRY(tl_file_checksum(path, strlen(file->checksums[0]) == TL_GIT_DIGITS, &found));
    *matches = strcmp(found.text, file->checksums[0]) == 0 ||
               (file->checksums[1] && strcmp(found.text, file->checksums[1]) == 0);
    return TALUS_OK;
}

typedef struct transfer {
    tl_fetch *job;
    const tl_download *file;
    tl_partial partial;
    int64_t done_before; /* the job's, without this file */
    bool has_begun, is_wrong;
} transfer;

static talus_status take_piece(void *context, long code, tl_bytes piece) {
    transfer *at = context;
    if (!at->has_begun && code != TL_HTTP_PARTIAL)
        TL_TRY(tl_partial_empty(&at->partial));
    at->has_begun = true;
    at->is_wrong = at->file->size > 0 && at->partial.size + (int64_t)piece.size > at->file->size;
    if (at->is_wrong)
        return tl_fail(TALUS_FETCH_FAILED, "the server sends more than the file's %s",
                       tl_bytes_label((double)at->file->size).text);
    TL_TRY(tl_partial_append(&at->partial, piece));
    at->job->done = at->done_before + at->partial.size;
    return TALUS_OK;
}

/* Bytes that are known to be wrong are not kept. */
static talus_status try_once(transfer *at) {
    at->has_begun = at->is_wrong = false;
    talus_status status = perform(
        at->job, (tl_http_request){at->file->url, .from = at->partial.size, .on_body = take_piece, .context = at});
    if (status == TALUS_OK) {
        bool matches;
        TL_TRY(check(at->file, at->partial.path, &matches));
        at->is_wrong = !matches;
        status = matches
                     ? TALUS_OK
                     : tl_fail(TALUS_FETCH_FAILED, "what came does not have the checksum %s", at->file->checksums[0]);
    }
    if (at->is_wrong)
        TL_TRY(tl_partial_empty(&at->partial));
    return status;
}

static talus_status complete(transfer *at, const char *path) {
    int64_t furthest = at->partial.size;
    for (int failures = 0;;) {
        talus_status status = try_once(at);
        if (status == TALUS_OK)
            return tl_partial_finish(&at->partial, path);
        failures = at->partial.size > furthest ? 0 : failures + 1;
        furthest = tl_max(furthest, at->partial.size);
        TL_TRY(wait_to_retry(at->job, status, at->file->url, failures));
    }
}

static talus_status download(tl_fetch *job, const tl_download *file, const char *path) {
    const char *partial_path = tl_arena_format(&job->arena, "%s.part", path);
    const char *folder = tl_arena_format(&job->arena, "%.*s", (int)(strrchr(path, '/') - path), path);
    if (!partial_path || !folder)
        return tl_out_of_memory();
    TL_TRY(job->http ? TALUS_OK : tl_http_open(&job->http));
    if (!tl_make_folders(folder))
        return tl_fail(TALUS_BAD_INPUT, "%s: the folder cannot be made; choose another with --out, or set TALUS_DATA",
                       folder);
    transfer at = {job, file, .done_before = job->done};
    TL_TRY(tl_partial_open(partial_path, &at.partial));
    talus_status status = complete(&at, path);
    tl_partial_close(&at.partial);
    return status;
}

static talus_status fetch_file(tl_fetch *job, const tl_download *file) {
    const char *path = tl_fetch_path(job, file->name);
    int64_t done = job->done + file->size;
    bool is_there = false;
    if (!path)
        return tl_out_of_memory();
    if (tl_file_exists(path)) {
        TL_TRY(check(file, path, &is_there));
        if (!is_there)
            tl_notify(job->notices, "%s: differs from the published file, which will replace it", path);
    }
    if (!is_there)
        TL_TRY(download(job, file, path));
    job->done = done;
    tl_text_printf(&job->paths, "%s\n", path);
    return report(job);
}

talus_status tl_fetch_files(tl_fetch *job, const tl_download *files, int count) {
    for (int i = 0; i < count; i++)
        job->total += files[i].size;
    for (int i = 0; i < count; i++)
        TL_TRY(fetch_file(job, &files[i]));
    return TALUS_OK;
}
