#include "device/cpu/cpu.h"

#include "core/numbers.h"
#include "core/os/machine.h"
#include "device/shared.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

struct tl_stream {
    char unused;
};

/* The system promises memory that it lacks, and kills the process that touches it. Blocks large enough to matter are
 * therefore checked first, which costs a few file reads. */
static talus_status allocate(tl_device *device, size_t bytes, tl_buffer *buffer) {
    bool hopeless = bytes > device->memory_bytes / 64 && bytes > tl_available_memory();
    void *block = hopeless ? NULL : tl_block_allocate(bytes);
    *buffer = (tl_buffer){block, block ? bytes : 0};
    return block ? TALUS_OK : tl_device_out_of_memory(device, bytes);
}

static void release(tl_device *device, tl_buffer buffer) {
    (void)device;
    tl_block_free(buffer.handle);
}

static size_t available_bytes(tl_device *device) {
    (void)device;
    return tl_available_memory();
}

static talus_status open_stream(tl_device *device, tl_stream **stream) {
    (void)device;
    *stream = calloc(1, sizeof **stream);
    return *stream ? TALUS_OK : tl_out_of_memory();
}

static void close_stream(tl_stream *stream) {
    free(stream);
}

static talus_status wait_for(tl_stream *stream) {
    (void)stream;
    return TALUS_OK;
}

static talus_status upload(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes) {
    (void)stream;
    if (bytes > 0)
        memcpy((char *)to.handle + offset, host, bytes);
    return TALUS_OK;
}

static talus_status download(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes) {
    (void)stream;
    if (bytes > 0)
        memcpy(host, (const char *)from.handle + offset, bytes);
    return TALUS_OK;
}

static talus_status zero(tl_stream *stream, tl_buffer buffer) {
    (void)stream;
    if (buffer.bytes > 0)
        memset(buffer.handle, 0, buffer.bytes);
    return TALUS_OK;
}

static const tl_backend backend = {
    .allocate = allocate,
    .release = release,
    .available_bytes = available_bytes,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .wait = wait_for,
    .upload = upload,
    .download = download,
    .zero = zero,
};

/* In the order of tl_isa, in which a later one that runs is the better. */
static const char *const isa_names[] = {"generic", "avx2", "avx512", "neon"};

const char *tl_isa_name(tl_isa isa) {
    return isa_names[isa];
}

/* __builtin_cpu_supports also asks whether the system saves the wide registers (XGETBV). */
static bool chip_runs(tl_isa isa) {
    switch (isa) {
    case TL_ISA_GENERIC: return true;
#if defined(__x86_64__)
    case TL_ISA_AVX2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case TL_ISA_AVX512:
        return chip_runs(TL_ISA_AVX2) && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    case TL_ISA_NEON: return true;
#endif
    default: return false;
    }
}

static void find_bf16(tl_device *device) {
#if defined(__x86_64__)
    enum { FEATURES = 7, AVX512_BF16 = 1 << 5, AMX_BF16_AND_TILES = 1 << 22 | 1 << 24 };
    unsigned a = 0, b, c, d = 0;
    device->has_bf16 =
        device->isa == TL_ISA_AVX512 && __get_cpuid_count(FEATURES, 1, &a, &b, &c, &d) && a & AVX512_BF16;
    device->has_bf16_tiles = device->has_bf16 && __get_cpuid_count(FEATURES, 0, &a, &b, &c, &d) &&
                             (d & AMX_BF16_AND_TILES) == AMX_BF16_AND_TILES;
#endif
    (void)device;
}

talus_status tl_cpu_choose_isa(const char *asked, tl_isa *isa) {
    int named = -1;
    for (int i = 0; i < TL_LENGTH(isa_names); i++) {
        if (chip_runs((tl_isa)i))
            *isa = (tl_isa)i;
        if (asked && strcmp(asked, isa_names[i]) == 0)
            named = i;
    }
    if (!asked || !asked[0])
        return TALUS_OK;
    if (named < 0)
        return tl_fail(TALUS_BAD_INPUT, "TALUS_ISA: \"%.40s\" is unknown; use generic, avx2, avx512 or neon", asked);
    if (!chip_runs((tl_isa)named))
        return tl_fail(TALUS_NO_DEVICE, "TALUS_ISA: this processor cannot run %s; unset the variable to use %s", asked,
                       isa_names[*isa]);
    *isa = (tl_isa)named;
    return TALUS_OK;
}

talus_status tl_cpu_describe(const char *isa, tl_device *device) {
    size_t l1 = tl_cache_bytes(1), l2 = tl_cache_bytes(2);
    *device = (tl_device){
        .backend = &backend,
        .kind = TL_CPU,
        .name = "cpu",
        .processors = tl_usable_processors(),
        .memory_bytes = tl_total_memory(),
        .alignment = TL_BLOCK_ALIGNMENT,
        .max_group_size = 1024,
        .shared_bytes = 64 << 10,
        .has_f64 = true,
        .l1_bytes = l1 ? l1 : 32 << 10,
        .l2_bytes = l2 ? l2 : 256 << 10,
    };
    (void)snprintf(device->model, sizeof device->model, "%.127s", tl_processor_model().text);
    TL_TRY(tl_cpu_choose_isa(isa, &device->isa));
    find_bf16(device);
    (void)snprintf(device->compiler, sizeof device->compiler, "talus %s %s", TALUS_VERSION, isa_names[device->isa]);
    return TALUS_OK;
}
