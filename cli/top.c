#include "top.h"

#include "values.h"

#include <math.h>
#include <stdlib.h>

typedef struct score {
    double value;
    int64_t index;
} score;

/* NaN comes last, and the lower index wins a tie. */
static int by_falling_value(const void *first, const void *second) {
    const score *a = first, *b = second;
    if (isnan(a->value) != isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    int order = (a->value < b->value) - (a->value > b->value);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static json_t *list_best(const score *scores, int64_t count, const json_t *names) {
    json_t *best = json_array();
    for (int64_t i = 0; i < count; i++) {
        json_t *name = json_array_get(names, (size_t)scores[i].index);
        json_array_append_new(best,
                              json_pack("{sIsoso}", "index", (json_int_t)scores[i].index, "label",
                                        name ? json_incref(name) : json_sprintf("%lld", (long long)scores[i].index),
                                        "score", cli_json_number(scores[i].value)));
    }
    return best;
}

static double score_of(const json_t *entry) {
    return json_is_number(json_object_get(entry, "score")) ? cli_number_of(entry, "score") : NAN;
}

static void print_best(const cli_args *args, const char *item, const json_t *best) {
    if (item)
        cli_print(args, "%s\t", item);
    for (size_t i = 0; i < json_array_size(best); i++)
        cli_print(args, "%s\t%.4g%s", cli_text_of(json_array_get(best, i), "label"), score_of(json_array_get(best, i)),
                  i + 1 < json_array_size(best) ? "\t" : "\n");
}

static void add_cells(const char *item, const json_t *best, json_t *cells) {
    if (item)
        json_array_append_new(cells, cli_json_text(item));
    for (size_t i = 0; i < json_array_size(best); i++) {
        json_array_append(cells, json_object_get(json_array_get(best, i), "label"));
        json_array_append_new(cells, json_sprintf("%.7g", score_of(json_array_get(best, i))));
    }
}

static json_t *header_cells(bool has_files, int64_t top) {
    json_t *cells = has_files ? json_pack("[s]", "file") : json_array();
    for (int64_t place = 1; place <= top; place++) {
        json_array_append_new(cells, top > 1 ? json_sprintf("label_%lld", (long long)place) : json_string("label"));
        json_array_append_new(cells, top > 1 ? json_sprintf("score_%lld", (long long)place) : json_string("score"));
    }
    return cells;
}

talus_status cli_report_top(const cli_args *args, const talus_data *data, const talus_array_info *output,
                            const json_t *names, const char *table, json_t *result) {
    int64_t items = output->shape[0], width = output->count / items, asked = cli_integer(args, "--top");
    int64_t top = asked < width ? asked : width;
    if (cli_has(args, "--classes") && (int64_t)json_array_size(names) != width)
        return cli_fail(TALUS_BAD_INPUT, "%s: there are %zu names, but the model gives %lld scores; give one for each",
                        cli_text(args, "--classes"), json_array_size(names), (long long)width);
    score *scores = calloc((size_t)width, sizeof *scores);
    if (!scores)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    json_t *predictions = json_array(), *cells = header_cells(talus_data_item_name(data, 0), top);
    int64_t columns = (int64_t)json_array_size(cells);
    for (int64_t item = 0; item < items; item++) {
        for (int64_t i = 0; i < width; i++)
            scores[i] = (score){cli_element(output, item * width + i), i};
        qsort(scores, (size_t)width, sizeof *scores, by_falling_value);
        json_t *best = list_best(scores, top, names);
        if (table)
            add_cells(talus_data_item_name(data, item), best, cells);
        else
            print_best(args, talus_data_item_name(data, item), best);
        json_array_append_new(args->json ? predictions : NULL, best);
    }
    json_object_set_new(result, "predictions", predictions);
    talus_status status = table ? cli_write_table(table, cells, items + 1, columns) : TALUS_OK;
    json_decref(cells);
    free(scores);
    return status;
}
