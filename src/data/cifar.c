/* CIFAR's binary files, which have no header. */
#include "data/sources.h"

#include <string.h>

enum { SIDE = 32, IMAGE_BYTES = 3 * SIDE * SIDE, CLASSES = 10, COARSE_CLASSES = 20, FINE_CLASSES = 100 };

static bool has_labels(const unsigned char *record, int label_count) {
    return label_count == 1 ? record[0] < CLASSES : record[0] < COARSE_CLASSES && record[1] < FINE_CLASSES;
}

/* Nothing in the content marks such a file, so here the name must agree too. */
int tl_cifar_label_count(const tl_source *source) {
    const char *extension = strrchr(source->name, '.');
    if (!extension || strcmp(extension, ".bin") != 0 || source->gzipped || source->stored_size <= IMAGE_BYTES)
        return 0;
    for (int count = 1; count <= 2; count++)
        if (source->stored_size % (IMAGE_BYTES + count) == 0 && has_labels(source->start.data, count))
            return count;
    return 0;
}

static talus_status read_records(tl_source *source, int label_count, bool is_coarse, tl_column *images,
                                 tl_column *labels) {
    unsigned char record[2 + IMAGE_BYTES];
    for (long long number = 0;; number++) {
        size_t got;
        TL_TRY(tl_source_read_some(source, record, 1, &got));
        if (got == 0)
            return tl_source_finish(source);
        TL_TRY(tl_source_read(source, record + 1, (size_t)label_count + IMAGE_BYTES - 1, "last record"));
        if (!has_labels(record, label_count))
            return tl_damaged(source, "item %lld has a label that CIFAR-%d does not", number,
                              label_count == 1 ? CLASSES : FINE_CLASSES);
        TL_TRY(tl_spool_append(&images->spool, record + label_count, IMAGE_BYTES));
        TL_TRY(tl_spool_append(&labels->spool, record + (label_count == 2 && !is_coarse), 1));
        labels->array.shape.dims[0] = ++images->array.shape.dims[0];
    }
}

talus_status tl_add_cifar(tl_dataset *dataset, tl_texts paths, int label_count, bool is_coarse) {
    tl_column *images, *labels;
    TL_TRY(tl_add_column(dataset, paths.values[0], &images));
    TL_TRY(tl_add_column(dataset, paths.values[0], &labels));
    images->array = (tl_array){.dtype = TALUS_U8, .shape = TL_SHAPE(0, 3, SIDE, SIDE)};
    labels->array = (tl_array){.dtype = TALUS_U8, .shape = TL_SHAPE(0)};
    for (int64_t i = 0; i < paths.count; i++) {
        TL_TRY(tl_note_file(dataset, paths.values[i]));
        tl_source source;
        talus_status status = tl_source_open(&source, paths.values[i], NULL);
        if (status == TALUS_OK)
            status = read_records(&source, label_count, is_coarse, images, labels);
        tl_source_close(&source);
        TL_TRY(status);
    }
    dataset->classes = label_count == 1 ? CLASSES : is_coarse ? COARSE_CLASSES : FINE_CLASSES;
    TL_TRY(tl_finish_column(dataset, images));
    return tl_finish_column(dataset, labels);
}
