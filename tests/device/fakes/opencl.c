/* A fake libOpenCL.so.1. FAKE_OPENCL_DEVICES has a letter for each device, each on a platform of its own:
 *   d a discrete GPU    i an integrated GPU    c a CPU    o OpenCL 1.1    n no compiler    - a platform with none
 *   s groups of 128 at most. FAKE_KERNEL_GROUPS is that limit for each kernel. No device has f64.
 * OCL_ICD_FILENAMES ("c:d") takes its place, and is split where it lies, as Khronos's loader does. With FAKE_REVERSED
 * the helper process gets the platforms in the opposite order. */
#include "device/opencl/api.h"
#include "fake.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ON_LOAD("opencl")

/* Platforms and devices are pointers to these letters. Other objects have no state, but for buffers and arguments. */
static char letters[16], stateless;
static tl_cl_handle arguments[2];

#define DECLARE(place, result, name, ...) EXPORT result name(__VA_ARGS__);
TL_CL_FUNCTIONS(DECLARE)

#define ANSWER UNUSED size_t room, void *answer, size_t *size
#define EVENTS UNUSED uint32_t count, UNUSED const tl_cl_handle *awaited, UNUSED tl_cl_handle *event
#define HANDLE(name) UNUSED tl_cl_handle name

#define DOES(name, work, ...)                                                                                          \
    int32_t name(__VA_ARGS__) {                                                                                        \
        MAY_FAIL;                                                                                                      \
        work;                                                                                                          \
        return 0;                                                                                                      \
    }
#define MAKES(name, object, ...)                                                                                       \
    tl_cl_handle name(__VA_ARGS__, int32_t *result) {                                                                  \
        *result = fake_call(__func__, NULL);                                                                           \
        return *result ? NULL : (object);                                                                              \
    }

static int32_t give(const void *bytes, size_t length, void *answer, size_t *size) {
    if (answer)
        memcpy(answer, bytes, length);
    if (size)
        *size = length;
    return 0;
}

static int32_t give_text(const char *text, void *answer, size_t *size) {
    return give(text, strlen(text) + 1, answer, size);
}

static void run(size_t items, tl_cl_handle *event) {
    fake_canary(arguments[0], arguments[1], items);
    if (event)
        *event = &stateless;
}

MAKES(clCreateContext, (fake_log("context on", *devices), &stateless), UNUSED const intptr_t *properties,
      UNUSED uint32_t count, UNUSED const tl_cl_handle *devices, UNUSED void *notify, UNUSED void *user)
MAKES(clCreateCommandQueue, &stateless, HANDLE(context), HANDLE(device), UNUSED uint64_t flags)
MAKES(clCreateBuffer, malloc(bytes), HANDLE(context), UNUSED uint64_t flags, size_t bytes, UNUSED void *host)
MAKES(clCreateProgramWithSource, &stateless, HANDLE(context), UNUSED uint32_t count, UNUSED const char **texts,
      UNUSED const size_t *sizes)
MAKES(clCreateProgramWithBinary, &stateless, HANDLE(context), UNUSED uint32_t count, UNUSED const tl_cl_handle *devices,
      UNUSED const size_t *sizes, UNUSED const char **binaries, UNUSED int32_t *results)
MAKES(clCreateKernel, &stateless, HANDLE(program), UNUSED const char *name)
DOES(clReleaseCommandQueue, (void)0, HANDLE(queue))
DOES(clReleaseMemObject, free(buffer), tl_cl_handle buffer)
DOES(clReleaseProgram, (void)0, HANDLE(program))
DOES(clReleaseKernel, (void)0, HANDLE(kernel))
DOES(clReleaseEvent, (void)0, HANDLE(event))
DOES(clWaitForEvents, (void)0, UNUSED uint32_t count, UNUSED const tl_cl_handle *events)
DOES(clFlush, (void)0, HANDLE(queue))
DOES(clFinish, (void)0, HANDLE(queue))
DOES(clEnqueueMarkerWithWaitList, (void)0, HANDLE(queue), EVENTS)
DOES(clGetEventProfilingInfo, (void)0, HANDLE(event), UNUSED uint32_t what, UNUSED size_t room, UNUSED void *answer,
     UNUSED size_t *size)
DOES(clBuildProgram, (void)0, HANDLE(program), UNUSED uint32_t count, UNUSED const tl_cl_handle *devices,
     UNUSED const char *options, UNUSED void *notify, UNUSED void *user)
DOES(clGetPlatformInfo, give_text("OpenCL 1.2 fake", answer, size), HANDLE(platform), UNUSED uint32_t what, ANSWER)
DOES(clGetProgramBuildInfo, give_text("the compiler's log", answer, size), HANDLE(program), HANDLE(device),
     UNUSED uint32_t what, ANSWER)
DOES(clGetProgramInfo,
     what == 0x1165 ? give(&(size_t){4}, sizeof(size_t), answer, size) : give_text("bin", *(char **)answer, NULL),
     HANDLE(program), uint32_t what, ANSWER)
DOES(clGetKernelWorkGroupInfo, give(&(long){fake_number("FAKE_KERNEL_GROUPS", 0, 256)}, 8, answer, size),
     HANDLE(kernel), HANDLE(device), UNUSED uint32_t what, ANSWER)
DOES(clSetKernelArg, memcpy(&arguments[index], value, bytes), HANDLE(kernel), uint32_t index, size_t bytes,
     const void *value)
DOES(clEnqueueReadBuffer, memcpy(host, (char *)buffer + offset, bytes), HANDLE(queue), tl_cl_handle buffer,
     UNUSED uint32_t blocking, size_t offset, size_t bytes, void *host, EVENTS)
DOES(clEnqueueWriteBuffer, memcpy((char *)buffer + offset, host, bytes), HANDLE(queue), tl_cl_handle buffer,
     UNUSED uint32_t blocking, size_t offset, size_t bytes, const void *host, EVENTS)
DOES(clEnqueueCopyBuffer, (memcpy((char *)to + to_offset, (char *)from + from_offset, bytes), *event = &stateless),
     HANDLE(queue), tl_cl_handle from, tl_cl_handle to, size_t from_offset, size_t to_offset, size_t bytes, EVENTS)
DOES(clEnqueueFillBuffer, memset((char *)buffer + offset, 0, bytes), HANDLE(queue), tl_cl_handle buffer,
     UNUSED const void *pattern, UNUSED size_t pattern_bytes, size_t offset, size_t bytes, EVENTS)
DOES(clEnqueueNDRangeKernel, run(*items, event), HANDLE(queue), HANDLE(kernel), UNUSED uint32_t rank,
     UNUSED const size_t *offset, const size_t *items, UNUSED const size_t *group, EVENTS)

EXPORT int32_t clGetPlatformIDs(UNUSED uint32_t room, tl_cl_handle *platforms, uint32_t *count) {
    MAY_FAIL;
    const char *setting = getenv("FAKE_OPENCL_DEVICES");
    char *files = getenv("OCL_ICD_FILENAMES");
    if (!files || !files[0])
        snprintf(letters, sizeof letters, "%s", setting ? setting : "d");
    else if (!letters[0])
        for (char *next = letters; files;)
            *next++ = *strsep(&files, ":");
    *count = (uint32_t)strlen(letters);
    bool reversed = getenv("FAKE_REVERSED") && strcmp(program_invocation_short_name, "talus-helper") == 0;
    for (uint32_t i = 0; i < *count; i++)
        platforms[i] = &letters[reversed ? *count - 1 - i : i];
    return *count ? 0 : -1001;
}

int32_t clGetDeviceIDs(tl_cl_handle platform, UNUSED uint64_t type, UNUSED uint32_t room, tl_cl_handle *devices,
                       uint32_t *count) {
    MAY_FAIL;
    *devices = platform;
    *count = 1;
    return *(char *)platform == '-' ? -1 : 0;
}

int32_t clGetDeviceInfo(tl_cl_handle device, uint32_t what, ANSWER) {
    char letter = *(char *)device;
    switch (what) {
    case 0x1000: return give(&(uint64_t){letter == 'c' ? 2 : 4}, 8, answer, size);   /* type */
    case 0x1004: return give(&(size_t){letter == 's' ? 128 : 256}, 8, answer, size); /* group size */
    case 0x1005: return give((size_t[]){256, 256, 256}, 24, answer, size);           /* and on each axis */
    case 0x1010: return give(&(uint64_t){1 << 28}, 8, answer, size);                 /* largest buffer */
    case 0x101F: return give(&(uint64_t){1 << 30}, 8, answer, size);                 /* memory */
    case 0x1028: return give(&(uint32_t){letter != 'n'}, 4, answer, size);           /* compiler */
    case 0x1035: return give(&(uint32_t){letter != 'd'}, 4, answer, size);           /* unified memory */
    case 0x102B: return give_text((char[]){'F', 'a', 'k', 'e', ' ', letter, 0}, answer, size);
    case 0x102F: return give_text(letter == 'o' ? "OpenCL 1.1 fake" : "OpenCL 1.2 fake", answer, size);
    default: return -30;
    }
}
