#include "core/os/machine.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* The rest of the first line of folder/name that begins with `key`; empty if there is none. */
static tl_label read_field(const char *folder, const char *name, const char *key) {
    tl_label value = {""};
    char path[PATH_MAX + 64], line[sizeof value.text];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return value;
    while (!value.text[0] && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) {
            const char *rest = line + strlen(key);
            rest += strspn(rest, " \t:");
            (void)snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(rest, "\n"), rest);
        }
    (void)fclose(file);
    return value;
}

/* `otherwise` stands for a missing field, for "max" and for -1. */
static double read_number(const char *folder, const char *name, const char *key, double otherwise) {
    tl_label field = read_field(folder, name, key);
    char *end;
    double number = strtod(field.text, &end);
    return end == field.text || number < 0 ? otherwise : number;
}

static void limit_processors(tl_cgroup_limits *limits, const char *folder) {
    tl_label line = read_field(folder, "cpu.max", "");
    char *end;
    double quota = strtod(line.text, &end), period = strtod(end, NULL);
    if (!line.text[0]) {
        quota = read_number(folder, "cpu.cfs_quota_us", "", 0);
        period = read_number(folder, "cpu.cfs_period_us", "", 0);
    }
    if (quota > 0 && period > 0)
        limits->processors = fmin(limits->processors, quota / period);
}

static void limit_memory(tl_cgroup_limits *limits, const char *folder, bool version_2) {
    double limit = read_number(folder, version_2 ? "memory.max" : "memory.limit_in_bytes", "", INFINITY);
    if (isinf(limit))
        return;
    double used = read_number(folder, version_2 ? "memory.current" : "memory.usage_in_bytes", "", 0);
    double cached = read_number(folder, "memory.stat", version_2 ? "inactive_file " : "total_inactive_file ", 0) +
                    read_number(folder, "memory.stat", version_2 ? "active_file " : "total_active_file ", 0);
    limits->memory = fmin(limits->memory, limit);
    limits->unused_memory = fmin(limits->unused_memory, fmax(0, limit - fmax(0, used - cached)));
}

/* Walks from the group up to its hierarchy's top. In a container the lower folders may be absent, and the top is then
 * the container's own group. */
static void limit_by_group(tl_cgroup_limits *limits, const char *root, const char *controllers, const char *group) {
    bool version_2 = !controllers[0];
    char folder[PATH_MAX];
    size_t top = strlen(root) + (version_2 ? 0 : 1 + strlen(controllers));
    if (snprintf(folder, sizeof folder, "%s%s%s%s", root, version_2 ? "" : "/", controllers,
                 strcmp(group, "/") == 0 ? "" : group) >= (int)sizeof folder)
        return;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        if (version_2 || strstr(controllers, "cpu"))
            limit_processors(limits, folder);
        if (version_2 || strstr(controllers, "memory"))
            limit_memory(limits, folder, version_2);
    }
}

tl_cgroup_limits tl_cgroup_read(const char *membership, const char *root) {
    tl_cgroup_limits limits = {INFINITY, INFINITY, INFINITY};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;
    char line[PATH_MAX]; /* "number:controllers:group" */
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(controllers + 1, ':') : NULL;
        if (group) {
            *group = '\0';
            limit_by_group(&limits, root, controllers + 1, group + 1);
        }
    }
    (void)fclose(file);
    return limits;
}

static tl_cgroup_limits own_limits(void) {
    return tl_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
}

int tl_usable_processors(void) {
    /* OpenMP's count is the affinity mask's, from before OMP_PROC_BIND pinned this thread to one core. A quota is
     * rounded down, since a throttled thread stalls its whole team at the next barrier. */
    double count = fmin(omp_get_num_procs(), floor(own_limits().processors));
    const char *asked = getenv("OMP_NUM_THREADS");
    if (asked && strtod(asked, NULL) >= 1)
        count = fmin(count, strtod(asked, NULL));
    return (int)fmax(count, 1);
}

static double physical_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

size_t tl_total_memory(void) {
    return (size_t)fmin(physical_memory(), own_limits().memory);
}

size_t tl_available_memory(void) {
    double kibibytes = read_number("/proc", "meminfo", "MemAvailable", physical_memory() / 1024) +
                       read_number("/proc", "meminfo", "SwapFree", 0);
    return (size_t)fmin(1024 * kibibytes, own_limits().unused_memory);
}

size_t tl_cache_bytes(int level) {
    for (int index = 0; index < 8; index++) {
        char folder[64];
        (void)snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu0/cache/index%d", index);
        if (read_number(folder, "level", "", 0) == level && read_field(folder, "type", "").text[0] != 'I')
            return (size_t)read_number(folder, "size", "", 0) * 1024; /* "48K" */
    }
#ifdef _SC_LEVEL1_DCACHE_SIZE
    long bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
    if (level <= 2 && bytes > 0)
        return (size_t)bytes;
#endif
    return 0;
}

tl_label tl_processor_model(void) {
    tl_label model = read_field("/proc", "cpuinfo", "model name");
    return model.text[0] ? model : (tl_label){"CPU"};
}

tl_label tl_allowed_processors(void) {
    return read_field("/proc/self", "status", "Cpus_allowed_list");
}

tl_label tl_boot_identity(void) {
    return read_field("/proc/sys/kernel/random", "boot_id", "");
}

void *tl_block_allocate(size_t bytes) {
    bool large = bytes >= HUGE_PAGE;
    void *block;
    if (posix_memalign(&block, large ? HUGE_PAGE : TL_BLOCK_ALIGNMENT, bytes ? bytes : 1) != 0)
        return NULL;
    if (large)
        (void)madvise(block, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

void tl_block_free(void *block) {
    free(block);
}

bool tl_allow_tile_registers(void) {
#if defined(__x86_64__) && defined(__linux__)
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}
