#include "core/on_demand.h"

#include "core/os/file.h"
#include "core/os/library.h"

static talus_status try_copy(const tl_on_demand *wanted, const char *path, void *table) {
    void *library;
    TL_TRY(tl_library_open(path, &library));
    return wanted->bind(library, table) ? TALUS_OK
                                        : tl_fail(TALUS_BAD_INPUT, "%s is too old, or is another library", path);
}

talus_status tl_on_demand_open(const tl_on_demand *wanted, const char *name, void *table) {
    const char *stated = tl_environment(wanted->variable);
    if (stated)
        return try_copy(wanted, stated, table) == TALUS_OK
                   ? TALUS_OK
                   : tl_fail(TALUS_BAD_INPUT, "%s, which %s names, cannot be used: %s; correct or unset the variable",
                             name, wanted->variable, talus_error());
    tl_arena arena = {0};
    tl_paths paths = {0};
    for (const char *const *soname = wanted->sonames; *soname; soname++)
        tl_paths_add(&arena, &paths, *soname);
    tl_paths_match(&arena, &paths, tl_environment("CONDA_PREFIX"), wanted->pattern);
    tl_paths_match(&arena, &paths, tl_environment("VIRTUAL_ENV"), wanted->pattern);
    bool found = false;
    for (int i = 0; i < paths.count && !found; i++)
        found = try_copy(wanted, paths.items[i], table) == TALUS_OK;
    tl_arena_release(&arena);
    return found ? TALUS_OK
                 : tl_fail(TALUS_BAD_INPUT, "this needs %s, and no usable one was found; %s, or set %s to its path",
                           name, wanted->remedy, wanted->variable);
}
