/* talus_fetch. */
#include "data/fetch/fetch.h"
#include "core/calls.h"
#include "data/fetch/folder.h"

#include <string.h>

enum { USUAL_TRIES = 5, MOST_TRIES = 1000 };

static talus_status report(void *reporter, int64_t done, int64_t total) {
    return tl_report_count(reporter, done, total);
}

static talus_status choose_folder(tl_fetch *job, const char *stated, const char *group, const char *name) {
    const char *home = stated ? stated : tl_data_folder(&job->arena);
    if (!home || !*home)
        return tl_fail(TALUS_BAD_INPUT, "there is no folder for fetched files; name one with --out, or set TALUS_DATA");
    job->folder = stated ? stated : tl_arena_format(&job->arena, "%s/%s%s", home, group, name);
    return job->folder ? TALUS_OK : tl_out_of_memory();
}

static talus_status fetch(tl_fetch *job, const char *name, const talus_fetch_options *options) {
    if (strchr(name, '/')) {
        TL_TRY(tl_hub_check_name(name));
        TL_TRY(choose_folder(job, options->folder, "models/", name));
        return tl_fetch_model(job, name, options->revision, options->file);
    }
    const tl_published *dataset;
    TL_TRY(tl_published_find(name, &dataset));
    if (options->file || options->revision)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: only a Hugging Face model has a choice of files and revisions; leave that out", name);
    TL_TRY(choose_folder(job, options->folder, "", dataset->names[0]));
    return tl_fetch_dataset(job, dataset);
}

talus_status talus_fetch(const char *name, const talus_fetch_options *options, char **paths) {
    if (paths)
        *paths = NULL;
    TL_REQUIRE(name);
    talus_fetch_options chosen;
    TL_TRY(tl_options_read("talus_fetch_options", options, &chosen, sizeof chosen));
    TL_TRY(tl_check_range("tries", chosen.tries, MOST_TRIES));
    tl_reporter reporter = tl_reporter_start(chosen.on_progress, chosen.user);
    tl_fetch job = {.tries = chosen.tries ? chosen.tries : USUAL_TRIES,
                    .notices = &(tl_notices){chosen.on_notice, chosen.user},
                    .report = report,
                    .user = &reporter};
    talus_status status = fetch(&job, name, &chosen);
    if (status == TALUS_OK && paths)
        status = tl_give_text(job.paths.failed ? NULL : tl_text_string(&job.paths), paths);
    tl_fetch_release(&job);
    return status;
}
