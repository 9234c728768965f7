/* The readers behind formats.h. Each fills a new model, and may change the JSON that it is given. */
#pragma once

#include "core/safetensors.h"
#include "formats/json_keys.h"

/* talus JSON. The schema's test reads these tables too. */
extern const tl_key tl_model_keys[], tl_input_keys[], tl_common_layer_keys[], tl_block_keys[], tl_block_use_keys[];
talus_status tl_read_talus_json(json_t *root, const tl_read_options *options, tl_model *model);

/* Its lists of layers: gives a name to each entry that has none. */
talus_status tl_name_layers(json_t *root);
/* Gives a block's list with the arguments `with`, which may be NULL, in place of their names. The caller releases it,
 * even after a failure. Each value copied is taken from `budget`. */
talus_status tl_open_block(json_t *blocks, const char *name, json_t *with, int64_t *budget, json_t **list);
/* Adds the named layers to the model, with blocks written out, and links them. */
talus_status tl_read_layers(json_t *root, tl_model *model);

/* Its "loss" or "metrics", which may be NULL. */
talus_status tl_read_measures(const tl_key_reader *reader, json_t *value, bool are_losses);
bool tl_write_measures(const tl_model *model, json_t *root);

/* The caller releases `*root`. */
talus_status tl_parse_either_dialect(const char *source, const char *text, size_t length, json_t **root);

/* What talus_marvin_describe gives, as a tree that the caller releases. */
talus_status tl_marvin_read_job(const char *path, const tl_read_options *options, json_t **job);
bool tl_is_marvin_json(const json_t *root);
talus_status tl_read_marvin_json(json_t *root, const tl_read_options *options, tl_model *model);

/* Whether a safetensors file says that it is a .talus file. */
bool tl_is_talus_file(const tl_safetensors *file);
/* Checks the version and the checksum, and reads the definition alone. */
talus_status tl_read_talus_definition(const char *path, const tl_safetensors *file, const tl_read_options *options,
                                      tl_model **model);
talus_status tl_read_talus_file(const char *path, const tl_safetensors *file, const tl_read_options *options,
                                tl_model **model);

/* Checks a tensor of the file `path` against a parameter, and copies it to its values or one of its states. */
talus_status tl_check_tensor(const tl_model *model, const tl_parameter *parameter, const char *path, const char *name,
                             const tl_array *tensor);
talus_status tl_take_tensor(const tl_model *model, const tl_parameter *parameter, const tl_array *tensor, void **to);
