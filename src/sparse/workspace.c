#include "sparse/workspace.h"

#include "core/dtype.h"
#include "core/os/clock.h"

#include <jansson.h>
#include <stdio.h>

void tl_work_note(tl_workspace *work, talus_status status) {
    if (tl_works(work))
        work->status = status;
}

void tl_work_mark(tl_workspace *work, const char *name, int64_t size) {
    if (!work->profile)
        return;
    tl_work_note(work, talus_context_wait(work->context));
    char key[64];
    snprintf(key, sizeof key, size ? "%s %lld" : "%s", name, (long long)size);
    double seconds = tl_seconds() - work->last_mark;
    json_object_set_new(work->profile, key,
                        json_real(json_number_value(json_object_get(work->profile, key)) + seconds));
    work->last_mark = tl_seconds();
}

void tl_run(tl_workspace *work, const talus_kernel_file *file, const char *name, int64_t width, int64_t height,
            const talus_argument *arguments, size_t count) {
    const talus_kernel *kernel = NULL;
    if (tl_works(work))
        work->status = tl_context_kernel(work->context, file, name, &kernel);
    if (tl_works(work) && width > 0)
        work->status = talus_launch(work->context, kernel, height > 1 ? 2 : 1, (int64_t[]){width, height},
                                    (int32_t)count, arguments);
    tl_work_mark(work, name, width);
}

talus_buffer tl_share(tl_workspace *work, int32_t type, int64_t count, const void *values) {
    if (tl_is_on_cpu(work))
        return (talus_buffer){.device = tl_context_device(work->context),
                              .memory = {(void *)values, (size_t)count * tl_dtype_size((talus_dtype)type)},
                              .type = type,
                              .count = count};
    talus_buffer buffer = tl_take(work, type, count);
    tl_write(work, &buffer, values);
    return buffer;
}

void tl_write(tl_workspace *work, const talus_buffer *to, const void *values) {
    if (tl_works(work))
        work->status = talus_buffer_write(work->context, (talus_buffer *)to, 0, to->count, values);
    tl_work_mark(work, "upload", 0);
}

void tl_read(tl_workspace *work, const talus_buffer *from, void *values) {
    if (tl_works(work))
        work->status = talus_buffer_read(work->context, from, 0, from->count, values);
    tl_work_mark(work, "download", 0);
}

int32_t tl_read_integer(tl_workspace *work, const talus_buffer *from, int64_t index) {
    int32_t integer = 0;
    if (tl_works(work))
        work->status = talus_buffer_read(work->context, from, index, 1, &integer);
    return tl_works(work) ? integer : 0;
}

void tl_zero(tl_workspace *work, const talus_buffer *buffer) {
    if (tl_works(work))
        work->status = talus_buffer_zero(work->context, (talus_buffer *)buffer, 0, buffer->count);
    tl_work_mark(work, "zero", 0);
}

void tl_copy(tl_workspace *work, const talus_buffer *to, const talus_buffer *from) {
    if (tl_works(work))
        work->status = talus_buffer_copy(work->context, (talus_buffer *)to, 0, from, 0, to->count);
    tl_work_mark(work, "copy", 0);
}
