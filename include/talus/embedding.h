/* For programs that embed a model: loading it from memory, and predicting with no allocation. Both work in every build
 * of the library. docs/embedding.md is the guide; talus.h has the rules. */
#ifndef TALUS_EMBEDDING_H
#define TALUS_EMBEDDING_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* talus_model_load for the bytes of a file, which need no alignment. An ONNX model must hold its own weights. */
TALUS_API talus_status talus_model_load_memory(const void *bytes, size_t size, const talus_model_options *options,
                                               talus_model **model);

/* A prediction of fixed shapes, with all the memory that it needs. It serves one thread at a time; any number may share
 * a model. The model must outlive them, and refuses changes while one is open. */
typedef struct talus_predictor talus_predictor;

typedef struct talus_predictor_options {
    size_t size;
    const char *output; /* this and `form` are as in talus_predict_options */
    talus_form form;
} talus_predictor_options;

/* `examples` are inputs as talus_predict takes them. They are run once, and only their types and shapes are kept. */
TALUS_API talus_status talus_predictor_open(const talus_model *model, const talus_array *const *examples, int32_t count,
                                            const talus_predictor_options *options, talus_predictor **predictor);
/* Accepts NULL. */
TALUS_API void talus_predictor_close(talus_predictor *predictor);

/* The type and shape of what a run writes. `values` is NULL. */
TALUS_API talus_status talus_predictor_get_output(const talus_predictor *predictor, talus_array_info *info);
/* Each of `inputs` has the type and shape of its example. `output` has room for `output_bytes`, which must be enough.
 * On the CPU this allocates nothing and makes no use of the model's lock. */
TALUS_API talus_status talus_predictor_run(talus_predictor *predictor, const void *const *inputs, void *output,
                                           size_t output_bytes);

#ifdef __cplusplus
}
#endif
#endif
