/* NumPy's .npz: a zip archive with NAME.npy for each array. */
#include "core/arrays/zip.h"

#include "core/numbers.h"

#include <string.h>

static const char suffix[] = ".npy";

/* Other zip archives that people are likely to offer, by a name in them. */
static const struct {
    const char *name, *what, *remedy;
} strangers[] = {
    {"data.pkl", "a PyTorch checkpoint, which is a pickle that talus never loads",
     "save it with safetensors.torch.save_file"},
    {"xl/workbook", "an Excel workbook", "save the sheet as CSV"},
    {"", "a zip archive with no .npy file in it", "unzip it"},
};

static bool recognise(tl_bytes start) {
    uint64_t signature = start.size >= 4 ? tl_little_endian(start.data, 4) : 0;
    return signature == TL_ZIP_LOCAL || signature == TL_ZIP_END;
}

static bool is_array(const tl_zip_entry *entry) {
    size_t length = strlen(entry->name);
    bool is_resource_fork = strncmp(entry->name, "__MACOSX/", strlen("__MACOSX/")) == 0;
    return length >= strlen(suffix) && strcmp(entry->name + length - strlen(suffix), suffix) == 0 && !is_resource_fork;
}

static talus_status refuse_stranger(const tl_zip *zip) {
    for (int kind = 0; kind < TL_LENGTH(strangers); kind++)
        for (int i = 0; i < zip->count; i++)
            if (strstr(zip->entries[i].name, strangers[kind].name))
                return tl_fail(TALUS_BAD_INPUT, "%s: is %s; %s", zip->source->name, strangers[kind].what,
                               strangers[kind].remedy);
    return TALUS_OK;
}

/* Leaves the archive with the entries of `file`'s arrays alone, in the same order. */
static talus_status list_arrays(tl_zip *zip, tl_source *source, tl_safetensors *file) {
    TL_TRY(tl_zip_open(zip, source));
    file->tensors = tl_arena_alloc(&file->arena, (size_t)zip->count + 1, sizeof *file->tensors);
    if (!file->tensors)
        return tl_out_of_memory();
    for (int i = 0; i < zip->count; i++) {
        const tl_zip_entry *entry = &zip->entries[i];
        if (!is_array(entry))
            continue;
        const char *name =
            tl_arena_format(&file->arena, "%.*s", (int)(strlen(entry->name) - strlen(suffix)), entry->name);
        if (!name)
            return tl_out_of_memory();
        zip->entries[file->tensor_count] = *entry;
        file->tensors[file->tensor_count++].name = name;
    }
    return file->tensor_count > 0 ? TALUS_OK : refuse_stranger(zip);
}

static talus_status read_npy(tl_source *source, tl_array *array) {
    return tl_npy_format.recognise(source->start) ? tl_npy_format.read(source, array)
                                                  : tl_damaged(source, "it does not begin as a .npy file does");
}

static talus_status read_member(tl_zip *zip, const tl_safetensors *file, int index, tl_array *array) {
    const tl_source *source = zip->source;
    const char *name = source->member
                           ? source->name
                           : tl_arena_format(&zip->arena, "%s:%.200s", source->name, file->tensors[index].name);
    return name ? tl_zip_read(zip, &zip->entries[index], name, read_npy, array) : tl_out_of_memory();
}

static talus_status read_one(tl_source *source, tl_array *array) {
    tl_zip zip;
    tl_safetensors listed = {0};
    int index = 0;
    talus_status status = list_arrays(&zip, source, &listed);
    if (status == TALUS_OK)
        status = tl_source_choose(source, &listed, &index);
    if (status == TALUS_OK)
        status = read_member(&zip, &listed, index, array);
    tl_safetensors_release(&listed);
    tl_zip_close(&zip);
    return status;
}

static talus_status read_named(tl_source *source, bool with_data, tl_safetensors *file) {
    tl_zip zip;
    talus_status status = list_arrays(&zip, source, file);
    for (int i = 0; with_data && status == TALUS_OK && i < file->tensor_count; i++)
        status = read_member(&zip, file, i, &file->tensors[i].array);
    tl_zip_close(&zip);
    return status;
}

static talus_status add_array(const tl_named_array *named, tl_text *directory, tl_encoded *encoded) {
    const char *name = tl_arena_format(&encoded->arena, "%s%s", named->name, suffix);
    tl_text header = {0};
    talus_status status = name ? tl_npy_format.write_header(&named->array, &header) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = tl_zip_add(encoded, directory, name, (tl_bytes){header.data, header.length},
                            (tl_bytes){named->array.data, tl_array_bytes(&named->array)});
    tl_text_release(&header);
    return status;
}

static talus_status encode(const tl_named_array *arrays, int count, tl_encoded *encoded) {
    tl_text directory = {0};
    talus_status status = TALUS_OK;
    for (int i = 0; i < count && status == TALUS_OK; i++)
        status = add_array(&arrays[i], &directory, encoded);
    if (status == TALUS_OK)
        status = tl_zip_finish(encoded, &directory, count);
    tl_text_release(&directory);
    return status;
}

const tl_array_format tl_npz_format = {
    .recognise = recognise, .read = read_one, .read_named = read_named, .extensions = {".npz"}, .encode = encode};
