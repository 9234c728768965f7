/* The part of NVIDIA's driver API that talus calls, declared here so that the build needs no CUDA header.
 * Where cuda.h is installed, tests/device/test_declarations.c checks every line against it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned tl_cu_result;
typedef unsigned long long tl_cu_address;
typedef struct CUctx_st *tl_cu_context;
typedef struct CUstream_st *tl_cu_stream;
typedef struct CUevent_st *tl_cu_event;
typedef struct CUmod_st *tl_cu_module;
typedef struct CUfunc_st *tl_cu_function;
typedef struct CUgraph_st *tl_cu_graph;
typedef struct CUgraphNode_st *tl_cu_node;
typedef struct CUgraphExec_st *tl_cu_executable;
struct CUlaunchConfig_st;

enum {
    TL_CU_ERROR_OUT_OF_MEMORY = 2,
    TL_CU_ERROR_NO_DEVICE = 100,
    TL_CU_MAX_THREADS_PER_BLOCK = 1,
    TL_CU_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    TL_CU_MULTIPROCESSOR_COUNT = 16,
    TL_CU_COMPUTE_CAPABILITY_MAJOR = 75,
    TL_CU_COMPUTE_CAPABILITY_MINOR = 76,
    TL_CU_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    TL_CU_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    TL_CU_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
    TL_CU_STREAM_NON_BLOCKING = 1,
    TL_CU_EVENT_DISABLE_TIMING = 2,
    TL_CU_CAPTURE_MODE_THREAD_LOCAL = 1,
    TL_CU_PROGRAMMATIC_STREAM_SERIALIZATION = 6,

    TL_CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
    TL_CU_TENSOR_MAP_SWIZZLE_128B = 3,
    TL_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
};

typedef struct tl_cu_launch_attribute {
    unsigned id;
    _Alignas(8) int value[16];
} tl_cu_launch_attribute;

typedef struct tl_cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    tl_cu_stream stream;
    tl_cu_launch_attribute *attributes;
    unsigned attribute_count;
} tl_cu_launch_config;

/* X(exported name, parameters...). Every driver since CUDA 11.0 has these. */
#define TL_CU_FUNCTIONS(X)                                                                                             \
    X(cuInit, unsigned)                                                                                                \
    X(cuDriverGetVersion, int *)                                                                                       \
    X(cuGetErrorString, tl_cu_result, const char **)                                                                   \
    X(cuDeviceGetCount, int *)                                                                                         \
    X(cuDeviceGet, int *, int)                                                                                         \
    X(cuDeviceGetName, char *, int, int)                                                                               \
    X(cuDeviceGetAttribute, int *, unsigned, int)                                                                      \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                                              \
    X(cuDevicePrimaryCtxRetain, tl_cu_context *, int)                                                                  \
    X(cuCtxPushCurrent_v2, tl_cu_context)                                                                              \
    X(cuCtxPopCurrent_v2, tl_cu_context *)                                                                             \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                                                             \
    X(cuMemAlloc_v2, tl_cu_address *, size_t)                                                                          \
    X(cuMemFree_v2, tl_cu_address)                                                                                     \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                                       \
    X(cuMemFreeHost, void *)                                                                                           \
    X(cuMemcpyHtoDAsync_v2, tl_cu_address, const void *, size_t, tl_cu_stream)                                         \
    X(cuMemcpyDtoHAsync_v2, void *, tl_cu_address, size_t, tl_cu_stream)                                               \
    X(cuMemcpyDtoDAsync_v2, tl_cu_address, tl_cu_address, size_t, tl_cu_stream)                                        \
    X(cuMemsetD8Async, tl_cu_address, unsigned char, size_t, tl_cu_stream)                                             \
    X(cuStreamCreate, tl_cu_stream *, unsigned)                                                                        \
    X(cuStreamDestroy_v2, tl_cu_stream)                                                                                \
    X(cuStreamSynchronize, tl_cu_stream)                                                                               \
    X(cuStreamWaitEvent, tl_cu_stream, tl_cu_event, unsigned)                                                          \
    X(cuEventCreate, tl_cu_event *, unsigned)                                                                          \
    X(cuEventDestroy_v2, tl_cu_event)                                                                                  \
    X(cuEventRecord, tl_cu_event, tl_cu_stream)                                                                        \
    X(cuEventSynchronize, tl_cu_event)                                                                                 \
    X(cuModuleLoadData, tl_cu_module *, const void *)                                                                  \
    X(cuModuleUnload, tl_cu_module)                                                                                    \
    X(cuModuleGetFunction, tl_cu_function *, tl_cu_module, const char *)                                               \
    X(cuFuncSetAttribute, tl_cu_function, unsigned, int)                                                               \
    X(cuLaunchKernel, tl_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,            \
      tl_cu_stream, void **, void **)                                                                                  \
    X(cuStreamBeginCapture_v2, tl_cu_stream, unsigned)                                                                 \
    X(cuStreamEndCapture, tl_cu_stream, tl_cu_graph *)                                                                 \
    X(cuGraphDestroy, tl_cu_graph)                                                                                     \
    X(cuGraphLaunch, tl_cu_executable, tl_cu_stream)                                                                   \
    X(cuGraphExecDestroy, tl_cu_executable)

/* NULL on drivers before 11.1, 11.4 and 11.8 in turn. */
#define TL_CU_NEWER_FUNCTIONS(X)                                                                                       \
    X(cuGraphUpload, tl_cu_executable, tl_cu_stream)                                                                   \
    X(cuGraphInstantiateWithFlags, tl_cu_executable *, tl_cu_graph, unsigned long long)                                \
    X(cuLaunchKernelEx, const struct CUlaunchConfig_st *, tl_cu_function, void **, void **)

typedef struct tl_cu_api {
#define TL_CU_MEMBER(name, ...) tl_cu_result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    TL_CU_FUNCTIONS(TL_CU_MEMBER)
    TL_CU_NEWER_FUNCTIONS(TL_CU_MEMBER)
    /* What cuGraphInstantiateWithFlags replaced. */
    TL_CU_MEMBER(cuGraphInstantiate_v2, tl_cu_executable *, tl_cu_graph, tl_cu_node *, char *, size_t)
    /* Each of these may be NULL too. cuda.h redirects the first, and gives the others types of its own. */
    TL_CU_MEMBER(cuEventElapsedTime, float *, tl_cu_event, tl_cu_event)
    TL_CU_MEMBER(cuTensorMapEncodeTiled, void *, unsigned, unsigned, void *, const uint64_t *, const uint64_t *,
                 const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned)
    TL_CU_MEMBER(cuTensorMapEncodeIm2col, void *, unsigned, unsigned, void *, const uint64_t *, const uint64_t *,
                 const int *, const int *, uint32_t, uint32_t, const uint32_t *, unsigned, unsigned, unsigned, unsigned)
#undef TL_CU_MEMBER
    int version;
} tl_cu_api;
