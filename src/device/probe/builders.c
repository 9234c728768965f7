#include "device/probe/builders.h"

#include "core/os/thread.h"
#include "device/cuda/open.h"
#include "device/opencl/open.h"
#include "device/probe/ask.h"

#include <stdlib.h>

/* Loading a driver and its compiler can take longer than building a kernel, so a helper that has finished waits a
 * moment for more. One for OpenCL also holds a context on the device, which is why there are only a few of those. */
enum { MOST_BUILDERS = 64, MOST_FOR_OPENCL = 4 };

typedef struct builders {
    tl_backend backend; /* first, so that the device's table leads back here */
    tl_description description;
    tl_arena arena;
    char **environment; /* from before the driver was loaded: a later one might show a helper other devices */
    tl_mutex lock;
    tl_condition freed;
    int idle_count;
    tl_process idle[MOST_BUILDERS]; /* a stack, so that the last one used is used again */
} builders;

static tl_process take_builder(builders *pool) {
    tl_mutex_lock(&pool->lock);
    while (pool->idle_count == 0)
        tl_condition_wait(&pool->freed, &pool->lock);
    tl_process helper = pool->idle[--pool->idle_count];
    tl_mutex_unlock(&pool->lock);
    return helper;
}

static void return_builder(builders *pool, const tl_process *helper) {
    tl_mutex_lock(&pool->lock);
    pool->idle[pool->idle_count++] = *helper;
    tl_condition_wake_all(&pool->freed);
    tl_mutex_unlock(&pool->lock);
}

static talus_status compile(tl_device *device, const char *source, tl_text *binary) {
    builders *pool = (builders *)device->backend;
    if (((tl_gpu *)device)->inherited)
        return tl_device_inherited(device->name);
    tl_request request = {.job = TL_JOB_BUILD, .subject = pool->description};
    tl_process helper = take_builder(pool);
    talus_status status = tl_helper_ask(&helper, pool->environment, &request, source, binary);
    return_builder(pool, &helper);
    if (status == TALUS_OK)
        return status;
    return tl_fail_at(status == TALUS_NO_DEVICE ? TALUS_DEVICE_FAILED : status, "%s", device->name);
}

talus_status tl_open_with_builders(const tl_description *description, tl_gpu **gpu) {
    builders *pool = malloc(sizeof *pool);
    if (!pool)
        return tl_out_of_memory();
    bool is_cuda = description->device.kind == TL_CUDA;
    *pool = (builders){.description = *description,
                       .lock = TL_MUTEX_INIT,
                       .freed = TL_CONDITION_INIT,
                       .idle_count = is_cuda ? MOST_BUILDERS : MOST_FOR_OPENCL};
    pool->environment = tl_environment_copy(&pool->arena);
    talus_status status =
        pool->environment ? (is_cuda ? tl_cuda_open : tl_opencl_open)(description, gpu) : tl_out_of_memory();
    if (status != TALUS_OK) {
        tl_arena_release(&pool->arena);
        free(pool);
        return status;
    }
    pool->backend = *(*gpu)->device.backend;
    pool->backend.compile = compile;
    (*gpu)->device.backend = &pool->backend;
    return TALUS_OK;
}
