#include "data/fetch/folder.h"

#include "core/os/file.h"

const char *tl_data_folder(tl_arena *arena) {
    const char *stated = tl_environment("TALUS_DATA"), *share = tl_environment("XDG_DATA_HOME"),
               *home = tl_environment("HOME");
    if (stated)
        return stated;
    if (share && share[0] == '/')
        return tl_arena_format(arena, "%s/talus", share);
    return home ? tl_arena_format(arena, "%s/.local/share/talus", home) : NULL;
}
