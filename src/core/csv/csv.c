#include "core/csv/csv.h"

#include "core/csv/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A piece stays in the second-level cache. As UTF-8, one of UTF-16 is at most half as long again. */
enum { PIECE = 256 << 10, SAMPLED_LINES = 200, SHOWN_BYTES = 60 };

/* The name of its UTF-16, or NULL. Without a byte-order mark, the zeros in Latin letters tell. */
static const char *utf16_of(tl_bytes start) {
    const unsigned char *bytes = start.data;
    if (start.size < 4)
        return NULL;
    if (bytes[0] + bytes[1] == 0xFE + 0xFF)
        return bytes[0] == 0xFF ? "UTF-16LE" : "UTF-16BE";
    size_t latin[2] = {0}, pairs = start.size / 2;
    for (size_t i = 0; i < 2 * pairs; i++)
        latin[i % 2] += bytes[i] >= '\t' && bytes[i ^ 1] == 0;
    return latin[0] > pairs * 7 / 8 ? "UTF-16LE" : latin[1] > pairs * 7 / 8 ? "UTF-16BE" : NULL;
}

bool tl_csv_is_text(tl_bytes start) {
    const unsigned char *bytes = start.data;
    for (size_t i = 0; i < start.size; i++)
        if (bytes[i] < '\t')
            return utf16_of(start) != NULL;
    return true;
}

static talus_status append_utf16(tl_csv *csv, size_t *got) {
    TL_TRY(tl_source_read_some(csv->source, csv->undecoded + csv->undecoded_size, PIECE, got));
    char *from = csv->undecoded;
    size_t left = csv->undecoded_size + *got, room = (size_t)2 * PIECE - 1 - TL_SCAN_SLACK;
    if (iconv(csv->utf16, &from, &left, &csv->end, &room) == (size_t)-1 && (errno != EINVAL || *got < PIECE))
        return tl_damaged(csv->source, "it begins as UTF-16 text, but does not go on so");
    memmove(csv->undecoded, from, left);
    csv->undecoded_size = left;
    return TALUS_OK;
}

/* Drops what has been read, and appends a piece. */
static talus_status fill(tl_csv *csv) {
    size_t kept = (size_t)(csv->end - csv->at), got = 0;
    if (kept > TL_CSV_MAX_ROW_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "%s: row %lld is longer than the limit of %s; look for an unclosed quote",
                       csv->source->name, (long long)csv->row + 1, tl_bytes_label(TL_CSV_MAX_ROW_BYTES).text);
    memmove(csv->buffer, csv->at, kept);
    char *buffer = kept > csv->room ? realloc(csv->buffer, 2 * (kept + PIECE)) : csv->buffer;
    if (!buffer)
        return tl_out_of_memory();
    csv->room = kept > csv->room ? 2 * kept : csv->room;
    csv->at = csv->buffer = buffer;
    csv->end = csv->at + kept;
    TL_TRY(csv->is_utf16 ? append_utf16(csv, &got) : tl_source_read_some(csv->source, csv->end, PIECE, &got));
    csv->end += csv->is_utf16 ? 0 : got;
    memset(csv->end, 0, 1 + TL_SCAN_SLACK);
    csv->end[0] = '\n';
    csv->drained = got < PIECE;
    return csv->drained ? tl_source_finish(csv->source) : TALUS_OK;
}

talus_status tl_csv_read_ahead(tl_csv *csv, size_t bytes) {
    while (!csv->drained && (size_t)(csv->end - csv->at) < bytes)
        TL_TRY(fill(csv));
    return TALUS_OK;
}

static talus_status fill_sample(tl_csv *csv) {
    for (int lines = 0; !csv->drained && lines < SAMPLED_LINES && csv->end - csv->at < TL_CSV_MAX_ROW_BYTES;) {
        ptrdiff_t counted = csv->end - csv->at;
        TL_TRY(fill(csv));
        for (const char *seen = csv->at + counted; seen < csv->end && lines < SAMPLED_LINES; seen++)
            lines += *seen == '\n' || *seen == '\r';
    }
    return TALUS_OK;
}

static talus_status open_utf16(tl_csv *csv, const char *encoding) {
    csv->utf16 = iconv_open("UTF-8", encoding);
    csv->is_utf16 = (intptr_t)csv->utf16 != -1;
    if (!csv->is_utf16)
        return tl_fail(TALUS_BAD_INPUT, "%s: is UTF-16, which this system cannot decode; save it as UTF-8",
                       csv->source->name);
    csv->undecoded = tl_arena_alloc(&csv->arena, PIECE + 4, 1);
    return csv->undecoded ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_csv_open(tl_csv *csv, tl_source *source, bool exact, const tl_notices *notices) {
    *csv = (tl_csv){.source = source, .notices = notices, .dialect.exact = exact, .buffer = malloc((size_t)2 * PIECE)};
    if (!csv->buffer)
        return tl_out_of_memory();
    csv->at = csv->end = csv->buffer;
    if (utf16_of(source->start))
        TL_TRY(open_utf16(csv, utf16_of(source->start)));
    TL_TRY(fill_sample(csv));
    csv->at += strncmp(csv->at, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    TL_TRY(tl_csv_find_layout(csv));
    return tl_record_reserve(&csv->record, csv->width);
}

void tl_csv_close(tl_csv *csv) {
    if (csv->is_utf16)
        iconv_close(csv->utf16);
    free(csv->buffer);
    free(csv->record.cells);
    tl_arena_release(&csv->arena);
}

static talus_status split_next(tl_csv *csv) {
    for (;;) {
        talus_status status = tl_record_split(&csv->record, &csv->dialect, csv->at, csv->end);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s: row %lld", csv->source->name, (long long)csv->row + 1);
        if (csv->record.next <= csv->end || csv->drained)
            break;
        TL_TRY(fill(csv));
    }
    csv->row++;
    if (csv->record.unclosed)
        return tl_fail(TALUS_BAD_INPUT, "%s: row %lld: a quote is never closed; close it, or double it if it is text",
                       csv->source->name, (long long)csv->row);
    return TALUS_OK;
}

static bool is_data(const tl_csv *csv) {
    const tl_record *record = &csv->record;
    if (record->count == 0 || (record->count < csv->width && *csv->at == '#'))
        return false;
    const char *last = record->cells[record->count - 1].text + record->cells[record->count - 1].length;
    return (size_t)(last - record->cells[0].text) != csv->header.size ||
           memcmp(record->cells[0].text, csv->header.data, csv->header.size) != 0;
}

talus_status tl_csv_next(tl_csv *csv, bool *ended) {
    tl_record *record = &csv->record;
    for (bool found = false; !found; csv->at = (char *)record->next) {
        *ended = csv->drained && csv->at >= csv->end;
        if (*ended)
            return TALUS_OK;
        TL_TRY(split_next(csv));
        found = is_data(csv);
    }
    if (record->count > csv->width)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: row %lld has %d cells, but the table has %d columns; put quotes around any cell that "
                       "holds '%c'",
                       csv->source->name, (long long)csv->row, record->count, csv->width,
                       csv->dialect.delimiter == '\t' ? ' ' : csv->dialect.delimiter);
    for (int column = record->count; column < csv->width; column++)
        record->cells[column] = (tl_cell){"", 0, NAN};
    return TALUS_OK;
}

talus_status tl_csv_blame(const tl_csv *csv, int column) {
    const char *name = csv->names ? csv->names[column] : "";
    return tl_fail_at(TALUS_BAD_INPUT, "%s: row %lld, column %d%s%.100s%s", csv->source->name, (long long)csv->row,
                      column + 1, *name ? " (\"" : "", name, *name ? "\")" : "");
}

talus_status tl_csv_refuse_cell(const tl_csv *csv, int column, const char *remedy) {
    const tl_cell *cell = &csv->record.cells[column];
    tl_dialect other = {.decimal = csv->dialect.decimal == '.' ? ',' : '.', .has_grouping = true};
    tl_dialect grouped = {.decimal = csv->dialect.decimal, .has_grouping = true};
    tl_text text = {0};
    tl_cell_text(cell, &text);
    const char *shown = tl_text_string(&text);
    if (tl_cell_is_missing(cell))
        tl_set_message("the value is missing%s%s%s; fill it in, or remove the row", *shown ? " (\"" : "", shown,
                       *shown ? "\")" : "");
    else if (!isnan(cell->number))
        tl_set_message("%.*s is too large; check it", SHOWN_BYTES, shown);
    else if (!isnan(tl_cell_number(cell->text, cell->length, &grouped)))
        tl_set_message("\"%.*s\" is ambiguous: its comma may mark decimals or thousands; save the table with decimal "
                       "points and no thousands separators",
                       SHOWN_BYTES, shown);
    else if (!isnan(tl_cell_number(cell->text, cell->length, &other)))
        tl_set_message("\"%.*s\" has the decimal mark '%c', but other cells have '%c'; use one throughout", SHOWN_BYTES,
                       shown, other.decimal, csv->dialect.decimal);
    else
        tl_set_message("\"%.*s\" is not a number; %s", SHOWN_BYTES, shown, remedy);
    tl_text_release(&text);
    return tl_csv_blame(csv, column);
}
