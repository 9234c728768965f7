/* Prediction from a device's memory to its memory, with no copy through the host. talus.h has the rules. */
#ifndef TALUS_TENSORS_H
#define TALUS_TENSORS_H

#include <talus/compute.h>
#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A row-major array at the start of a buffer. Its layout is fixed. */
typedef struct talus_tensor {
    talus_buffer *buffer;
    talus_dtype dtype;
    int32_t rank;
    int64_t shape[8];
} talus_tensor;

/* Sets the type and shape of what talus_predict_buffers would write. No `buffer` is used or changed. */
TALUS_API talus_status talus_predict_shape(const talus_model *model, const talus_tensor *inputs, int32_t count,
                                           const talus_predict_options *options, talus_tensor *output);

/* talus_predict as a part of the context's work: it follows what the context was given before, and on CUDA it returns
 * without waiting. The context and the buffers are of the model's device. Inputs are f32, f64, u8 or i32, and their
 * values are not checked. The options' `first_item` and `items` stay 0. */
TALUS_API talus_status talus_predict_buffers(const talus_model *model, talus_context *context,
                                             const talus_tensor *inputs, int32_t count,
                                             const talus_predict_options *options, talus_buffer *output);

#ifdef __cplusplus
}
#endif
#endif
