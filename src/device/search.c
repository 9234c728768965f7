#include "device/search.h"

#include "device/shared.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const char *sonames[4]; /* newest first */
    bool is_driver;         /* a process can hold only one, so later copies are not alternatives */
    const char *remedy;
} libraries[] = {
    [TL_LIBRARY_CUDA] =
        {"cuda",
         {"libcuda.so.1"},
         true,
         "if this machine has an NVIDIA GPU, install NVIDIA's driver (start a container with --gpus all)"},
    [TL_LIBRARY_NVRTC] = {"nvrtc",
                          {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"},
                          false,
                          "install the CUDA toolkit, 11.2 or later, or `pip install nvidia-cuda-nvrtc-cu12`"},
    [TL_LIBRARY_CUDNN] = {"cudnn",
                          {"libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7"},
                          false,
                          "talus does not need it"},
    [TL_LIBRARY_CUBLASLT] = {"cublaslt",
                             {"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"},
                             false,
                             "talus does not need it"},
    [TL_LIBRARY_NCCL] = {"nccl", {"libnccl.so.2"}, false, "talus does not need it"},
    [TL_LIBRARY_OPENCL] = {"opencl",
                           {"libOpenCL.so.1"},
                           true,
                           "for an AMD or Intel GPU, install the OpenCL loader (ocl-icd-libopencl1) and its maker's "
                           "OpenCL driver"},
    [TL_LIBRARY_NVIDIA_OPENCL] = {"nvidia-opencl", {"libnvidia-opencl.so.1"}, true, "it comes with NVIDIA's driver"},
};

const char *tl_library_name(tl_library library) {
    return libraries[library].name;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* The installations whose bin/ is on PATH. */
static void add_path_prefixes(tl_arena *arena, tl_paths *prefixes) {
    tl_paths folders = {0};
    tl_paths_split(arena, &folders, variable("PATH"));
    for (int i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i], *last = strrchr(folder, '/');
        if (folder[0] == '/' && last > folder && strcmp(last, "/bin") == 0)
            tl_paths_add(arena, prefixes, tl_arena_format(arena, "%.*s", (int)(last - folder), folder));
    }
}

static void add_pip_folders(tl_arena *arena, tl_paths *folders) {
    tl_paths sites = {0}, prefixes = {0};
    const char *own = tl_library_own_folder(arena); /* a package's, or the bin/ of an environment */
    tl_paths_match(arena, &sites, own, "../../{site,dist}-packages");
    tl_paths_match(arena, &prefixes, own, "..");
    tl_paths_split(arena, &sites, variable("PYTHONPATH"));
    tl_paths_add(arena, &prefixes, variable("VIRTUAL_ENV"));
    tl_paths_add(arena, &prefixes, variable("CONDA_PREFIX"));
    tl_paths_add(arena, &prefixes, variable("PYTHONUSERBASE"));
    tl_paths_match(arena, &prefixes, variable("HOME"), ".local");
    add_path_prefixes(arena, &prefixes);
    tl_paths_match(arena, &prefixes, variable("HOME"), ".pyenv/versions/*");
    tl_paths_split(arena, &prefixes, "/usr/local:/usr");
    for (int i = 0; i < prefixes.count; i++)
        tl_paths_match(arena, &sites, prefixes.items[i], "{lib,lib64}/python3*/{site,dist}-packages");
    for (int i = 0; i < sites.count; i++)
        tl_paths_match(arena, folders, sites.items[i], "nvidia/*/lib");
}

static void add_toolkit_folders(tl_arena *arena, tl_paths *folders) {
    tl_paths roots = {0}, prefixes = {0};
    tl_paths_add(arena, &roots, variable("CUDA_HOME"));
    tl_paths_add(arena, &roots, variable("CUDA_PATH"));
    add_path_prefixes(arena, &prefixes);
    for (int i = 0; i < prefixes.count; i++) {
        const char *compiler = tl_arena_format(arena, "%s/bin/nvcc", prefixes.items[i]);
        if (compiler && tl_library_is_candidate(compiler))
            tl_paths_add(arena, &roots, prefixes.items[i]);
    }
    tl_paths_match(arena, &roots, "", "{usr/local,opt}/cuda*");
    for (int i = 0; i < roots.count; i++)
        tl_paths_match(arena, folders, roots.items[i], "{lib64,lib,targets/*/lib}");
}

/* `place` is one part of TALUS_LIBRARY_PATH. */
static void add_place(tl_arena *arena, tl_paths *paths, const char *place, const char *const *sonames) {
    tl_paths folders = {0};
    if (strcmp(place, "system") == 0)
        for (const char *const *soname = sonames; *soname; soname++)
            tl_library_system_paths(arena, paths, *soname);
    else if (strcmp(place, "pip") == 0)
        add_pip_folders(arena, &folders);
    else if (strcmp(place, "conda") == 0)
        tl_paths_match(arena, &folders, variable("CONDA_PREFIX"), "{lib,targets/*/lib}");
    else if (strcmp(place, "toolkit") == 0)
        add_toolkit_folders(arena, &folders);
    else
        tl_paths_add(arena, &folders, place);
    for (const char *const *soname = sonames; *soname; soname++)
        for (int i = 0; i < folders.count; i++)
            tl_paths_add(arena, paths, tl_arena_format(arena, "%s/%s", folders.items[i], *soname));
}

static bool is_hidden(const char *name) {
    const char *list = variable("TALUS_HIDE_LIBRARIES");
    while (list && *list) {
        size_t length = strcspn(list, ",: ");
        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

/* Keeps the paths that exist, one for each file. */
static void keep_distinct(tl_arena *arena, const tl_paths *paths, tl_paths *found) {
    tl_paths identities = {0};
    for (int i = 0; i < paths->count; i++)
        if (strlen(paths->items[i]) < TL_PATH_SIZE && tl_library_is_candidate(paths->items[i])) {
            tl_paths_add(arena, &identities, tl_path_identity(paths->items[i]).text);
            if (identities.count > found->count)
                tl_paths_add(arena, found, paths->items[i]);
        }
}

talus_status tl_library_search(tl_arena *arena, tl_library library, tl_paths *found) {
    const char *const *sonames = libraries[library].sonames;
    const char *chosen = variable("TALUS_LIBRARY_PATH");
    bool is_driver = libraries[library].is_driver;
    *found = (tl_paths){0};
    if (is_hidden(libraries[library].name))
        return tl_fail(TALUS_NO_DEVICE, "%s is hidden by TALUS_HIDE_LIBRARIES; unset it to use the library",
                       libraries[library].name);
    tl_paths places = {0}, paths = {0};
    if (is_driver && !chosen)
        tl_paths_add(arena, &paths, tl_library_loaded(sonames[0]));
    tl_paths_split(arena, &places, chosen ? chosen : is_driver ? "system:conda:toolkit" : "system:pip:conda:toolkit");
    for (int i = 0; i < places.count; i++)
        add_place(arena, &paths, places.items[i], sonames);
    keep_distinct(arena, &paths, found);
    if (found->count == 0)
        return tl_fail(TALUS_NO_DEVICE, "%.*s was not found%s; %s", (int)strcspn(sonames[0], "."), sonames[0],
                       chosen ? " in TALUS_LIBRARY_PATH" : "", libraries[library].remedy);
    if (is_driver)
        found->count = 1;
    return TALUS_OK;
}
