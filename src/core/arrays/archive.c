#include "core/archive.h"

#include "core/arrays/format.h"
#include "core/records.h"
#include "core/suggest.h"

#include <string.h>

talus_status tl_archive_split(const char *path, tl_arena *arena, const char **file, const char **name) {
    *file = path;
    *name = NULL;
    if (!strchr(path, ':') || tl_file_exists(path))
        return TALUS_OK;
    char *copy = tl_arena_copy(arena, path, strlen(path) + 1);
    if (!copy)
        return tl_out_of_memory();
    for (char *colon = strchr(copy, ':'); colon; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (tl_file_exists(copy) && !tl_file_is_folder(copy)) {
            *file = copy;
            *name = colon + 1;
            break;
        }
        *colon = ':';
    }
    return TALUS_OK;
}

bool tl_archive_recognised(tl_bytes start) {
    return tl_npz_format.recognise(start) || tl_hdf5_format.recognise(start);
}

/* The source is a file of several arrays, or names one that it lacks. */
static talus_status refuse_choice(const tl_source *source, const tl_safetensors *listed) {
    enum { SHOWN = 8 };
    tl_suggestion suggestion = {.word = source->member ? source->member : ""};
    tl_text names = {0};
    for (int i = 0; i < listed->tensor_count; i++) {
        tl_suggestion_offer(&suggestion, listed->tensors[i].name);
        if (i <= SHOWN)
            tl_text_printf(&names, i == SHOWN ? "%s..." : "%s\"%.100s\"", i ? ", " : "", listed->tensors[i].name);
    }
    if (source->member)
        tl_set_message("%s: the file has no such array, but %s%s", source->name, tl_text_string(&names),
                       suggestion.nearest ? tl_did_you_mean(suggestion.nearest).text : "; name one of those");
    else
        tl_set_message("%s: holds %d arrays (%s) where one is wanted; name one, as in %s:%.100s", source->name,
                       listed->tensor_count, tl_text_string(&names), source->name, listed->tensors[0].name);
    tl_text_release(&names);
    return TALUS_BAD_INPUT;
}

talus_status tl_source_choose(const tl_source *source, const tl_safetensors *listed, int *index) {
    *index = 0;
    if (listed->tensor_count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: holds no arrays of numbers; check that it is the right file",
                       source->name);
    if (!source->member)
        return listed->tensor_count == 1 ? TALUS_OK : refuse_choice(source, listed);
    for (; *index < listed->tensor_count; ++*index)
        if (strcmp(listed->tensors[*index].name, source->member) == 0)
            return TALUS_OK;
    return refuse_choice(source, listed);
}

static const tl_array_format *format_of_names(const tl_source *source) {
    const tl_array_format *format = tl_format_of_content(source->start);
    bool is_unnamed = format == &tl_tensor_format && !tl_records_named(source->start);
    return format && format->read_named && !source->member && !is_unnamed ? format : NULL;
}

static talus_status copy_names(const tl_safetensors *listed, tl_arena *arena, const char ***names, int *count) {
    *names = (const char **)tl_arena_alloc(arena, (size_t)listed->tensor_count + 1, sizeof **names);
    for (; *names && *count < listed->tensor_count; ++*count)
        if (!((*names)[*count] = tl_arena_format(arena, "%s", listed->tensors[*count].name)))
            return tl_out_of_memory();
    return *names ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_array_members(const char *path, tl_arena *arena, const char ***names, int *count) {
    *names = NULL;
    *count = 0;
    if (!tl_file_is_regular(path)) /* a pipe can be read only once */
        return TALUS_OK;
    tl_source source;
    tl_safetensors listed = {0};
    talus_status status = tl_source_open(&source, path, NULL);
    const tl_array_format *format = status == TALUS_OK ? format_of_names(&source) : NULL;
    if (format && !format->first_stands_for_all)
        status = format->read_named(&source, false, &listed);
    if (status == TALUS_OK)
        status = copy_names(&listed, arena, names, count);
    tl_safetensors_release(&listed);
    tl_source_close(&source);
    return status;
}

static talus_status read_as_one(tl_source *source, tl_safetensors *file) {
    file->tensors = tl_arena_alloc(&file->arena, 1, sizeof *file->tensors);
    const char *name = tl_arena_format(&file->arena, "%s", source->member ? source->member : TL_UNNAMED_ARRAY);
    if (!file->tensors || !name)
        return tl_out_of_memory();
    file->tensors[file->tensor_count++].name = name;
    return tl_array_read_source(source, &file->tensors[0].array);
}

talus_status tl_archive_read(const char *path, tl_safetensors *file) {
    *file = (tl_safetensors){0};
    tl_source source;
    talus_status status = tl_source_open(&source, path, NULL);
    if (status == TALUS_OK) {
        const tl_array_format *format = format_of_names(&source);
        status = format ? format->read_named(&source, true, file) : read_as_one(&source, file);
    }
    tl_source_close(&source);
    if (status != TALUS_OK)
        tl_safetensors_release(file);
    return status;
}
