/* What a front end needs to run Marvin's files as Marvin does. talus_model_load reads the network itself.
 * docs/from-marvin.md is the guide. */
#ifndef TALUS_MARVIN_H
#define TALUS_MARVIN_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The part of a Marvin file that is no part of its model, as JSON. Of `options`, only the settings are used.
 * - "train" and "test": Marvin's keys for the path, GPU, lengths and intervals, with their defaults, and "data".
 *   "GPU" is the first of the list "GPUs".
 * - "batch": the items of one iteration.
 * - "means": the files of mean images.
 * - "losses": [{name, factor, weight, train, test, accuracy}]. Marvin shows the figure "loss.NAME" times `factor`, in
 *   the phases that are true. `accuracy` is a figure's name, or false.
 * - "responses": {NAME: {train, test}}. Each phase is null, or has the `layer` that holds the response, else the
 * `file`; and `rank` if Marvin's has further axes of extent 1, up to that rank, or if it is 0 up to the data's.
 * - "generation", for a SequenceGeneration layer: {map2char, length, seed, result}. */
TALUS_API talus_status talus_marvin_describe(const char *path, const talus_model_options *options, char **json);

/* Writes a .tensor file, whatever its extension, with an unnamed record for each array. */
TALUS_API talus_status talus_marvin_write_tensors(const talus_array *const *arrays, int32_t count, const char *path);

#ifdef __cplusplus
}
#endif
#endif
