/* A table's target: classes by name, or measurements. */
#include "data/table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CLASSES = 1 << 17, FEW_CLASSES = 20, ROWS_FOR_EACH_CLASS = 10, ROWS_OF_A_FULL_CLASS = 3 };

/* No text is stored so, as a cell never begins with a control character. */
typedef struct number_key {
    char mark, bits[sizeof(double)];
} number_key;

static double number_of(const struct tl_name *cell) {
    double number = NAN;
    if (cell->text[0] == '\0')
        memcpy(&number, cell->text + 1, sizeof number);
    return number;
}

static int32_t add_cell(tl_name_set *cells, const tl_cell *cell) {
    if (isnan(cell->number))
        return tl_name_add(cells, cell->text, cell->length);
    number_key key = {0};
    memcpy(key.bits, &(double){cell->number + 0.0}, sizeof key.bits); /* -0 becomes 0 */
    return tl_name_add(cells, (const char *)&key, sizeof key);
}

static talus_status refuse_text(const tl_target_reader *target) {
    return tl_fail(TALUS_BAD_INPUT, "%s", target->first_text);
}

talus_status tl_target_add(tl_target_reader *target, const tl_csv *csv) {
    static const char remedy[] = "the other targets are numbers, so correct it, or choose --task classify";
    const tl_cell *cell = &csv->record.cells[target->column];
    float value = (float)cell->number;
    if (cell->length == 0 || isinf(value))
        return tl_csv_refuse_cell(csv, target->column, remedy);
    if (isnan(value) && !target->has_text) {
        tl_csv_refuse_cell(csv, target->column, remedy);
        snprintf(target->first_text, sizeof target->first_text, "%s", talus_error());
    }
    target->has_text |= isnan(value);
    target->has_real_text = target->has_real_text || (isnan(value) && !tl_cell_is_missing(cell));
    if (!target->has_text) /* after that, they can only be classes */
        tl_text_append(&target->values, (const char *)&value, sizeof value);
    target->rows++;
    if (!target->are_too_many) {
        target->cells.arena = &target->arena;
        int32_t code = add_cell(&target->cells, cell);
        tl_text_append(&target->codes, (const char *)&code, sizeof code);
        target->are_too_many = code == MOST_CLASSES;
        target->codes.failed |= code < 0;
    }
    return target->values.failed || target->codes.failed ? tl_out_of_memory() : TALUS_OK;
}

typedef struct census {
    int64_t numbers; /* distinct */
    bool has_fraction;
    double lowest, highest;
} census;

static census count_numbers(const tl_name_set *cells) {
    census found = {.lowest = INFINITY, .highest = -INFINITY};
    for (int32_t i = 0; i < cells->count; i++) {
        double number = number_of(&cells->names[i]);
        if (!isnan(number))
            found = (census){found.numbers + 1, found.has_fraction || number != floor(number),
                             fmin(found.lowest, number), fmax(found.highest, number)};
    }
    return found;
}

/* Classes are whole numbers that are few, or often repeated, or that count up from 0 or 1. */
static bool look_like_measurements(const census *found, int64_t rows) {
    bool count_up = found->lowest >= 0 && found->highest <= (double)found->numbers && 2 * found->numbers <= rows;
    return found->has_fraction ||
           (found->numbers > FEW_CLASSES && found->numbers * ROWS_FOR_EACH_CLASS > rows && !count_up);
}

typedef struct class_entry {
    const char *name;
    int32_t code;
} class_entry;

static int by_name(const void *a, const void *b) {
    return tl_compare_class_names(((const class_entry *)a)->name, ((const class_entry *)b)->name);
}

static const char *name_of(const struct tl_name *cell, tl_arena *arena) {
    tl_text text = {0};
    if (isnan(number_of(cell)))
        tl_cell_text(&(tl_cell){cell->text, cell->length, NAN}, &text);
    else
        tl_cell_write_number(&text, number_of(cell), false);
    const char *name = text.failed ? NULL : tl_arena_format(arena, "%s", text.data);
    tl_text_release(&text);
    return name;
}

/* Sorts the names, and turns the codes into their places. Cells that differ only as they are stored become one. */
static talus_status name_classes(tl_target_reader *target, tl_dataset *dataset) {
    size_t count = (size_t)target->cells.count;
    class_entry *entries = tl_arena_alloc(&target->arena, count, sizeof *entries);
    int32_t *places = tl_arena_alloc(&target->arena, count, sizeof *places), classes = 0;
    const char **names = tl_arena_alloc(&dataset->arena, count, sizeof *names);
    if (!entries || !places || !names)
        return tl_out_of_memory();
    for (size_t i = 0; i < count; i++) {
        entries[i] = (class_entry){name_of(&target->cells.names[i], &dataset->arena), (int32_t)i};
        if (!entries[i].name)
            return tl_out_of_memory();
    }
    qsort(entries, count, sizeof *entries, by_name);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(entries[i].name, entries[i - 1].name) != 0)
            names[classes++] = entries[i].name;
        places[entries[i].code] = classes - 1;
    }
    int32_t *codes = (int32_t *)target->codes.data;
    for (size_t row = 0; row < target->codes.length / sizeof *codes; row++)
        codes[row] = places[codes[row]];
    dataset->classes = classes;
    dataset->class_names = (tl_texts){classes, names};
    dataset->labels_are_names = true;
    return TALUS_OK;
}

/* A slip of the hand makes a class of one row, or one that differs from another only in case. */
static talus_status warn_of_slips(tl_target_reader *target, const tl_dataset *dataset, const char *source,
                                  const tl_notices *notices) {
    tl_texts names = dataset->class_names;
    int64_t rows = target->rows;
    int64_t *counts = tl_arena_alloc(&target->arena, (size_t)names.count, sizeof *counts);
    if (!counts)
        return tl_out_of_memory();
    for (int64_t row = 0; row < rows; row++)
        counts[((const int32_t *)target->codes.data)[row]]++;
    tl_name_set folded = {.arena = &target->arena};
    for (int32_t i = 0; i < names.count; i++) {
        char *name = tl_arena_format(&target->arena, "%s", names.values[i]);
        for (char *letter = name; letter && *letter; letter++)
            *letter += *letter >= 'A' && *letter <= 'Z' ? 'a' - 'A' : 0;
        int32_t like = name ? tl_name_add(&folded, name, strlen(name)) : -1;
        if (like < 0)
            return tl_out_of_memory();
        if (like != i)
            tl_notify(notices, "%s: \"%.100s\" and \"%.100s\" are two classes; if they are one, spell them alike",
                      source, names.values[like], names.values[i]);
        else if (counts[i] == 1 && rows >= ROWS_OF_A_FULL_CLASS * names.count)
            tl_notify(notices, "%s: only one row has the class \"%.100s\"; check its spelling", source,
                      names.values[i]);
        else
            continue;
        break;
    }
    return TALUS_OK;
}

talus_status tl_target_finish(tl_target_reader *target, const tl_notices *notices, tl_dataset *dataset,
                              tl_column *column) {
    int64_t rows = target->rows;
    census found = count_numbers(&target->cells);
    bool are_measurements =
        2 * found.numbers > target->cells.count && (target->are_too_many || look_like_measurements(&found, rows));
    dataset->has_measurements = target->task == TALUS_TASK_AUTO && are_measurements;
    if (target->has_text && (dataset->has_measurements || (found.numbers > 0 && !target->has_real_text)))
        return refuse_text(target);
    if (target->are_too_many && !dataset->has_measurements)
        return tl_fail(TALUS_BAD_INPUT, "%s: has more than the limit of %d classes; choose another with --target",
                       column->name, MOST_CLASSES);
    if (dataset->has_measurements)
        tl_notify(notices, "%s: holds measurements, which are to be predicted; for classes, use --task classify",
                  column->name);
    else if (are_measurements || (target->task == TALUS_TASK_AUTO && found.numbers > FEW_CLASSES))
        tl_notify(notices, "%s: its %d values are taken as classes; for measurements, use --task regress", column->name,
                  target->cells.count);
    if (!dataset->has_measurements) {
        TL_TRY(name_classes(target, dataset));
        TL_TRY(warn_of_slips(target, dataset, column->name, notices));
    }
    tl_text *kept = dataset->has_measurements ? &target->values : &target->codes;
    column->array = (tl_array){dataset->has_measurements ? TALUS_F32 : TALUS_I32, TL_SHAPE(rows), kept->data, true};
    *kept = (tl_text){0};
    return TALUS_OK;
}

void tl_target_reader_release(tl_target_reader *target) {
    tl_text_release(&target->codes);
    tl_text_release(&target->values);
    tl_arena_release(&target->arena);
}
