/* Writing a model for other programs. docs/exchange.md says what each format holds. */
#ifndef TALUS_EXPORT_H
#define TALUS_EXPORT_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The extension decides the format: .onnx, .safetensors, .marvin, .h5, .talus, .json or .dot. The file is written whole
 * or not at all. `advice`, unless NULL, receives lines that say what a program that uses the file must still do, such
 * as resizing photos; release it with talus_free. */
TALUS_API talus_status talus_model_export(const talus_model *model, const char *path, char **advice);
/* The layers, with their shapes, and the losses, in Graphviz's language. Release the text with talus_free. */
TALUS_API talus_status talus_model_describe_dot(const talus_model *model, char **dot);

#ifdef __cplusplus
}
#endif
#endif
