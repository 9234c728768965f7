/* What the first rows of a table say about its delimiter, decimal mark, title and header. */
#include "core/csv/csv.h"
#include "core/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLED_ROWS = 200, SAMPLED_CELLS = 1 << 14, LEAST_SAMPLED_ROWS = 8 };

typedef struct sampled_row {
    const char *start;
    int64_t rows_above;
    int count, filled, numbers; /* of its cells */
} sampled_row;

/* The first rows that are not empty, as one delimiter splits them. */
typedef struct sample {
    sampled_row rows[SAMPLED_ROWS];
    int count;
    int64_t cells, numbers;
    int64_t points, commas; /* numbers that can have only that decimal mark */
    tl_cell doubtful;       /* the first that can have either, such as 1,234 */
} sample;

static bool weigh_cell(const tl_cell *cell, sample *found) {
    double with_point = tl_cell_number(cell->text, cell->length, &(tl_dialect){.decimal = '.', .has_grouping = true});
    double with_comma = tl_cell_number(cell->text, cell->length, &(tl_dialect){.decimal = ',', .has_grouping = true});
    found->points += !isnan(with_point) && isnan(with_comma);
    found->commas += isnan(with_point) && !isnan(with_comma);
    if (!found->doubtful.text && islessgreater(with_point, with_comma))
        found->doubtful = *cell;
    return !isnan(with_point) || !isnan(with_comma);
}

/* A wrong delimiter may make a row too wide; if the right one does, reading it will say so. */
static void take_sample(tl_csv *csv, char delimiter, sample *found) {
    *found = (sample){0};
    tl_record *record = &csv->record;
    tl_dialect dialect = {.delimiter = delimiter, .decimal = '.'};
    int64_t above = csv->row;
    for (const char *at = csv->at; at < csv->end && found->count < SAMPLED_ROWS; at = record->next, above++) {
        if ((found->cells > SAMPLED_CELLS && found->count >= LEAST_SAMPLED_ROWS) ||
            tl_record_split(record, &dialect, at, csv->end) != TALUS_OK || (record->next > csv->end && !csv->drained))
            return;
        sampled_row row = {at, above, record->count, 0, 0};
        for (int i = 0; i < record->count; i++) {
            row.filled += record->cells[i].length > 0;
            row.numbers += weigh_cell(&record->cells[i], found);
        }
        found->cells += row.count;
        found->numbers += row.numbers;
        if (row.count > 0)
            found->rows[found->count++] = row;
    }
}

/* Excel's first line "sep=;" */
static char take_stated_delimiter(tl_csv *csv) {
    if (csv->end - csv->at < 6 || strncasecmp(csv->at, "sep=", 4) != 0 || !strchr("\t;|, :", csv->at[4]))
        return 0;
    char delimiter = csv->at[4];
    csv->at += strcspn(csv->at, "\r\n");
    return delimiter;
}

static double per_row(const sample *found, int64_t amount) {
    return (double)amount / (double)tl_max(found->count, 1);
}

/* The right delimiter leaves the most numbers whole. Spaces are in most text, so they come last. */
static void choose_delimiter(tl_csv *csv, sample *best) {
    char stated[2] = {take_stated_delimiter(csv)};
    const char *candidates = *stated ? stated : "\t;|, ";
    for (const char *candidate = candidates; *candidate; candidate++) {
        if (candidate != candidates && *candidate == ' ' && per_row(best, best->cells) >= 1.5)
            break;
        sample found;
        take_sample(csv, *candidate, &found);
        double gain = per_row(&found, found.numbers) - per_row(best, best->numbers);
        bool splits = *candidate != ' ' && per_row(&found, found.cells) >= 1.5 && per_row(best, best->cells) < 1.5;
        if (candidate == candidates || gain > 0.5 || (gain > -0.5 && splits)) {
            *best = found;
            csv->dialect.delimiter = *candidate;
        }
    }
}

static void choose_decimal_mark(tl_csv *csv, const sample *found) {
    tl_dialect *dialect = &csv->dialect;
    dialect->decimal = found->commas > found->points ? ',' : '.';
    dialect->has_grouping = found->commas + found->points > 0;
    if (dialect->has_grouping || dialect->delimiter != ';' || !found->doubtful.text)
        return;
    dialect->decimal = memchr(found->doubtful.text, ',', found->doubtful.length) ? ',' : '.';
    tl_notify(csv->notices, "%s: numbers such as %.*s are read with '%c' as the decimal mark, not between thousands",
              csv->source->name, (int)found->doubtful.length, found->doubtful.text, dialect->decimal);
}

/* The greater of equals. */
static int commonest_width(const sample *found) {
    int best = 0, best_votes = 0;
    for (int i = 0; i < found->count; i++) {
        int width = found->rows[i].count, votes = 0;
        for (int j = 0; j < found->count; j++)
            votes += found->rows[j].count == width;
        if (votes > best_votes || (votes == best_votes && width > best)) {
            best = width;
            best_votes = votes;
        }
    }
    return best;
}

/* A title is text that fills fewer cells than the rows below. A header's first cell may be empty, above an index. */
static int count_title_rows(const sample *found, int width) {
    int first = 0;
    for (; first + 1 < found->count; first++) {
        const sampled_row *row = &found->rows[first], *next = row + 1;
        bool is_narrow = row->count < width || row->filled < tl_max(width - 1, 1) || (width == 1 && !next->numbers);
        /* One comma makes a title as wide as two columns. */
        is_narrow |= width == 2 && !next->numbers && next->filled == 2 && first + 2 < found->count && next[1].numbers;
        bool is_comment = *row->start == '#' && (row->count != width || !next->numbers);
        if (!is_comment && (!is_narrow || 2 * row->numbers > row->filled))
            break;
    }
    return first + 1 == found->count && !found->rows[first].numbers ? 0 : first;
}

/* pandas numbers the columns that have no names. */
static bool counts_up(const tl_record *record) {
    int skipped = record->cells[0].length == 0;
    for (int i = skipped; i < record->count; i++)
        if (record->cells[i].number != i - skipped)
            return false;
    return record->count - skipped >= 3;
}

/* Whether the row is as an array's may be: nothing but nan and inf, or 0, 1, 2 and so on among whole numbers. */
static bool could_be_in_array(const tl_record *record, bool has_fractions) {
    for (int i = 0; i < record->count; i++) {
        double number;
        if (!tl_cell_any_number(&record->cells[i], &number))
            return false;
    }
    return !has_fractions || !counts_up(record);
}

/* Numbers that name columns go up one at a time, as years do. Others are more likely data beside a bad cell. */
static bool has_stray_numbers(const tl_record *record) {
    int count = 0;
    double last = 0;
    for (int i = 0; i < record->count; i++) {
        double number = record->cells[i].number;
        if (!isnan(number) && count++ > 0 && number != last + 1)
            return true;
        last = isnan(number) ? last : number;
    }
    return count == 1;
}

/* A header has words where the rows below have numbers. */
static talus_status is_header(tl_csv *csv, const sample *found, int first, bool *answer) {
    int below = found->count - first - 1, *numbers = tl_arena_alloc(&csv->arena, (size_t)csv->width, sizeof *numbers);
    if (!numbers)
        return tl_out_of_memory();
    tl_record *record = &csv->record;
    bool has_fractions = false;
    for (int row = found->count - 1; row >= first; row--) {
        TL_TRY(tl_record_split(record, &csv->dialect, found->rows[row].start, csv->end));
        for (int i = 0; row > first && i < tl_min(record->count, csv->width); i++) {
            numbers[i] += !isnan(record->cells[i].number);
            has_fractions |= record->cells[i].number > floor(record->cells[i].number);
        }
    }
    int words = 0;
    for (int i = 0; i < tl_min(record->count, csv->width); i++)
        words += 2 * numbers[i] > below && isnan(record->cells[i].number) && !tl_cell_is_missing(&record->cells[i]);
    *answer = words > 0 || found->rows[first].numbers == 0 || (below > 0 && counts_up(record));
    /* Nobody is told how an array was read, so a doubtful row stays, and its bad cell is named. */
    bool is_doubtful = words > 0 && has_stray_numbers(record);
    *answer &= !(csv->dialect.exact && (is_doubtful || could_be_in_array(record, has_fractions)));
    if (*answer && (is_doubtful || found->rows[first].numbers > words))
        tl_notify(csv->notices, "%s: row %lld is read as the header, though it has numbers in %d of its cells",
                  csv->source->name, (long long)found->rows[first].rows_above + 1, found->rows[first].numbers);
    return TALUS_OK;
}

/* From the current record. */
static talus_status take_names(tl_csv *csv) {
    const tl_record *record = &csv->record;
    csv->width = (int)tl_max(csv->width, record->count);
    csv->names = tl_arena_alloc(&csv->arena, (size_t)csv->width, sizeof *csv->names);
    const tl_cell *last = &record->cells[record->count - 1];
    csv->header.size = (size_t)(last->text + last->length - record->cells[0].text);
    csv->header.data = tl_arena_copy(&csv->arena, record->cells[0].text, csv->header.size);
    bool failed = !csv->names || !csv->header.data;
    tl_text name = {0};
    for (int i = 0; i < csv->width && !failed; i++) {
        tl_cell_text(i < record->count ? &record->cells[i] : &(tl_cell){.text = ""}, &name);
        const char *text = tl_text_string(&name);
        text += i == 0 && strncmp(text, "# ", 2) == 0 ? 2 : 0; /* from numpy.savetxt */
        failed = name.failed || !(csv->names[i] = tl_arena_format(&csv->arena, "%s", text));
    }
    tl_text_release(&name);
    if (counts_up(record)) /* a row of data may look the same */
        csv->header.size = 0;
    return failed ? tl_out_of_memory() : TALUS_OK;
}

talus_status tl_csv_find_layout(tl_csv *csv) {
    sample found = {0};
    choose_delimiter(csv, &found);
    choose_decimal_mark(csv, &found);
    if (found.count == 0) /* reading finds why */
        return TALUS_OK;
    csv->width = commonest_width(&found);
    int first = count_title_rows(&found, csv->width);
    if (first > 0)
        tl_notify(csv->notices, "%s: the table begins at row %lld; what is above is skipped", csv->source->name,
                  (long long)found.rows[first].rows_above + 1);
    bool has_header = false;
    TL_TRY(is_header(csv, &found, first, &has_header));
    csv->at = (char *)(has_header ? csv->record.next : found.rows[first].start);
    csv->row = found.rows[first].rows_above + has_header;
    return has_header ? take_names(csv) : TALUS_OK;
}
