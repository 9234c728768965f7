#include "train/log.h"

#include "core/csv/cells.h"
#include "train/describe.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_LOG = 1 << 30, DIGITS = 9 };

static const char json_start[] = "{\"step\":", byte_order_mark[] = "\xEF\xBB\xBF";

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

talus_status tl_log_check(const char *path) {
    if (!has_extension(path, ".csv") && !has_extension(path, ".jsonl") && !has_extension(path, ".ndjson"))
        return tl_fail(TALUS_BAD_INPUT, "%s: a log is CSV or JSON lines; end its name with .csv or .jsonl", path);
    return tl_file_check_writable(path);
}

static void add_header(const tl_log *log, tl_text *text) {
    for (int i = 0; i < log->columns.count; i++) {
        tl_text_append(text, ",", i > 0);
        tl_cell_write(text, log->columns.list[i].name);
    }
}

static talus_status refuse_foreign(const tl_log *log) {
    return tl_fail(
        TALUS_BAD_INPUT,
        "%s: this is not a log of the same figures as talus writes one, so it cannot be continued; give another name",
        log->path);
}

/* Steps after the checkpoint are taken again, and a last line may have been cut short. `text` holds the header, if any.
 */
static talus_status keep_rows(const tl_log *log, const char *old, int64_t kept_step, tl_text *text) {
    const char *start = log->is_csv ? "" : json_start;
    if (strncmp(old, byte_order_mark, strlen(byte_order_mark)) == 0)
        old += strlen(byte_order_mark);
    if (log->is_csv && *old) {
        size_t header = text->length - 1;
        if (strncmp(old, text->data, header) != 0 || !strchr("\r\n", old[header]))
            return refuse_foreign(log);
        old += header;
    }
    for (old += strspn(old, "\r\n"); *old; old += strspn(old, "\r\n")) {
        size_t length = strcspn(old, "\r\n");
        char *end = NULL;
        long long step = strncmp(old, start, strlen(start)) == 0 ? strtoll(old + strlen(start), &end, 10) : 0;
        bool is_row = end && isdigit((unsigned char)old[strlen(start)]) && *end == ',';
        bool is_blank = strspn(old, " \t,") >= length;
        if (!is_row && !is_blank && (old[length] || text->length == 0))
            return refuse_foreign(log);
        if (is_row && step <= kept_step)
            tl_text_printf(text, "%.*s\n", (int)length, old);
        old += length;
    }
    return TALUS_OK;
}

static talus_status first_contents(const tl_log *log, int64_t kept_step, tl_text *text) {
    if (log->is_csv) {
        add_header(log, text);
        tl_text_append(text, "\n", 1);
    }
    tl_text old = {0};
    talus_status status = text->failed ? tl_out_of_memory() : TALUS_OK;
    if (status == TALUS_OK && kept_step >= 0 && tl_file_exists(log->path))
        status = tl_file_read(log->path, LARGEST_LOG, &old);
    if (status == TALUS_OK)
        status = old.length && !*old.data ? refuse_foreign(log) : keep_rows(log, tl_text_string(&old), kept_step, text);
    tl_text_release(&old);
    return status == TALUS_OK && text->failed ? tl_out_of_memory() : status;
}

talus_status tl_log_open(tl_log *log, const char *path, const talus_figures *columns, int64_t kept_step) {
    *log = (tl_log){.path = path, .is_csv = has_extension(path, ".csv")};
    for (int i = 0; i < columns->count; i++)
        if (tl_figure_has_value(&columns->list[i]))
            tl_figures_add(&log->columns, "", columns->list[i], NULL);
    TL_TRY(tl_figures_check(&log->columns));
    tl_text text = {0};
    talus_status status = first_contents(log, kept_step, &text);
    if (status == TALUS_OK)
        status = tl_file_write(path, &(tl_bytes){tl_text_string(&text), text.length}, 1);
    tl_text_release(&text);
    return status;
}

/* The JSON library writes numbers with a point, whatever the host program's locale. */
static void add_json(json_t *value, tl_text *text) {
    char *printed = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    text->failed |= !printed;
    if (printed)
        tl_text_printf(text, "%s", printed);
    free(printed);
    json_decref(value);
}

static void add_csv_row(const tl_log *log, const talus_figures *row, tl_text *text) {
    for (int i = 0; i < log->columns.count; i++) {
        double value = talus_figures_value(row, log->columns.list[i].name);
        tl_text_append(text, ",", i > 0);
        if (isfinite(value))
            add_json(tl_json_number(value), text);
    }
}

static void add_json_row(const talus_figures *row, tl_text *text) {
    json_t *object = json_object();
    for (int i = 0; i < row->count; i++)
        if (tl_figure_has_value(&row->list[i]))
            json_object_set_new(object, row->list[i].name, tl_json_number(row->list[i].value));
    add_json(object, text);
}

talus_status tl_log_write(const tl_log *log, const talus_figures *row) {
    if (!log->path)
        return TALUS_OK;
    tl_text text = {0};
    if (log->is_csv)
        add_csv_row(log, row, &text);
    else
        add_json_row(row, &text);
    tl_text_append(&text, "\n", 1);
    talus_status status =
        text.failed ? tl_out_of_memory() : tl_file_append(log->path, (tl_bytes){text.data, text.length});
    tl_text_release(&text);
    return status;
}

void tl_log_close(tl_log *log) {
    tl_figures_release(&log->columns);
    *log = (tl_log){0};
}
