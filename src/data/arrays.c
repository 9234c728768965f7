/* Columns from array files, and from archives of named arrays. */
#include "core/archive.h"
#include "core/numbers.h"
#include "data/names.h"
#include "data/photos/photo.h"
#include "data/sources.h"

#include <string.h>
#include <strings.h>

/* What people call the inputs and the targets. The first two are those of a test split. */
static const char *const usual_names[][2] = {{"x_test", "y_test"},
                                             {"test_images", "test_labels"},
                                             {"x_train", "y_train"},
                                             {"train_images", "train_labels"},
                                             {"x", "y"},
                                             {"data", "label"},
                                             {"data", "labels"},
                                             {"data", "target"},
                                             {"images", "labels"},
                                             {"inputs", "labels"},
                                             {"inputs", "targets"},
                                             {"features", "labels"},
                                             {"arr_0", "arr_1"}};
enum { TEST_NAMES = 2 };

talus_status tl_add_source(tl_dataset *dataset, tl_source *source) {
    tl_texts photos = {1, &source->name};
    if (tl_list_kind_of(source->start) == TL_LIST_OF_PHOTOS) {
        TL_TRY(tl_read_list(dataset, source, &photos));
        return tl_add_photo_files(dataset, source->name, photos);
    }
    if (tl_photo_recognised(source->start))
        return tl_add_photos(dataset, source->name, photos, NULL);
    tl_column *column;
    TL_TRY(tl_add_column(dataset, source->name, &column));
    source->overflow = &column->spool;
    TL_TRY(tl_array_read_source(source, &column->array));
    return tl_finish_column(dataset, column);
}

talus_status tl_add_file(tl_dataset *dataset, const char *path, const tl_notices *notices) {
    if (tl_file_is_folder(path))
        return tl_add_photos(dataset, path, (tl_texts){1, &path}, notices);
    const char *file, *member;
    TL_TRY(tl_archive_split(path, &dataset->arena, &file, &member));
    TL_TRY(tl_note_file(dataset, file));
    tl_source source;
    talus_status status = tl_source_open(&source, path, NULL);
    if (status == TALUS_OK)
        status = tl_add_source(dataset, &source);
    tl_source_close(&source);
    return status;
}

/* Fills `found` with the members that have these names, in either case. */
static bool find_all(tl_texts members, const char *const *names, int64_t count, const char **found) {
    for (int64_t i = 0; i < count; i++) {
        found[i] = NULL;
        for (int64_t j = 0; j < members.count; j++)
            if (strcmp(members.values[j], names[i]) == 0 || (!found[i] && !strcasecmp(members.values[j], names[i])))
                found[i] = members.values[j];
        if (!found[i])
            return false;
    }
    return count > 0;
}

static talus_status list_members(const char *path, tl_arena *arena, tl_texts *members) {
    const char **names = NULL;
    int count = 0;
    talus_status status = tl_array_members(path, arena, &names, &count);
    *members = (tl_texts){count, names};
    return status;
}

bool tl_archive_has_test_split(const char *path) {
    tl_arena arena = {0};
    tl_texts members;
    const char *found[2];
    bool has_both = false;
    for (int i = list_members(path, &arena, &members) == TALUS_OK ? 0 : TEST_NAMES; i < TEST_NAMES; i++)
        has_both |=
            find_all(members, usual_names[i], 2, found) && find_all(members, usual_names[TEST_NAMES + i], 2, found);
    tl_arena_release(&arena);
    return has_both;
}

/* Gives how many there are, or 0. */
static int choose_members(tl_texts members, const tl_data_request *request, const char **chosen) {
    int64_t named = request->inputs_only ? request->input_count : request->column_names.count;
    if (find_all(members, request->column_names.values, named, chosen))
        return (int)named;
    int wanted = request->inputs_only || named == 1 ? 1 : 2, count = TL_LENGTH(usual_names);
    for (int i = 0; i < count; i++)
        if (find_all(members, usual_names[(i + (request->split == TL_SPLIT_TRAIN ? TEST_NAMES : 0)) % count], wanted,
                     chosen))
            return wanted;
    if (members.count != 1)
        return 0;
    chosen[0] = members.values[0];
    return 1;
}

static talus_status add_archive(tl_dataset *dataset, const char *path, const tl_data_request *request) {
    tl_texts members;
    TL_TRY(list_members(path, &dataset->arena, &members));
    const char *chosen[TL_MAX_COLUMNS];
    int count = choose_members(members, request, chosen);
    if (members.count == 0) {
        TL_TRY(tl_add_file(dataset, path, NULL)); /* for what it says of other files */
        return tl_fail(TALUS_BAD_INPUT, "%s: holds no named arrays; give .npz or HDF5 files", path);
    }
    if (count == 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: holds %s, but neither x and y nor data and label; choose as in %s:%s%s%s%s%s", path,
                       tl_names_label(members).text, path, members.values[0], request->inputs_only ? "" : ",",
                       request->inputs_only ? "" : path, request->inputs_only ? "" : ":",
                       request->inputs_only ? "" : members.values[1]);
    for (int i = 0; i < count; i++) {
        const char *name = tl_arena_format(&dataset->arena, "%s:%s", path, chosen[i]);
        TL_TRY(name ? tl_add_file(dataset, name, NULL) : tl_out_of_memory());
    }
    return TALUS_OK;
}

static talus_status append_part(const tl_array *part, int64_t first, void *context) {
    (void)first;
    tl_column *whole = context;
    whole->array.shape.dims[0] += part->shape.dims[0];
    return tl_spool_append(&whole->spool, part->data, tl_array_bytes(part));
}

static talus_status append_column(tl_dataset *dataset, int index, const tl_column *piece) {
    tl_column *whole = &dataset->columns[index];
    if (index == dataset->column_count) {
        const char *name = tl_arena_format(&dataset->arena, "%s and the rest", piece->name);
        TL_TRY(name ? tl_add_column(dataset, name, &whole) : tl_out_of_memory());
        whole->array = (tl_array){.dtype = piece->array.dtype, .shape = piece->array.shape};
        whole->array.shape.dims[0] = 0;
    }
    tl_shape item = tl_item_shape(&piece->array.shape), earlier = tl_item_shape(&whole->array.shape);
    if (piece->array.dtype != whole->array.dtype || !tl_shape_equal(&item, &earlier))
        return tl_fail(TALUS_BAD_INPUT, "%s: its items are %s %s, but those before are %s %s; save them all alike",
                       piece->name, tl_shape_label(&item).text, tl_dtype_name(piece->array.dtype),
                       tl_shape_label(&earlier).text, tl_dtype_name(whole->array.dtype));
    return tl_column_scan(piece, append_part, whole);
}

static talus_status append_archive(tl_dataset *dataset, const char *path, const tl_data_request *request) {
    tl_dataset piece = {.memory = dataset->memory / 4};
    TL_TRY(tl_dataset_close_up(&piece, add_archive(&piece, path, request), true));
    talus_status status = tl_note_file(dataset, path);
    if (dataset->column_count > 0 && piece.column_count != dataset->column_count)
        status = tl_fail(TALUS_BAD_INPUT, "%s: has other arrays than the files before it; save them all alike", path);
    for (int i = 0; i < piece.column_count && status == TALUS_OK; i++)
        status = append_column(dataset, i, &piece.columns[i]);
    tl_dataset_release(&piece);
    return status;
}

talus_status tl_add_archives(tl_dataset *dataset, tl_texts paths, const tl_data_request *request) {
    if (paths.count == 1)
        return add_archive(dataset, paths.values[0], request);
    for (int64_t i = 0; i < paths.count; i++)
        TL_TRY(append_archive(dataset, paths.values[i], request));
    for (int i = 0; i < dataset->column_count; i++)
        TL_TRY(tl_finish_column(dataset, &dataset->columns[i]));
    return TALUS_OK;
}
