#include "data/known.h"

#include "core/csv/cells.h"
#include "core/numbers.h"
#include "core/suggest.h"
#include "data/fetch/folder.h"
#include "data/sources.h"

#include <string.h>

enum { MOST_FILES = 5, MOST_NAME_BYTES = 1 << 16 };

struct tl_known_dataset {
    const char *names[2]; /* the second may be NULL */
    const char *folder;
    const char *package;              /* Debian's, or NULL */
    const char *files[2][MOST_FILES]; /* by split, without ".gz": IDX inputs and labels, or CIFAR's records */
    int cifar_labels;
    bool is_coarse;
    int classes;
    const char *const *class_names; /* or NULL */
    const char *names_file;         /* or NULL */
};

static const char *const garments[] = {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                                       "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};

#define IDX_FILES                                                                                                      \
    .files = {{"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},                                                  \
              {"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}}
#define CIFAR_100_FILES .files = {{"train.bin"}, {"test.bin"}}, .cifar_labels = 2

static const tl_known_dataset datasets[] = {
    {{"mnist"}, "mnist", IDX_FILES, .classes = 10},
    {{"fashion-mnist"}, "fashion-mnist", "dataset-fashion-mnist", IDX_FILES, .classes = 10, .class_names = garments},
    {{"cifar10", "cifar-10"},
     "cifar-10",
     .files = {{"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin"},
               {"test_batch.bin"}},
     .cifar_labels = 1,
     .classes = 10,
     .names_file = "batches.meta.txt"},
    {{"cifar100", "cifar-100"}, "cifar-100", CIFAR_100_FILES, .classes = 100, .names_file = "fine_label_names.txt"},
    {{"cifar100-coarse", "cifar-100-coarse"},
     "cifar-100",
     CIFAR_100_FILES,
     .is_coarse = true,
     .classes = 20,
     .names_file = "coarse_label_names.txt"},
};

const tl_known_dataset *tl_known_find(const char *name) {
    for (int i = 0; i < TL_LENGTH(datasets); i++)
        for (int j = 0; j < 2; j++)
            if (datasets[i].names[j] && strcmp(datasets[i].names[j], name) == 0)
                return &datasets[i];
    return NULL;
}

const char *tl_known_nearest(const char *name) {
    tl_suggestion suggestion = {.word = name};
    for (int i = 0; i < TL_LENGTH(datasets); i++)
        tl_suggestion_offer(&suggestion, datasets[i].names[0]);
    return suggestion.nearest;
}

/* With ".gz" unless it exists without. NULL if memory runs out. */
static const char *path_of(tl_arena *arena, const char *folder, const char *file) {
    const char *path = folder ? tl_arena_format(arena, "%s/%s", folder, file) : NULL;
    return !path || tl_file_exists(path) ? path : tl_arena_format(arena, "%s.gz", path);
}

static bool is_in(const tl_known_dataset *known, const char *folder, tl_split split) {
    tl_arena arena = {0};
    const char *path = path_of(&arena, folder, known->files[split][0]);
    bool exists = path && tl_file_exists(path);
    tl_arena_release(&arena);
    return exists;
}

const tl_known_dataset *tl_known_in_folder(const char *folder) {
    for (int i = 0; i < TL_LENGTH(datasets); i++)
        if (is_in(&datasets[i], folder, TL_SPLIT_TRAIN) && is_in(&datasets[i], folder, TL_SPLIT_TEST))
            return &datasets[i];
    return NULL;
}

static const char *usual_folder(tl_arena *arena, const tl_known_dataset *known, tl_split split) {
    const char *home = tl_data_folder(arena);
    const char *fetched = home ? tl_arena_format(arena, "%s/%s", home, known->folder) : NULL;
    if (tl_environment("TALUS_DATA") || is_in(known, fetched, split))
        return fetched;
    return tl_arena_format(arena, "/usr/share/datasets/%s", known->folder);
}

static talus_status refuse_missing(const tl_known_dataset *known, const char *path) {
    const char *package = known->package;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: no such file; run \"talus fetch %s\"%s%s%s, or set TALUS_DATA to the folder that holds the "
                   "folder %s",
                   path, known->folder, package ? " or \"sudo apt-get install " : "", package ? package : "",
                   package ? "\"" : "", known->folder);
}

/* One on each line. Without the file, or with a wrong one, the classes go by their numbers. */
static void read_class_names(tl_dataset *dataset, const char *path) {
    tl_text file = {0}, name = {0};
    const char **names = tl_arena_alloc(&dataset->arena, (size_t)dataset->classes, sizeof *names);
    int64_t count = 0;
    if (path && names && tl_file_read(path, MOST_NAME_BYTES, &file) == TALUS_OK)
        for (const char *line = tl_text_string(&file); *(line += strspn(line, "\r\n")) && count < dataset->classes;) {
            tl_cell cell = {line, strcspn(line, "\r\n"), 0};
            tl_cell_text(&cell, &name);
            count += (names[count] = tl_arena_format(&dataset->arena, "%s", tl_text_string(&name))) != NULL;
            line += cell.length;
        }
    if (count == dataset->classes)
        dataset->class_names = (tl_texts){count, names};
    tl_text_release(&file);
    tl_text_release(&name);
}

talus_status tl_add_known(tl_dataset *dataset, const tl_known_dataset *known, const char *folder, tl_split split) {
    folder = folder ? folder : usual_folder(&dataset->arena, known, split);
    const char *paths[MOST_FILES];
    int count = 0;
    for (; count < MOST_FILES && known->files[split][count]; count++) {
        if (!(paths[count] = path_of(&dataset->arena, folder, known->files[split][count])))
            return tl_out_of_memory();
        if (!tl_file_exists(paths[count]))
            return refuse_missing(known, paths[count]);
    }
    if (known->cifar_labels > 0)
        TL_TRY(tl_add_cifar(dataset, (tl_texts){count, paths}, known->cifar_labels, known->is_coarse));
    for (int i = 0; i < count && known->cifar_labels == 0; i++)
        TL_TRY(tl_add_file(dataset, paths[i], NULL));
    dataset->classes = known->classes;
    if (known->class_names)
        dataset->class_names = (tl_texts){known->classes, known->class_names};
    if (known->names_file)
        read_class_names(dataset, path_of(&dataset->arena, folder, known->names_file));
    return TALUS_OK;
}
