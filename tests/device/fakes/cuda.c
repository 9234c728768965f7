/* A fake libcuda.so.1. FAKE_CARDS lists capabilities ("90,50") and FAKE_DRIVER is its CUDA version (13000).
 * It is as strict as the real one about contexts, targets, shared memory, capture and forks, and it puts off each
 * upload for as long as the API allows. With OLD_DRIVER it lacks the calls that came after CUDA 11.0. */
#include "device/cuda/api.h"
#include "fake.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, NOT_INITIALISED = 3, INVALID_CONTEXT = 201, NO_BINARY = 209, NEWER_PTX = 222 };
enum { NOT_FOUND = 500, IN_CAPTURE = 900, MEMORY = 1 << 30, MOST_PENDING = 64, MOST_NODES = 8 };

struct CUctx_st {
    long capability;
};
struct CUmod_st {
    int shared_bytes; /* it is its own one function */
};
struct CUgraph_st {
    int count;
    struct node {
        const float *in;
        float *out;
        size_t items;
        bool early;
    } nodes[MOST_NODES];
};
struct CUstream_st {
    tl_cu_graph capture;
    int pending_count;
    struct {
        void *to;
        const void *from;
        size_t bytes;
    } pending[MOST_PENDING];
};
struct CUevent_st {
    tl_cu_stream stream;
};

static pid_t owner;
static struct CUctx_st contexts[8];
static _Thread_local tl_cu_context current;

ON_LOAD("cuda")

#define IN_CONTEXT                                                                                                     \
    MAY_FAIL;                                                                                                          \
    if (!current)                                                                                                      \
    return INVALID_CONTEXT

static void *pointer(tl_cu_address address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static tl_cu_result drain(tl_cu_stream stream) {
    for (int i = 0; i < stream->pending_count; i++)
        memcpy(stream->pending[i].to, stream->pending[i].from, stream->pending[i].bytes);
    stream->pending_count = 0;
    return stream->capture ? IN_CAPTURE : 0;
}

#define DECLARE(name, ...) EXPORT tl_cu_result name(__VA_ARGS__);
TL_CU_FUNCTIONS(DECLARE)
TL_CU_NEWER_FUNCTIONS(DECLARE)
DECLARE(cuGraphInstantiate_v2, tl_cu_executable *, tl_cu_graph, tl_cu_node *, char *, size_t)

/* Calls that only need a context, and perhaps free or make a thing. */
#define SIMPLE(name, work, ...)                                                                                        \
    tl_cu_result name(__VA_ARGS__) {                                                                                   \
        IN_CONTEXT;                                                                                                    \
        work;                                                                                                          \
        return 0;                                                                                                      \
    }
SIMPLE(cuCtxPopCurrent_v2, (*popped = current, current = NULL), tl_cu_context *popped)
SIMPLE(cuMemGetInfo_v2, (*available = MEMORY / 2, *total = MEMORY), size_t *available, size_t *total)
SIMPLE(cuMemAlloc_v2, *address = (uintptr_t)aligned_alloc(256, (bytes + 255) & ~255UL), tl_cu_address *address,
       size_t bytes)
SIMPLE(cuMemFree_v2, free(pointer(address)), tl_cu_address address)
SIMPLE(cuMemHostAlloc, *block = malloc(bytes), void **block, size_t bytes, UNUSED unsigned flags)
SIMPLE(cuMemFreeHost, free(block), void *block)
SIMPLE(cuStreamCreate, *stream = calloc(1, sizeof **stream), tl_cu_stream *stream, UNUSED unsigned flags)
SIMPLE(cuStreamDestroy_v2, free(stream), tl_cu_stream stream)
SIMPLE(cuEventCreate, *event = calloc(1, sizeof **event), tl_cu_event *event, UNUSED unsigned flags)
SIMPLE(cuEventDestroy_v2, free(event), tl_cu_event event)
SIMPLE(cuEventRecord, event->stream = stream, tl_cu_event event, tl_cu_stream stream)
SIMPLE(cuStreamWaitEvent, (void)drain(event->stream), UNUSED tl_cu_stream stream, tl_cu_event event,
       UNUSED unsigned flags)
SIMPLE(cuEventSynchronize, (void)(event->stream &&drain(event->stream)), tl_cu_event event)
SIMPLE(cuModuleUnload, free(module), tl_cu_module module)
SIMPLE(cuFuncSetAttribute,
       ((tl_cu_module)function)->shared_bytes = id == 8 ? value : ((tl_cu_module)function)->shared_bytes,
       tl_cu_function function, unsigned id, int value)
SIMPLE(cuStreamBeginCapture_v2, stream->capture = calloc(1, sizeof *stream->capture), tl_cu_stream stream,
       UNUSED unsigned mode)
SIMPLE(cuStreamEndCapture, (*graph = stream->capture, stream->capture = NULL), tl_cu_stream stream, tl_cu_graph *graph)
SIMPLE(cuGraphDestroy, free(graph), tl_cu_graph graph)
SIMPLE(cuGraphExecDestroy, free(executable), tl_cu_executable executable)
SIMPLE(cuGraphInstantiate_v2, *executable = memcpy(malloc(sizeof *graph), graph, sizeof *graph),
       tl_cu_executable *executable, tl_cu_graph graph, UNUSED tl_cu_node *node, UNUSED char *log, UNUSED size_t size)

tl_cu_result cuInit(UNUSED unsigned flags) {
    MAY_FAIL;
    owner = owner ? owner : getpid();
    return owner == getpid() ? 0 : NOT_INITIALISED;
}

tl_cu_result cuDriverGetVersion(int *version) {
    *version = (int)fake_number("FAKE_DRIVER", 0, 13000);
    return 0;
}

tl_cu_result cuGetErrorString(UNUSED tl_cu_result result, const char **words) {
    *words = "the driver's own words";
    return 0;
}

tl_cu_result cuDeviceGetCount(int *count) {
    MAY_FAIL;
    for (*count = 0; fake_number("FAKE_CARDS", *count, *count == 0 ? 90 : 0) > 0;)
        ++*count;
    return 0;
}

tl_cu_result cuDeviceGet(int *device, int index) {
    *device = index;
    contexts[index].capability = fake_number("FAKE_CARDS", index, 90);
    return 0;
}

tl_cu_result cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Fake sm_%ld", contexts[device].capability);
    return 0;
}

tl_cu_result cuDeviceGetAttribute(int *value, unsigned id, int device) {
    int capability = (int)contexts[device].capability;
    const int values[100] = {[1] = 1024,
                             [8] = 48 << 10,
                             [16] = 4,
                             [75] = capability / 10,
                             [76] = capability % 10,
                             [97] = capability >= 70 ? 96 << 10 : 0};
    *value = values[id];
    return 0;
}

tl_cu_result cuDeviceTotalMem_v2(size_t *bytes, UNUSED int device) {
    *bytes = MEMORY;
    return 0;
}

tl_cu_result cuDevicePrimaryCtxRetain(tl_cu_context *context, int device) {
    MAY_FAIL;
    *context = &contexts[device];
    return 0;
}

tl_cu_result cuCtxPushCurrent_v2(tl_cu_context context) {
    if (owner != getpid() || current) /* in a forked child, or the last push was never popped */
        abort();
    current = context;
    return 0;
}

tl_cu_result cuMemcpyHtoDAsync_v2(tl_cu_address to, const void *from, size_t bytes, tl_cu_stream stream) {
    IN_CONTEXT;
    if (stream->pending_count == MOST_PENDING)
        drain(stream);
    stream->pending[stream->pending_count].to = pointer(to);
    stream->pending[stream->pending_count].from = from;
    stream->pending[stream->pending_count++].bytes = bytes;
    return 0;
}

tl_cu_result cuMemcpyDtoHAsync_v2(void *to, tl_cu_address from, size_t bytes, tl_cu_stream stream) {
    MAY_FAIL;
    return cuMemcpyHtoDAsync_v2((uintptr_t)to, pointer(from), bytes, stream);
}

tl_cu_result cuMemcpyDtoDAsync_v2(tl_cu_address to, tl_cu_address from, size_t bytes, tl_cu_stream stream) {
    return cuMemcpyHtoDAsync_v2(to, pointer(from), bytes, stream);
}

tl_cu_result cuMemsetD8Async(tl_cu_address address, unsigned char value, size_t bytes, tl_cu_stream stream) {
    IN_CONTEXT;
    tl_cu_result result = drain(stream);
    memset(pointer(address), value, bytes);
    return result;
}

tl_cu_result cuStreamSynchronize(tl_cu_stream stream) {
    IN_CONTEXT;
    return drain(stream);
}

/* The fake NVRTC's binary is "TARGET VERSION". The real one's is taken on trust. */
static tl_cu_result check_target(const char *image) {
    char *end;
    bool cubin = strncmp(image, "sm_", 3) == 0;
    if (!cubin && strncmp(image, "compute_", 8) != 0)
        return 0;
    long arch = strtol(strchr(image, '_') + 1, &end, 10), card = current->capability;
    if (arch > card || (cubin && arch / 10 != card / 10) || (*end == 'a' && arch != card))
        return NO_BINARY;
    return !cubin && strtol(end + 1, NULL, 10) > fake_number("FAKE_DRIVER", 0, 13000) ? NEWER_PTX : 0;
}

tl_cu_result cuModuleLoadData(tl_cu_module *module, const void *image) {
    IN_CONTEXT;
    tl_cu_result result = check_target(image);
    *module = result == 0 ? calloc(1, sizeof **module) : NULL;
    return result;
}

tl_cu_result cuModuleGetFunction(tl_cu_function *function, tl_cu_module module, const char *name) {
    IN_CONTEXT;
    *function = (tl_cu_function)module;
    return strcmp(name, "canary") == 0 ? 0 : NOT_FOUND;
}

static tl_cu_result launch(const tl_cu_launch_config *config, tl_cu_function function, void **arguments) {
    if (config->shared_bytes > 48 << 10 && (int)config->shared_bytes > ((tl_cu_module)function)->shared_bytes)
        return INVALID_VALUE;
    bool early = config->attribute_count == 1 && config->attributes->id == 6 && config->attributes->value[0] == 1;
    struct node node = {*(float **)arguments[0], *(float **)arguments[1], (size_t)config->grid[0] * config->block[0],
                        early};
    tl_cu_graph graph = config->stream->capture;
    if (graph)
        graph->nodes[graph->count++] = node;
    else if (drain(config->stream) == 0)
        fake_canary(node.in, node.out, node.items);
    return 0;
}

tl_cu_result cuLaunchKernel(tl_cu_function function, unsigned x, unsigned y, unsigned z, unsigned width,
                            unsigned height, unsigned depth, unsigned shared, tl_cu_stream stream, void **arguments,
                            UNUSED void **extra) {
    IN_CONTEXT;
    return launch(&(tl_cu_launch_config){{x, y, z}, {width, height, depth}, shared, stream, NULL, 0}, function,
                  arguments);
}

tl_cu_result cuGraphLaunch(tl_cu_executable executable, tl_cu_stream stream) {
    IN_CONTEXT;
    tl_cu_graph graph = (tl_cu_graph)executable;
    tl_cu_result result = drain(stream);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        fake_log("node", node->early ? "early" : "plain");
        fake_canary(node->in, node->out, node->items);
    }
    return result;
}

#ifndef OLD_DRIVER
SIMPLE(cuGraphUpload, (void)0, UNUSED tl_cu_executable executable, UNUSED tl_cu_stream stream)

tl_cu_result cuGraphInstantiateWithFlags(tl_cu_executable *executable, tl_cu_graph graph,
                                         UNUSED unsigned long long flags) {
    return cuGraphInstantiate_v2(executable, graph, NULL, NULL, 0);
}

tl_cu_result cuLaunchKernelEx(const struct CUlaunchConfig_st *config, tl_cu_function function, void **arguments,
                              UNUSED void **extra) {
    IN_CONTEXT;
    return launch((const tl_cu_launch_config *)config, function, arguments);
}
#endif
