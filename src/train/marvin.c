/* The public calls for Marvin's files. */
#include "core/records.h"
#include "formats/readers.h"
#include "train/handles.h"

#include <stdlib.h>

talus_status talus_marvin_describe(const char *path, const talus_model_options *options, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(path);
    talus_model_options given;
    TL_TRY(tl_model_options_read(options, &given));
    json_t *job = NULL;
    TL_TRY(tl_marvin_read_job(path, &(tl_read_options){given.settings, (int)given.setting_count}, &job));
    *json = json_dumps(job, JSON_COMPACT);
    json_decref(job);
    return *json ? TALUS_OK : tl_out_of_memory();
}

talus_status talus_marvin_write_tensors(const talus_array *const *arrays, int32_t count, const char *path) {
    TL_REQUIRE(arrays);
    TL_REQUIRE(path);
    TL_TRY(tl_check_range("count", count, TL_MAX_RECORDS));
    for (int i = 0; i < count; i++) {
        TL_REQUIRE(arrays[i]);
        if (arrays[i]->array.dtype == TALUS_BF16)
            return tl_fail(TALUS_BAD_INPUT, "%s: Marvin's files have no bf16; give f32", path);
    }
    tl_named_array *records = calloc((size_t)count + 1, sizeof *records);
    if (!records)
        return tl_out_of_memory();
    for (int i = 0; i < count; i++)
        records[i] = (tl_named_array){"", arrays[i]->array};
    talus_status status = tl_records_write(path, records, count);
    free(records);
    return status;
}
