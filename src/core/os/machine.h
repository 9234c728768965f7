/* What the machine offers this process, and large blocks of its memory. */
#pragma once

#include "core/text.h"

/* The threads worth running: the least that affinity, cgroup quotas and OMP_NUM_THREADS allow. */
int tl_usable_processors(void);

/* The processors that affinity allows, as the system lists them: "0-3,8". */
tl_label tl_allowed_processors(void);

/* Both are within cgroup limits. What is available includes caches that the system can drop, and free swap. */
size_t tl_total_memory(void);
size_t tl_available_memory(void);

/* One core's data cache at `level`, or 0 if the system does not say. */
size_t tl_cache_bytes(int level);

tl_label tl_processor_model(void);

/* Changes when the machine restarts. Empty if the system does not say. */
tl_label tl_boot_identity(void);

enum { TL_BLOCK_ALIGNMENT = 64 };

/* NULL if there is no room. Large blocks lie on huge pages where the system has them. */
void *tl_block_allocate(size_t bytes);
void tl_block_free(void *block);

/* The least of a process's limits and its ancestors', under cgroups of either version. INFINITY is no limit. */
typedef struct tl_cgroup_limits {
    double processors, memory, unused_memory;
} tl_cgroup_limits;

/* `membership` is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup. */
tl_cgroup_limits tl_cgroup_read(const char *membership, const char *root);

/* Asks the system to let this process use AMX, which makes signals need more stack. Gives whether it may. */
bool tl_allow_tile_registers(void);
