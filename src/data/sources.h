/* The kinds of source, as open.c chooses among them. Each appends columns to a data set, which the caller releases
 * after a failure. */
#pragma once

#include "core/arrays/source.h"
#include "data/dataset.h"

/* dataset.c */

/* An empty column, whose spool has the name and the memory that is left. */
talus_status tl_add_column(tl_dataset *dataset, const char *name, tl_column **column);
/* Once the spool has all the items, or the array has: sets the array's data if they are in memory, and checks it. */
talus_status tl_finish_column(tl_dataset *dataset, tl_column *column);
talus_status tl_note_file(tl_dataset *dataset, const char *path);
/* Ends the making of a data set, and releases it if that failed. Inputs alone may each be one item with no item axis,
 * so their lengths are checked only when they are fitted. */
talus_status tl_dataset_close_up(tl_dataset *dataset, talus_status status, bool checks_lengths);

/* arrays.c */

/* An array file or "FILE:NAME"; a list of photos; or a folder of them. */
talus_status tl_add_file(tl_dataset *dataset, const char *path, const tl_notices *notices);
/* The same for a file that is open. */
talus_status tl_add_source(tl_dataset *dataset, tl_source *source);
/* Archives of named arrays, joined end to end. */
talus_status tl_add_archives(tl_dataset *dataset, tl_texts paths, const tl_data_request *request);
bool tl_archive_has_test_split(const char *path);

/* lists.c. Text that names a file on each line, or several with white space between. */

typedef enum tl_list_kind { TL_NO_LIST, TL_LIST_OF_PHOTOS, TL_LIST_OF_ARCHIVES } tl_list_kind;
tl_list_kind tl_list_kind_of(tl_bytes start);
/* A relative path is tried in the working folder, and then beside the list. */
talus_status tl_read_list(tl_dataset *dataset, tl_source *source, tl_texts *paths);

/* folders.c */

/* A folder with a sub-folder for each class, or with such folders for its splits. */
talus_status tl_add_class_folders(tl_dataset *dataset, const char *path, const tl_data_request *request);
bool tl_folder_has_test_split(const char *path);
/* One column of these photos, and of those in these folders. */
talus_status tl_add_photos(tl_dataset *dataset, const char *name, tl_texts paths, const tl_notices *notices);
/* One column of these files. */
talus_status tl_add_photo_files(tl_dataset *dataset, const char *name, tl_texts paths);

/* cifar.c. Records of one label (CIFAR-10) or two (CIFAR-100, coarse and then fine) and 3 x 32 x 32 bytes. */

/* 1 or 2 if the file's size and first bytes are those of such records, else 0. */
int tl_cifar_label_count(const tl_source *source);
talus_status tl_add_cifar(tl_dataset *dataset, tl_texts paths, int label_count, bool is_coarse);

/* table/table.c */
talus_status tl_add_table(tl_dataset *dataset, tl_source *source, const tl_data_request *request);

/* regroup.c. Applies each input's `rows` and `repeat`. */
talus_status tl_regroup_columns(tl_dataset *dataset, const tl_data_request *request);
