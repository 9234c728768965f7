/* Data from tables, photos and the caller's own code. docs/data.md is the guide; talus.h has the rules. */
#ifndef TALUS_DATA_H
#define TALUS_DATA_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a table's target holds. The numbers are stable. */
typedef enum talus_task {
    TALUS_TASK_AUTO =
        0, /* as the model's loss needs; for a bundled model, classes unless the values are measurements */
    TALUS_TASK_CLASSIFY = 1,
    TALUS_TASK_REGRESS = 2
} talus_task;

typedef struct talus_data_options {
    size_t size;
    /* A table's columns, by name or by number from 1, with commas between; 2-5 is a range. The default target is the
     * last column, and the default features are all the others. */
    const char *target, *features;
    talus_task task;
    int64_t memory; /* data of more bytes is read as it is needed; default TALUS_DATA_MEMORY, else a quarter of what is
                       free */
} talus_data_options;

/* talus_data_open with options. */
TALUS_API talus_status talus_data_open_with(const char *source, const talus_data_options *options, talus_data **data);

/* Items with no labels, for prediction: photos and folders of them, in order; or a table; or an array file for each of
 * a model's inputs. */
TALUS_API talus_status talus_data_open_inputs(const char *const *paths, int64_t count,
                                              const talus_data_options *options, talus_data **data);
/* The photo that an item came from, once a call has used the data; otherwise NULL. It lasts as long as the data. */
TALUS_API const char *talus_data_item_name(const talus_data *data, int64_t item);

/* Writes item number `item` to `columns`: the model's inputs, then its targets. Anything but 0 fails the job. Items are
 * asked for in any order, ahead of their use, and on threads of talus's own. */
typedef int (*talus_item_fn)(int64_t item, void *const *columns, void *user);

typedef struct talus_callback_options {
    size_t size;
    int64_t items;
    int64_t classes; /* default the model's */
    int32_t threads; /* how many calls may run at once; default 1 */
    void *user;
} talus_callback_options;

/* `examples` has one item of each column, with no item axis. Only their types and shapes are kept. `read` and `user`
 * are kept until the data is destroyed. */
TALUS_API talus_status talus_data_from_callback(talus_item_fn read, const talus_array *const *examples, int32_t count,
                                                const talus_callback_options *options, talus_data **data);

/* Writes a CSV file, whole or not at all. `cells` has the text of each, row by row; NULL is empty. Text that a
 * spreadsheet would run as a formula gets an apostrophe first. */
TALUS_API talus_status talus_table_write(const char *path, const char *const *cells, int64_t rows, int64_t columns);

#ifdef __cplusplus
}
#endif
#endif
