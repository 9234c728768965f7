/* Folders of photos. */
#include "core/csv/cells.h"
#include "core/numbers.h"
#include "core/os/disk.h"
#include "data/names.h"
#include "data/photos/photo.h"
#include "data/sources.h"

#include <stdlib.h>
#include <string.h>

/* The depth also ends a loop of links. Checking more files would delay the start by seconds. */
enum { MOST_DEPTH = 16, MOST_CHECKED = 20000 };

static const char *const test_folders[] = {"test", "val", "valid", "validation"};

typedef struct walk {
    tl_dataset *dataset;
    int64_t count, strays;
    const char **photos, *first_stray;
} walk;

static const char *join(tl_arena *arena, const char *folder, const char *name) {
    return tl_arena_format(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

static talus_status add_photo(walk *self, const char *path) {
    self->photos = tl_arena_grow(&self->dataset->arena, self->photos, (size_t)self->count, sizeof path);
    if (!path || !self->photos)
        return tl_out_of_memory();
    self->photos[self->count++] = path;
    return TALUS_OK;
}

static void skip(walk *self, const char *folder, const char *name) {
    if (self->strays++ == 0)
        self->first_stray = join(&self->dataset->arena, folder, name);
}

/* What systems and tools leave behind, such as macOS's "._photo.jpg", which is no photo. */
static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 || strcmp(name, "@eaDir") == 0;
}

static talus_status walk_folder(walk *self, const char *folder, int depth) {
    if (depth > MOST_DEPTH)
        return tl_fail(TALUS_BAD_INPUT, "%s: is more than %d folders deep; look for a link that leads back up", folder,
                       MOST_DEPTH);
    tl_arena listing = {0}, *arena = &self->dataset->arena;
    tl_entry *entries;
    int64_t count;
    talus_status status = tl_folder_list(folder, &listing, &entries, &count);
    for (int64_t i = 0; i < count && status == TALUS_OK; i++) {
        const char *name = entries[i].name, *inner = entries[i].is_folder ? join(&listing, folder, name) : NULL;
        if (is_hidden(name) || (!entries[i].is_folder && !tl_is_photo_name(name, strlen(name))))
            skip(self, folder, name);
        else if (entries[i].is_folder)
            status = inner ? walk_folder(self, inner, depth + 1) : tl_out_of_memory();
        else if (entries[i].is_file)
            status = add_photo(self, join(arena, folder, name));
        else
            status = tl_fail(TALUS_BAD_INPUT, "%s/%s: is a broken link, or no plain file; remove it", folder, name);
    }
    tl_arena_release(&listing);
    return status;
}

talus_status tl_add_photo_files(tl_dataset *dataset, const char *name, tl_texts paths) {
    for (int64_t i = 0; i < paths.count; i += tl_ceil_div(paths.count, MOST_CHECKED))
        TL_TRY(tl_photo_check(paths.values[i]));
    tl_column *column;
    TL_TRY(tl_add_column(dataset, name, &column));
    column->array = (tl_array){.dtype = TALUS_U8, .shape = TL_SHAPE(paths.count)};
    column->photos = paths.values;
    return TALUS_OK;
}

static talus_status finish(const walk *self, const char *name, const tl_notices *notices) {
    if (self->count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: holds no JPEG or PNG images%s%s; check the folder", name,
                       self->first_stray ? ", only files such as " : "", self->first_stray ? self->first_stray : "");
    if (self->first_stray)
        tl_notify(notices, "%s: skipped %lld stray file%s%s %s", name, (long long)self->strays,
                  self->strays == 1 ? "" : "s", self->strays == 1 ? ":" : ", such as", self->first_stray);
    return tl_add_photo_files(self->dataset, name, (tl_texts){self->count, self->photos});
}

talus_status tl_add_photos(tl_dataset *dataset, const char *name, tl_texts paths, const tl_notices *notices) {
    walk self = {.dataset = dataset};
    for (int64_t i = 0; i < paths.count; i++) {
        const char *path = paths.values[i];
        if (tl_file_exists(path) && !tl_file_is_folder(path) && !tl_file_is_regular(path))
            return tl_fail(TALUS_BAD_INPUT, "%s: a photo cannot come through a pipe; save it as a file", path);
        TL_TRY(tl_file_is_folder(path) ? walk_folder(&self, path, 0)
                                       : add_photo(&self, tl_arena_format(&dataset->arena, "%s", path)));
    }
    return finish(&self, name, notices);
}

/* NULL unless the folder has one named "train" and one for testing. */
static const char *split_folder(tl_arena *arena, const char *path, tl_split split) {
    const char *train = join(arena, path, "train");
    for (int i = 0; i < TL_LENGTH(test_folders) && train && tl_file_is_folder(train); i++) {
        const char *test = join(arena, path, test_folders[i]);
        if (test && tl_file_is_folder(test))
            return split == TL_SPLIT_TRAIN ? train : test;
    }
    return NULL;
}

bool tl_folder_has_test_split(const char *path) {
    tl_arena arena = {0};
    bool has = split_folder(&arena, path, TL_SPLIT_TEST) != NULL;
    tl_arena_release(&arena);
    return has;
}

static int by_class_name(const void *a, const void *b) {
    return tl_compare_class_names(((const tl_entry *)a)->name, ((const tl_entry *)b)->name);
}

/* A folder's name may be any bytes, but a class's is stored as UTF-8. */
static const char *class_name_of(tl_arena *arena, const char *folder) {
    tl_text text = {0};
    tl_cell_text(&(tl_cell){folder, strlen(folder), 0}, &text);
    const char *name = text.failed ? NULL : tl_arena_format(arena, "%s", text.data);
    tl_text_release(&text);
    return name;
}

/* Fills `ends` with the number of photos up to each class's last, and names the classes. */
static talus_status walk_classes(walk *self, const char *path, const tl_notices *notices, int64_t **ends) {
    tl_arena *arena = &self->dataset->arena;
    tl_entry *entries;
    int64_t count, classes = 0;
    TL_TRY(tl_folder_list(path, arena, &entries, &count));
    const char **names = tl_arena_alloc(arena, (size_t)count + 1, sizeof *names);
    if (!names || !(*ends = tl_arena_alloc(arena, (size_t)count + 1, sizeof **ends)))
        return tl_out_of_memory();
    if (count > 1)
        qsort(entries, (size_t)count, sizeof *entries, by_class_name);
    for (int64_t i = 0, before = 0; i < count; i++, before = self->count) {
        if (!entries[i].is_folder || is_hidden(entries[i].name)) {
            skip(self, path, entries[i].name);
            continue;
        }
        const char *folder = join(arena, path, entries[i].name);
        names[classes] = class_name_of(arena, entries[i].name);
        TL_TRY(folder && names[classes] ? walk_folder(self, folder, 1) : tl_out_of_memory());
        if (self->count > before)
            (*ends)[classes++] = self->count;
        else
            tl_notify(notices, "%s: holds no JPEG or PNG images, so it is no class", folder);
    }
    self->dataset->classes = classes;
    self->dataset->class_names = (tl_texts){classes, names};
    self->dataset->labels_are_names = true;
    return TALUS_OK;
}

talus_status tl_add_class_folders(tl_dataset *dataset, const char *path, const tl_data_request *request) {
    const char *inner = split_folder(&dataset->arena, path, request->split);
    path = inner ? inner : path;
    if (request->column_names.count == 1)
        return tl_add_photos(dataset, path, (tl_texts){1, &path}, request->notices);
    walk self = {.dataset = dataset};
    int64_t *ends;
    TL_TRY(walk_classes(&self, path, request->notices, &ends));
    if (self.count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: has no sub-folders of JPEG or PNG images; make one for each class", path);
    TL_TRY(finish(&self, path, request->notices));
    tl_column *labels;
    TL_TRY(tl_add_column(dataset, path, &labels));
    TL_TRY(tl_array_create(TALUS_I32, &TL_SHAPE(self.count), &labels->array));
    for (int64_t item = 0, label = 0; item < self.count; item++)
        ((int32_t *)labels->array.data)[item] = (int32_t)(label += item == ends[label]);
    return TALUS_OK;
}
