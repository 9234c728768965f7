/* talus's declarations of the CUDA driver API, against NVIDIA's own where the toolkit is installed. */
#include "device/cuda/api.h"
#include "device/vendor/api.h"
#include "support/check.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

#if defined(CUDA_VERSION) && CUDA_VERSION >= 12000
#define SAME_FIELD(ours, our_field, theirs, their_field)                                                               \
    assert_int_equal(offsetof(ours, our_field), offsetof(theirs, their_field))

static void declarations_match_the_header(void **state UNUSED) {
    /* A name that the header redirects to a later version is stringified differently on the two sides. */
#define EXPANDED(name) #name
#define CHECK(name, ...)                                                                                               \
    assert_string_equal(#name, EXPANDED(name));                                                                        \
    assert_true(__builtin_types_compatible_p(__typeof__(name), tl_cu_result(__VA_ARGS__)));
    TL_CU_FUNCTIONS(CHECK)
    TL_CU_NEWER_FUNCTIONS(CHECK)

    assert_int_equal(TL_CU_ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(TL_CU_ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
    assert_int_equal(TL_CU_MAX_THREADS_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    assert_int_equal(TL_CU_MAX_SHARED_MEMORY_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    assert_int_equal(TL_CU_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    assert_int_equal(TL_CU_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    assert_int_equal(TL_CU_COMPUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    assert_int_equal(TL_CU_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    assert_int_equal(TL_CU_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    assert_int_equal(TL_CU_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    assert_int_equal(TL_CU_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
    assert_int_equal(TL_CU_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
    assert_int_equal(TL_CU_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    assert_int_equal(TL_CU_PROGRAMMATIC_STREAM_SERIALIZATION, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);

    assert_int_equal(TL_CU_TENSOR_MAP_DATA_TYPE_UINT16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
    assert_int_equal(TL_CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_SWIZZLE_128B);
    assert_int_equal(TL_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);

    assert_int_equal(sizeof(tl_cu_launch_attribute), sizeof(CUlaunchAttribute));
    SAME_FIELD(tl_cu_launch_attribute, value, CUlaunchAttribute, value.programmaticStreamSerializationAllowed);
    assert_int_equal(sizeof(tl_cu_launch_config), sizeof(CUlaunchConfig));
    SAME_FIELD(tl_cu_launch_config, block, CUlaunchConfig, blockDimX);
    SAME_FIELD(tl_cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
    SAME_FIELD(tl_cu_launch_config, stream, CUlaunchConfig, hStream);
    SAME_FIELD(tl_cu_launch_config, attributes, CUlaunchConfig, attrs);
    SAME_FIELD(tl_cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
}
#else
static void declarations_match_the_header(void **state UNUSED) {
    print_message("skipped: no cuda.h of CUDA 12 or later\n");
    skip();
}
#endif

#if __has_include(<cudnn.h>) && __has_include(<cublasLt.h>)
#include <cublasLt.h>
#include <cudnn.h>
#endif

static void the_libraries_numbers_match_their_headers(void **state UNUSED) {
#if defined(CUDNN_MAJOR) && CUDNN_MAJOR == 9
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define SAME_NUMBER(name, number) assert_int_equal(name, number);
    TL_VENDOR_NUMBERS(SAME_NUMBER)
    assert_int_equal(sizeof(tl_cublaslt_advice), sizeof(cublasLtMatmulHeuristicResult_t));
    assert_int_equal(offsetof(tl_cublaslt_advice, workspace_bytes),
                     offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
#else
    print_message("skipped: no headers of cuDNN 9 and cuBLASLt\n");
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_match_the_header),
                                       cmocka_unit_test(the_libraries_numbers_match_their_headers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
