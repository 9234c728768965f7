/* The file is a TFRecord: for each Event, its length, that length's checksum, its protobuf and that one's checksum.
 * The field numbers are those of TensorBoard's event.proto and summary.proto. */
#include "train/events.h"

#include "core/os/clock.h"
#include "core/os/file.h"
#include "train/watch.h"

#include <string.h>

enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5, EVENT_SESSION_LOG = 7 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SIMPLE = 2, SESSION_STATUS = 1, SESSION_START = 1 };

static void put_varint(tl_text *message, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        tl_text_append(message, &(char){(char)(number | 0x80)}, 1);
    tl_text_append(message, &(char){(char)number}, 1);
}

static void put_key(tl_text *message, int field, int type) {
    put_varint(message, (uint64_t)field << 3 | (uint64_t)type);
}

/* Takes over `inner`. */
static void put_bytes(tl_text *message, int field, tl_text *inner) {
    put_key(message, field, BYTES);
    put_varint(message, inner->length);
    tl_text_append(message, tl_text_string(inner), inner->length);
    message->failed |= inner->failed;
    tl_text_release(inner);
}

/* Castagnoli's CRC, turned and offset as TFRecord has it. */
static void put_checked(tl_text *file, const void *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const unsigned char *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78U : 0);
    }
    uint32_t masked = (~crc >> 15 | ~crc << 17) + 0xA282EAD8U;
    tl_text_append(file, bytes, size);
    tl_text_append(file, (const char *)&masked, sizeof masked);
}

/* Takes over `content`. */
static talus_status append_event(const tl_events *events, int64_t step, int field, tl_text *content) {
    tl_text event = {0}, record = {0};
    double now = tl_calendar_seconds();
    put_key(&event, EVENT_WALL_TIME, FIXED64);
    tl_text_append(&event, (const char *)&now, sizeof now);
    put_key(&event, EVENT_STEP, VARINT);
    put_varint(&event, (uint64_t)step);
    put_bytes(&event, field, content);
    put_checked(&record, &(uint64_t){event.length}, sizeof(uint64_t));
    put_checked(&record, tl_text_string(&event), event.length);
    talus_status status = event.failed || record.failed
                              ? tl_out_of_memory()
                              : tl_file_append(events->path.data, (tl_bytes){record.data, record.length});
    tl_text_release(&event);
    tl_text_release(&record);
    return status;
}

talus_status tl_events_open(tl_events *events, const char *folder, int64_t step) {
    if (!tl_make_folders(folder) || !tl_file_is_folder(folder))
        return tl_fail(TALUS_BAD_INPUT, "%s: cannot make this folder for TensorBoard's events; give another name",
                       folder);
    /* TensorBoard reads a folder's files in the order of their names. */
    do {
        tl_text_release(&events->path);
        tl_text_printf(&events->path, "%s/events.out.tfevents.%lld.talus", folder,
                       (long long)(1e6 * tl_calendar_seconds()));
    } while (!events->path.failed && tl_file_exists(events->path.data));
    TL_TRY(events->path.failed ? tl_out_of_memory() : tl_file_check_writable(events->path.data));
    tl_text content = {0};
    tl_text_printf(&content, "brain.Event:2");
    TL_TRY(append_event(events, 0, EVENT_FILE_VERSION, &content));
    put_key(&content, SESSION_STATUS, VARINT);
    put_varint(&content, SESSION_START);
    return append_event(events, step + 1, EVENT_SESSION_LOG, &content);
}

static void put_scalar(tl_text *summary, const char *group, const tl_figure *figure) {
    tl_text tag = {0}, value = {0};
    size_t prefix = strlen(tl_validation_prefix);
    if (strncmp(figure->name, tl_validation_prefix, prefix) == 0)
        tl_text_printf(&tag, "validation/%s", figure->name + prefix);
    else
        tl_text_printf(&tag, "%s/%s", group, figure->name);
    put_bytes(&value, VALUE_TAG, &tag);
    put_key(&value, VALUE_SIMPLE, FIXED32);
    tl_text_append(&value, (const char *)&(float){(float)figure->value}, sizeof(float));
    put_bytes(summary, SUMMARY_VALUE, &value);
}

talus_status tl_events_write(const tl_events *events, int64_t step, const char *group, const talus_figures *row) {
    if (!events->path.data)
        return TALUS_OK;
    tl_text summary = {0};
    for (const tl_figure *figure = row->list; figure < row->list + row->count; figure++)
        if (tl_figure_has_value(figure) && strcmp(figure->name, "step") != 0)
            put_scalar(&summary, group, figure);
    return append_event(events, step, EVENT_SUMMARY, &summary);
}

void tl_events_close(tl_events *events) {
    tl_text_release(&events->path);
}
