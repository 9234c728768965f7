/* From what the user wrote to the kind of source that it names. Content decides, not the extension. */
#include "core/archive.h"
#include "core/os/machine.h"
#include "core/suggest.h"
#include "data/known.h"
#include "data/photos/photo.h"
#include "data/sources.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char forms[] = "give a CSV, a folder of photos, an .npz or HDF5 file, array files as INPUTS,LABELS, or a "
                            "name such as fashion-mnist";

/* Fitting and splitting may each make a copy, and the model needs room too. */
static talus_status begin(const tl_data_request *request, tl_dataset *dataset) {
    *dataset = (tl_dataset){.memory = request->memory};
    if (request->memory > 0)
        return TALUS_OK;
    const char *stated = tl_environment("TALUS_DATA_MEMORY"), *units = "KMGT";
    if (!stated) {
        dataset->memory = tl_available_memory() / 4;
        return TALUS_OK;
    }
    char *end;
    unsigned long long number = strtoull(stated, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!isdigit((unsigned char)*stated) || (*end && (!unit || end[1] || number >> 22)))
        return tl_fail(TALUS_BAD_INPUT, "TALUS_DATA_MEMORY is \"%s\"; give a size such as 500M or 2G", stated);
    dataset->memory = number << (unit ? 10 * (unit - units + 1) : 0);
    return TALUS_OK;
}

static bool names_something(tl_dataset *dataset, const char *path) {
    const char *file = path, *member;
    return tl_archive_split(path, &dataset->arena, &file, &member) == TALUS_OK && tl_file_exists(file);
}

/* Paths may hold commas themselves: a dividing one is the first that follows the name of something. */
static const char *take_path(tl_dataset *dataset, const char **rest) {
    const char *start = *rest, *comma = strchr(start, ',');
    for (const char *end = comma; end && !tl_file_exists(start); end = strchr(end + 1, ',')) {
        const char *path = tl_arena_format(&dataset->arena, "%.*s", (int)(end - start), start);
        *rest = end + 1;
        if (!path || names_something(dataset, path))
            return path;
    }
    if (!comma || names_something(dataset, start)) {
        *rest = NULL;
        return start;
    }
    *rest = comma + 1;
    return tl_arena_format(&dataset->arena, "%.*s", (int)(comma - start), start);
}

static talus_status split_paths(tl_dataset *dataset, const char *source, tl_texts *paths) {
    const char **found = NULL;
    size_t count = 0;
    const char *rest = source;
    do {
        rest += count > 0 && !tl_file_exists(rest) ? strspn(rest, " ") : 0;
        found = tl_arena_grow(&dataset->arena, found, count, sizeof *found);
        if (!found || !(found[count] = take_path(dataset, &rest)))
            return tl_out_of_memory();
        if (!*found[count])
            return tl_fail(TALUS_BAD_INPUT, "\"%s\" lacks a file's name; write INPUTS,LABELS with no space", source);
        count++;
    } while (rest);
    *paths = (tl_texts){(int64_t)count, found};
    return TALUS_OK;
}

static talus_status add_only_file(tl_dataset *dataset, tl_source *source, const tl_data_request *request) {
    tl_texts paths = {1, &source->name};
    if (tl_archive_recognised(source->start))
        return tl_add_archives(dataset, paths, request);
    tl_list_kind list = tl_list_kind_of(source->start);
    if (list == TL_LIST_OF_ARCHIVES) {
        TL_TRY(tl_read_list(dataset, source, &paths));
        return tl_add_archives(dataset, paths, request);
    }
    if (tl_cifar_label_count(source) > 0)
        return tl_add_cifar(dataset, paths, tl_cifar_label_count(source), false);
    if (list == TL_NO_LIST && tl_source_is_table(source))
        return tl_add_table(dataset, source, request);
    return tl_add_source(dataset, source);
}

static talus_status add_only_path(tl_dataset *dataset, const char *path, const tl_data_request *request) {
    if (tl_file_is_folder(path)) {
        const tl_known_dataset *known = tl_known_in_folder(path);
        if (known)
            return tl_add_known(dataset, known, path, request->split);
        return request->inputs_only ? tl_add_file(dataset, path, request->notices)
                                    : tl_add_class_folders(dataset, path, request);
    }
    if (!names_something(dataset, path) && !request->inputs_only) {
        const char *nearest = tl_known_nearest(path);
        return tl_fail(TALUS_BAD_INPUT, "%s: no such file or known data set%s%s", path,
                       nearest ? tl_did_you_mean(nearest).text : "; ", nearest ? "" : forms);
    }
    if (!tl_file_exists(path))
        return tl_add_file(dataset, path, request->notices);
    tl_source source;
    talus_status status = tl_source_open(&source, path, NULL);
    if (status == TALUS_OK)
        status = tl_note_file(dataset, path);
    if (status == TALUS_OK)
        status = add_only_file(dataset, &source, request);
    tl_source_close(&source);
    return status;
}

typedef enum file_kind { OTHER_FILE, PHOTOS, DATA_SET, CIFAR_10, CIFAR_100 } file_kind;

/* A pipe can be read only once, so it is taken for an array. */
static file_kind kind_of(tl_dataset *dataset, const char *path) {
    if (tl_file_is_folder(path) || tl_is_photo_name(path, strlen(path)))
        return PHOTOS;
    if (!tl_file_is_regular(path))
        return OTHER_FILE;
    tl_source source;
    file_kind kind = OTHER_FILE;
    const char **members;
    int count = 0;
    if (tl_source_open(&source, path, NULL) != TALUS_OK)
        kind = OTHER_FILE;
    else if (tl_photo_recognised(source.start))
        kind = PHOTOS;
    else if (tl_cifar_label_count(&source) > 0)
        kind = tl_cifar_label_count(&source) == 1 ? CIFAR_10 : CIFAR_100;
    else if (tl_archive_recognised(source.start) &&
             tl_array_members(path, &dataset->arena, &members, &count) == TALUS_OK)
        kind = count > 1 ? DATA_SET : OTHER_FILE;
    tl_source_close(&source);
    return kind;
}

static talus_status add_paths(tl_dataset *dataset, tl_texts paths, const tl_data_request *request) {
    const tl_known_dataset *known = paths.count == 1 ? tl_known_find(paths.values[0]) : NULL;
    if (known)
        return tl_add_known(dataset, known, NULL, request->split);
    file_kind kind = kind_of(dataset, paths.values[0]);
    if (kind == PHOTOS && request->inputs_only && request->input_count <= 1 && !tl_known_in_folder(paths.values[0]))
        return tl_add_photos(dataset, paths.values[0], paths, request->notices);
    if (paths.count == 1)
        return add_only_path(dataset, paths.values[0], request);
    if (kind == DATA_SET)
        return tl_add_archives(dataset, paths, request);
    if (kind == CIFAR_10 || kind == CIFAR_100)
        return tl_add_cifar(dataset, paths, kind == CIFAR_10 ? 1 : 2, false);
    for (int64_t i = 0; i < paths.count; i++)
        TL_TRY(tl_add_file(dataset, paths.values[i], request->notices));
    return TALUS_OK;
}

static talus_status add_and_close(tl_dataset *dataset, tl_texts paths, const tl_data_request *request) {
    talus_status status = add_paths(dataset, paths, request);
    if (status == TALUS_OK && dataset->feature_names.count == 0 && (request->target || request->features))
        status = tl_fail(TALUS_BAD_INPUT, "%s: is no table, so it has no columns to choose; leave out --%s",
                         paths.values[0], request->target ? "target" : "features");
    if (status == TALUS_OK)
        status = tl_regroup_columns(dataset, request);
    return tl_dataset_close_up(dataset, status, !request->inputs_only);
}

talus_status tl_dataset_open(const char *source, const tl_data_request *request, tl_dataset *dataset) {
    TL_TRY(begin(request, dataset));
    tl_texts paths;
    talus_status status = split_paths(dataset, source, &paths);
    return status == TALUS_OK ? add_and_close(dataset, paths, request) : tl_dataset_close_up(dataset, status, false);
}

talus_status tl_dataset_open_inputs(tl_texts paths, const tl_data_request *request, tl_dataset *dataset) {
    TL_TRY(begin(request, dataset));
    return add_and_close(dataset, paths, request);
}

bool tl_dataset_has_test_split(const char *source) {
    if (tl_known_find(source))
        return true;
    if (tl_file_is_folder(source))
        return tl_known_in_folder(source) || tl_folder_has_test_split(source);
    return tl_file_is_regular(source) && tl_archive_has_test_split(source);
}
