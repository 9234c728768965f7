/* talus convert. */
#include "job.h"

static talus_status run(const cli_args *args, json_t *result) {
    char *summary;
    CLI_TRY(talus_convert(args->operands[0], args->operands[1], &summary));
    json_t *arrays = json_loads(summary, 0, NULL);
    talus_free(summary);
    size_t count = json_array_size(arrays);
    cli_note(args, "wrote %zu array%s to %s", count, count == 1 ? "" : "s", args->operands[1]);
    json_object_set_new(result, "arrays", arrays);
    return TALUS_OK;
}

const cli_command cli_convert = {
    .name = "convert",
    .operands = "IN[:NAME] OUT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Write arrays in another format: .npy, .npz, .safetensors, .h5, .tensor, .csv, .mtx or .idx",
    .example = "talus convert digits.h5:data digits.npy",
    .flags = (const cli_flag[]){{0}},
    .run = run,
};
