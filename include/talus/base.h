/* What every part of the talus API shares: statuses, messages and element types. */
#ifndef TALUS_BASE_H
#define TALUS_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define TALUS_API __attribute__((visibility("default")))
#else
#define TALUS_API
#endif

/* The numbers are stable. Later releases may add statuses: treat any but TALUS_OK as a failure. */
typedef enum talus_status {
    TALUS_OK = 0,
    TALUS_BAD_INPUT = 1,      /* an argument, or a file that is missing, damaged or does not fit */
    TALUS_NO_DEVICE = 2,      /* the device asked for is unusable */
    TALUS_OUT_OF_MEMORY = 3,  /* on the host or on the device */
    TALUS_WRITE_FAILED = 4,   /* the disk is full or failing; the earlier file is whole */
    TALUS_DIVERGED = 5,       /* the loss stopped being finite */
    TALUS_DEVICE_FAILED = 6,  /* a device that had started failed or was lost */
    TALUS_CANCELLED = 7,      /* a callback asked to stop */
    TALUS_INTERNAL = 8,       /* a fault in talus */
    TALUS_FETCH_FAILED = 9,   /* the network or a server failed, or sent the wrong bytes */
    TALUS_NOT_CONVERGED = 10, /* an iteration reached its limit, stalled or broke down */
    TALUS_SINGULAR = 11       /* a system of equations has no solution, or none that is unique */
} talus_status;

/* The numbers are stable. */
typedef enum talus_dtype {
    TALUS_F32 = 0,
    TALUS_F64 = 1,
    TALUS_BF16 = 2,
    TALUS_F16 = 3,
    TALUS_U8 = 4,
    TALUS_I8 = 5,
    TALUS_U16 = 6,
    TALUS_I16 = 7,
    TALUS_U32 = 8,
    TALUS_I32 = 9,
    TALUS_U64 = 10,
    TALUS_I64 = 11
} talus_dtype;

/* Why this thread's last failing call failed. The text stays until its next failure. */
TALUS_API const char *talus_error(void);

/* The release, as "major.minor.patch". */
TALUS_API const char *talus_version(void);

#ifdef __cplusplus
}
#endif
#endif
