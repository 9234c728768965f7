/* What the kernel examples share. Each runs on the device that TALUS_DEVICE names, or on the best one, and writes its
 * results to the current folder. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <talus/talus.h>

static inline void check(talus_status status) {
    if (status != TALUS_OK) {
        fprintf(stderr, "%s\n", talus_error());
        exit(1);
    }
}

typedef struct example {
    talus_context *context;
    talus_program *program;
    const talus_kernel *kernel;
} example;

static inline example open_example(const talus_kernel_file *file, const char *name) {
    example opened;
    check(talus_context_open(NULL, &opened.context));
    check(talus_program_open(opened.context, file, &opened.program));
    check(talus_program_find(opened.program, name, &opened.kernel));
    talus_context_info info = {sizeof info};
    check(talus_context_get_info(opened.context, &info));
    printf("%s on %s (%s)\n", name, info.device, info.model);
    return opened;
}

static inline void close_example(example opened) {
    talus_program_destroy(opened.program);
    talus_context_destroy(opened.context);
}

/* `write` is talus_array_write or talus_image_write. The shape is [planes, rows, columns]. */
static inline void save(talus_status (*write)(const talus_array *, const char *), const char *path, const void *values,
                        talus_dtype dtype, int64_t planes, int64_t rows, int64_t columns) {
    talus_array *array = NULL;
    check(talus_array_wrap(values, dtype, 3, (int64_t[]){planes, rows, columns}, &array));
    check(write(array, path));
    talus_array_destroy(array);
    printf("wrote %s\n", path);
}

/* From 0 to 1, and the same on every machine. */
static inline float next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (1 << 24);
}
