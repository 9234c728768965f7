/* The part of OpenCL 1.2 that talus calls, declared here so that the build needs no OpenCL header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void *tl_cl_handle; /* a platform, device, context, queue, buffer, program, kernel or event */

enum {
    TL_CL_DEVICE_NOT_FOUND = -1,
    TL_CL_BUILD_PROGRAM_FAILURE = -11,
    TL_CL_INVALID_BUFFER_SIZE = -61,
    TL_CL_PLATFORM_NOT_FOUND = -1001,
    TL_CL_PLATFORM_VERSION = 0x0901,
    TL_CL_DEVICE_TYPE = 0x1000,
    TL_CL_DEVICE_VENDOR_ID = 0x1001,
    TL_CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    TL_CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    TL_CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
    TL_CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    TL_CL_DEVICE_MEM_BASE_ADDR_ALIGN = 0x1019,
    TL_CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    TL_CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    TL_CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    TL_CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    TL_CL_DEVICE_NAME = 0x102B,
    TL_CL_DRIVER_VERSION = 0x102D,
    TL_CL_DEVICE_VERSION = 0x102F,
    TL_CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    TL_CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    TL_CL_CONTEXT_PLATFORM = 0x1084,
    TL_CL_PROGRAM_BINARY_SIZES = 0x1165,
    TL_CL_PROGRAM_BINARIES = 0x1166,
    TL_CL_PROGRAM_BUILD_LOG = 0x1183,
    TL_CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    TL_CL_PROFILING_COMMAND_END = 0x1283,
    TL_CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    TL_CL_DEVICE_TYPE_CPU = 1 << 1,
    TL_CL_DEVICE_TYPE_GPU = 1 << 2,
    TL_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    TL_CL_MEM_READ_WRITE = 1,
};
#define TL_CL_DEVICE_TYPE_ALL 0xFFFFFFFFU

#define TL_CL_QUERY uint32_t, size_t, void *, size_t *              /* what, room, answer, its size */
#define TL_CL_EVENTS uint32_t, const tl_cl_handle *, tl_cl_handle * /* those to wait for, and this command's */

/* X(place in a driver's dispatch table, result, name, parameters...) */
#define TL_CL_FUNCTIONS(X)                                                                                             \
    X(1, int32_t, clGetPlatformInfo, tl_cl_handle, TL_CL_QUERY)                                                        \
    X(2, int32_t, clGetDeviceIDs, tl_cl_handle, uint64_t, uint32_t, tl_cl_handle *, uint32_t *)                        \
    X(3, int32_t, clGetDeviceInfo, tl_cl_handle, TL_CL_QUERY)                                                          \
    X(4, tl_cl_handle, clCreateContext, const intptr_t *, uint32_t, const tl_cl_handle *, void *, void *, int32_t *)   \
    X(9, tl_cl_handle, clCreateCommandQueue, tl_cl_handle, tl_cl_handle, uint64_t, int32_t *)                          \
    X(11, int32_t, clReleaseCommandQueue, tl_cl_handle)                                                                \
    X(14, tl_cl_handle, clCreateBuffer, tl_cl_handle, uint64_t, size_t, void *, int32_t *)                             \
    X(18, int32_t, clReleaseMemObject, tl_cl_handle)                                                                   \
    X(26, tl_cl_handle, clCreateProgramWithSource, tl_cl_handle, uint32_t, const char **, const size_t *, int32_t *)   \
    X(27, tl_cl_handle, clCreateProgramWithBinary, tl_cl_handle, uint32_t, const tl_cl_handle *, const size_t *,       \
      const char **, int32_t *, int32_t *)                                                                             \
    X(29, int32_t, clReleaseProgram, tl_cl_handle)                                                                     \
    X(30, int32_t, clBuildProgram, tl_cl_handle, uint32_t, const tl_cl_handle *, const char *, void *, void *)         \
    X(32, int32_t, clGetProgramInfo, tl_cl_handle, TL_CL_QUERY)                                                        \
    X(33, int32_t, clGetProgramBuildInfo, tl_cl_handle, tl_cl_handle, TL_CL_QUERY)                                     \
    X(34, tl_cl_handle, clCreateKernel, tl_cl_handle, const char *, int32_t *)                                         \
    X(37, int32_t, clReleaseKernel, tl_cl_handle)                                                                      \
    X(38, int32_t, clSetKernelArg, tl_cl_handle, uint32_t, size_t, const void *)                                       \
    X(40, int32_t, clGetKernelWorkGroupInfo, tl_cl_handle, tl_cl_handle, TL_CL_QUERY)                                  \
    X(41, int32_t, clWaitForEvents, uint32_t, const tl_cl_handle *)                                                    \
    X(44, int32_t, clReleaseEvent, tl_cl_handle)                                                                       \
    X(45, int32_t, clGetEventProfilingInfo, tl_cl_handle, TL_CL_QUERY)                                                 \
    X(46, int32_t, clFlush, tl_cl_handle)                                                                              \
    X(47, int32_t, clFinish, tl_cl_handle)                                                                             \
    X(48, int32_t, clEnqueueReadBuffer, tl_cl_handle, tl_cl_handle, uint32_t, size_t, size_t, void *, TL_CL_EVENTS)    \
    X(49, int32_t, clEnqueueWriteBuffer, tl_cl_handle, tl_cl_handle, uint32_t, size_t, size_t, const void *,           \
      TL_CL_EVENTS)                                                                                                    \
    X(50, int32_t, clEnqueueCopyBuffer, tl_cl_handle, tl_cl_handle, tl_cl_handle, size_t, size_t, size_t,              \
      TL_CL_EVENTS)                                                                                                    \
    X(59, int32_t, clEnqueueNDRangeKernel, tl_cl_handle, tl_cl_handle, uint32_t, const size_t *, const size_t *,       \
      const size_t *, TL_CL_EVENTS)                                                                                    \
    X(102, int32_t, clEnqueueFillBuffer, tl_cl_handle, tl_cl_handle, const void *, size_t, size_t, size_t,             \
      TL_CL_EVENTS)                                                                                                    \
    X(105, int32_t, clEnqueueMarkerWithWaitList, tl_cl_handle, TL_CL_EVENTS)

typedef struct tl_cl_api {
    int32_t (*clGetPlatformIDs)(uint32_t, tl_cl_handle *, uint32_t *);
#define TL_CL_MEMBER(place, result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    TL_CL_FUNCTIONS(TL_CL_MEMBER)
#undef TL_CL_MEMBER
} tl_cl_api;
