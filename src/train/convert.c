/* talus_convert. */
#include "core/archive.h"
#include "core/calls.h"

#include <jansson.h>

static json_t *describe(const tl_named_array *named) {
    json_t *shape = json_array(), *name = json_string(named->name); /* null if it is not UTF-8 */
    for (int axis = 0; axis < named->array.shape.rank; axis++)
        json_array_append_new(shape, json_integer(named->array.shape.dims[axis]));
    return json_pack("{s:o?, s:s, s:o}", "name", name, "dtype", tl_dtype_name(named->array.dtype), "shape", shape);
}

static talus_status summarise(const tl_safetensors *file, char **summary) {
    json_t *list = json_array();
    bool is_whole = true;
    for (int i = 0; i < file->tensor_count; i++)
        is_whole &= json_array_append_new(list, describe(&file->tensors[i])) == 0;
    *summary = is_whole ? json_dumps(list, 0) : NULL;
    json_decref(list);
    return *summary ? TALUS_OK : tl_out_of_memory();
}

static talus_status check_fit(const char *from, const char *to, const tl_safetensors *file) {
    if (file->tensor_count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: holds no arrays of numbers; check that it is the right file", from);
    if (file->tensor_count > 1 && !tl_archive_keeps_names(to))
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: holds %d arrays, and %s can hold one; name it, as in %s:%.100s, or write .npz, .h5 or .safetensors",
            from, file->tensor_count, to, from, file->tensors[0].name);
    return TALUS_OK;
}

talus_status talus_convert(const char *from, const char *to, char **summary) {
    if (summary)
        *summary = NULL;
    TL_REQUIRE(from);
    TL_REQUIRE(to);
    TL_TRY(tl_array_check_writable(to));
    tl_arena arena = {0};
    tl_safetensors file = {0};
    const char *path, *name;
    talus_status status = tl_archive_split(from, &arena, &path, &name);
    if (status == TALUS_OK && tl_file_same(path, to))
        status = tl_fail(TALUS_BAD_INPUT, "%s: is the file that is being read; write to another", to);
    if (status == TALUS_OK)
        status = tl_archive_read(from, &file);
    if (status == TALUS_OK)
        status = check_fit(from, to, &file);
    if (status == TALUS_OK)
        status = tl_archive_write(to, file.tensors, file.tensor_count);
    if (status == TALUS_OK && summary)
        status = summarise(&file, summary);
    tl_safetensors_release(&file);
    tl_arena_release(&arena);
    return status;
}
