/* Converting array files, and fetching data sets and models. docs/files.md is the guide to this header. */
#ifndef TALUS_FILES_H
#define TALUS_FILES_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the arrays of the file `from`, or its one array "FILE:NAME", in the format that the extension of `to` names.
 * The file is written whole or not at all. `summary`, unless NULL, receives JSON that lists each array's "name",
 * "dtype" and "shape"; release it with talus_free. */
TALUS_API talus_status talus_convert(const char *from, const char *to, char **summary);

typedef struct talus_fetch_options {
    size_t size;
    const char *folder;   /* for the files; by default, one in which talus finds a data set by its name */
    const char *file;     /* the one file of a model to fetch; by default, its weights and their configuration */
    const char *revision; /* a model's branch, tag or commit; by default, main */
    int32_t tries;        /* in a row that bring nothing, before giving up; by default, 5 */
    talus_progress_fn on_progress; /* counts bytes */
    talus_notice_fn on_notice;
    void *user; /* for both */
} talus_fetch_options;

/* `name` is mnist, fashion-mnist, cifar-10, cifar-100, or the OWNER/NAME of a model on Hugging Face. Files are checked
 * against their checksums, and those already there are kept. After a failure, the same call goes on where it stopped.
 * `paths`, unless NULL, receives a line for each file; release it with talus_free. */
TALUS_API talus_status talus_fetch(const char *name, const talus_fetch_options *options, char **paths);

/* Writes a PNG. `pixels` is u8: [height, width] for grey, or [3, height, width]. A side has at most 16,384. */
TALUS_API talus_status talus_image_write(const talus_array *pixels, const char *path);

#ifdef __cplusplus
}
#endif
#endif
