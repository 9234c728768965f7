/* Programs and their kernels, from the inside. A program owns all that it points to, but its device. */
#pragma once

#include "core/arena.h"
#include "core/os/thread.h"
#include "device/compute.h"
#include "kernel/compute.h"
#include "kernel/text/source.h"

enum { TL_MOST_ARGUMENTS = 32, TL_MOST_VALUE_BYTES = 2048 };

struct talus_kernel {
    talus_kernel_signature signature;
    talus_kernel_parameter *parameters;
    int value_offsets[TL_MOST_ARGUMENTS]; /* where a launch keeps each value */
    talus_program *program;
    talus_entry_ *plain, *vector;    /* on the CPU: for any range, and for one whose rows fit in an int */
    _Atomic float seconds_per_point; /* there, as the last launch found; 0 before the first */
    tl_entry *entry;                 /* on a GPU */
    int most_items;
};

struct talus_program {
    tl_device *device;
    tl_arena arena;
    const char *path;
    tl_text flat, source; /* as tl_flatten and tl_write_source gave them */
    talus_kernel *kernels;
    int kernel_count;
    bool is_own, prints;
    double compile_seconds;
    tl_module *module;
    void *library;              /* of a string that was compiled for the CPU */
    talus_context *stand_in;    /* where the CPU has no compiler: the OpenCL context that runs the kernels */
    tl_mutex lock;              /* of `stand_in` and `checked` */
    struct tl_checked *checked; /* made by the first checked launch */
};

talus_status tl_program_open(talus_context *context, const talus_kernel_file *file, bool is_own,
                             talus_program **program);

talus_status tl_program_compile_own(talus_context *context, const char *source, talus_program **program);

/* signatures.c: these give a program its kernels. The last runs the entry that the second appends. */
talus_status tl_take_compiled_kernels(talus_program *program, const talus_compiled_ *last);
void tl_append_describer(const tl_device *device, tl_text *source);
talus_status tl_ask_for_kernels(talus_program *program, tl_device *device);

/* build.c: loads what `source` compiles to, through the cache. A fault in the text gives TALUS_BAD_INPUT. */
typedef struct tl_builder {
    const char *identity; /* all but the source that decides the binary */
    talus_status (*compile)(void *state, const char *source, tl_text *binary);
    talus_status (*load)(void *state, const tl_text *binary);
    void *state;
} tl_builder;
talus_status tl_build(const tl_builder *builder, const char *source);
talus_status tl_build_for_gpu(talus_program *program, tl_device *device);
talus_status tl_open_entries(talus_program *program, tl_device *device);

/* cc.c: the system's C compiler. `flags` end in NULL. `image`, which may be NULL, receives the library's bytes. */
bool tl_has_cc(void);
talus_status tl_build_with_cc(const char *source, const char *const *flags, void **library, tl_text *image);
/* These two make the source of a string's library, and find its list of kernels. */
talus_status tl_write_cpu_source(const tl_device *cpu, const char *flat, tl_text *source);
const talus_compiled_ *tl_compiled_in(void *library);
talus_status tl_build_for_cpu(talus_program *program);

/* The device that holds `module`. */
tl_device *tl_program_runner(const talus_program *program);
