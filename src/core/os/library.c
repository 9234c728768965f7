#include "core/os/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char anchor = 0; /* an address inside whichever file holds talus */

talus_status tl_library_open(const char *path, void **library) {
    *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *library ? TALUS_OK : tl_fail(TALUS_NO_DEVICE, "%s", dlerror());
}

bool tl_library_bind(void *library, const char *name, void *slot) {
    void *function = dlsym(library, name);
    memcpy(slot, &function, sizeof function);
    return function != NULL;
}

static talus_status open_in_folder_of(const char *path, const char *name, void **library) {
    const char *slash = strrchr(path, '/');
    char sibling[PATH_MAX];
    (void)snprintf(sibling, sizeof sibling, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
    return tl_library_open(sibling, library);
}

talus_status tl_library_open_beside(const char *path, const char *name, void **library) {
    char resolved[PATH_MAX];
    talus_status status = open_in_folder_of(path, name, library);
    return status != TALUS_OK && realpath(path, resolved) ? open_in_folder_of(resolved, name, library) : status;
}

bool tl_library_is_candidate(const char *path) {
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    ElfW(Ehdr) header;
    bool is_elf = fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    (void)fclose(file);
    Dl_info self;
    if (!is_elf || !dladdr(&anchor, &self))
        return true; /* a damaged file should be reported, not passed over */
    const ElfW(Ehdr) *own = self.dli_fbase;
    return header.e_ident[EI_CLASS] == own->e_ident[EI_CLASS] && header.e_machine == own->e_machine;
}

const char *tl_library_loaded(const char *soname) {
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : NULL;
}

void tl_paths_add(tl_arena *arena, tl_paths *paths, const char *path) {
    if (!path)
        return;
    for (int i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i], path) == 0)
            return;
    const char *copy = tl_arena_copy(arena, path, strlen(path) + 1);
    const char **items = copy ? tl_arena_grow(arena, paths->items, (size_t)paths->count, sizeof *items) : NULL;
    if (items) {
        items[paths->count++] = copy;
        paths->items = items;
    }
}

void tl_paths_split(tl_arena *arena, tl_paths *paths, const char *list) {
    while (list && *list) {
        int length = (int)strcspn(list, ":");
        if (length > 0)
            tl_paths_add(arena, paths, tl_arena_format(arena, "%.*s", length, list));
        list += length + (list[length] == ':');
    }
}

void tl_paths_match(tl_arena *arena, tl_paths *paths, const char *folder, const char *pattern) {
    if (!folder)
        return;
    tl_text whole = {0};
    for (const char *c = folder; *c; c++)
        tl_text_printf(&whole, "%s%c", strchr("*?[]{},\\", *c) ? "\\" : "", *c);
    tl_text_printf(&whole, "/%s", pattern);
    glob_t found = {0};
    if (!whole.failed && glob(whole.data, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            tl_paths_add(arena, paths, found.gl_pathv[i]);
    globfree(&found);
    tl_text_release(&whole);
}

/* glibc's cache: a header of 48 bytes with the count at 20, then entries whose strings are offsets from the header. */
static void add_cache_entries(tl_arena *arena, tl_paths *paths, const char *header, size_t size, const char *soname) {
    struct {
        uint32_t flags, name, path, unused[3];
    } entry;
    uint32_t count = 0;
    if (size >= 48)
        memcpy(&count, header + 20, sizeof count);
    for (size_t i = 0; i < count && 48 + (i + 1) * sizeof entry <= size; i++) {
        memcpy(&entry, header + 48 + i * sizeof entry, sizeof entry);
        if (entry.name < size && entry.path < size && strcmp(header + entry.name, soname) == 0)
            tl_paths_add(arena, paths, header + entry.path);
    }
}

static void add_cached_paths(tl_arena *arena, tl_paths *paths, const char *soname) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    FILE *file = fopen("/etc/ld.so.cache", "re");
    if (!file)
        return;
    struct stat facts;
    char *bytes = fstat(fileno(file), &facts) == 0 ? malloc((size_t)facts.st_size + 1) : NULL;
    if (bytes) {
        size_t size = fread(bytes, 1, (size_t)facts.st_size, file);
        bytes[size] = '\0';
        const char *header = memmem(bytes, size, magic, strlen(magic)); /* an older format may come first */
        if (header)
            add_cache_entries(arena, paths, header, size - (size_t)(header - bytes), soname);
    }
    free(bytes);
    (void)fclose(file);
}

void tl_library_system_paths(tl_arena *arena, tl_paths *paths, const char *soname) {
    tl_paths folders = {0};
    tl_paths_split(arena, &folders, getenv("LD_LIBRARY_PATH"));
    for (int i = 0; i < folders.count; i++)
        tl_paths_add(arena, paths, tl_arena_format(arena, "%s/%s", folders.items[i], soname));
    add_cached_paths(arena, paths, soname);
    /* The loader's own defaults, then where containers, WSL and NixOS put drivers. */
    folders = (tl_paths){0};
    tl_paths_split(arena, &folders,
                   "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/lib:"
                   "/usr/local/nvidia/lib64:/usr/lib/wsl/lib:/run/opengl-driver/lib");
    for (int i = 0; i < folders.count; i++)
        tl_paths_add(arena, paths, tl_arena_format(arena, "%s/%s", folders.items[i], soname));
}

const char *tl_library_own_folder(tl_arena *arena) {
    Dl_info self;
    char path[PATH_MAX];
    if (!dladdr(&anchor, &self) || !self.dli_fname)
        return NULL;
    /* A program is named as it was started: perhaps by a link, as pipx makes, or by a search of PATH. */
    const char *slash =
        realpath(strchr(self.dli_fname, '/') ? self.dli_fname : "/proc/self/exe", path) ? strrchr(path, '/') : NULL;
    return slash ? tl_arena_format(arena, "%.*s", (int)(slash - path), path) : NULL;
}

tl_label tl_path_identity(const char *path) {
    tl_label label = {"absent"};
    struct stat facts;
    if (stat(path, &facts) != 0)
        return label;
    if (S_ISCHR(facts.st_mode)) /* a device's times change as it is used */
        (void)snprintf(label.text, sizeof label.text, "device %llu %s", (unsigned long long)facts.st_rdev,
                       access(path, R_OK | W_OK) == 0 ? "open" : "closed");
    else
        (void)snprintf(label.text, sizeof label.text, "%llu %lld %lld.%ld", (unsigned long long)facts.st_ino,
                       (long long)facts.st_size, (long long)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
    return label;
}

char **tl_environment_copy(tl_arena *arena) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = tl_arena_alloc(arena, count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = tl_arena_copy(arena, environ[i], strlen(environ[i]) + 1)))
            return NULL;
    return copy;
}

void tl_environment_describe(const char *const *prefixes, tl_text *text) {
    for (; *prefixes; prefixes++)
        for (char **variable = environ; variable && *variable; variable++)
            if (strncmp(*variable, *prefixes, strlen(*prefixes)) == 0)
                tl_text_printf(text, "%s\n", *variable);
}
