/* What a compiled file of kernels hands to the library. The macros of talus/kernel.h fill these in; programs keep them,
 * so a layout changes only with TALUS_KERNEL_FILE_VERSION. */
#ifndef TALUS_KERNEL_FILE_H
#define TALUS_KERNEL_FILE_H

#include <stdint.h>

#define TALUS_KERNEL_FILE_VERSION 1

/* Points `begin` to `end` of a range, counted with axis 0 fastest. */
typedef struct talus_span_ {
    int64_t range[3], pass, begin, end;
} talus_span_;

/* `arguments` has each array's address, and a pointer to each value. */
typedef void talus_entry_(const talus_span_ *span, void *const *arguments);

typedef struct talus_parameter_ {
    const char *name, *type_name; /* a NULL name ends a list */
    int32_t mark, type, bytes;
} talus_parameter_;

typedef struct talus_compiled_ {
    struct talus_compiled_ *next;
    const char *name;
    const talus_parameter_ *parameters; /* NULL if this is a header, and not a kernel */
    const char *text;                   /* of a header */
    int32_t group_size;                 /* 0 for an item kernel */
    /* For any processor, for AVX2 and for AVX-512. The last two may be NULL, and need axis 0 to fit in an int. */
    talus_entry_ *entries[3];
} talus_compiled_;

struct talus_kernel_file {
    int32_t version, is_f64;
    const char *path, *text;
    talus_compiled_ *const *last; /* the list is made as the program loads */
};

#endif
