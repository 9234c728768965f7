#include "figures.h"

#include "values.h"

#include <math.h>
#include <string.h>

enum { MOST_CLASSES_CONFUSED = 20, MOST_CLASSES_LISTED = 100, WIDEST_NAME = 40, SHARE_WIDTH = 9 };

static talus_figure figure_at(const talus_figures *figures, int64_t index) {
    talus_figure figure = {.size = sizeof figure, .name = ""};
    talus_figures_at(figures, index, &figure);
    return figure;
}

/* The figure's name lacks the prefix, and is NULL if it never had it. */
static talus_figure figure_under(const talus_figures *figures, int64_t index, const char *prefix) {
    talus_figure figure = figure_at(figures, index);
    bool matches = strncmp(figure.name, prefix, strlen(prefix)) == 0;
    figure.name = matches ? figure.name + strlen(prefix) : NULL;
    return figure;
}

json_t *cli_json_figures(const talus_figures *figures, const char *prefix) {
    json_t *object = json_object();
    for (int64_t i = 0; i < talus_figures_count(figures); i++) {
        talus_figure figure = figure_under(figures, i, prefix);
        if (!figure.name)
            continue;
        talus_array_info array = figure.array ? cli_array_info(figure.array) : (talus_array_info){0};
        json_object_set_new(object, figure.name, figure.array ? cli_json_array(&array) : cli_json_number(figure.value));
        if (array.rank == 1) {
            json_t *key = json_sprintf("mean_%s", figure.name);
            json_object_set_new(object, json_string_value(key), cli_json_number(figure.value));
            json_decref(key);
        }
    }
    return object;
}

static bool is_one_loss(const talus_figure *figure) {
    return figure->name && strncmp(figure->name, "loss.", strlen("loss.")) == 0;
}

void cli_print_figures(const cli_args *args, const talus_figures *figures, const char *prefix) {
    const char *separator = "";
    int losses = 0;
    for (int64_t i = 0; i < talus_figures_count(figures); i++) {
        talus_figure figure = figure_under(figures, i, prefix);
        losses += is_one_loss(&figure);
    }
    for (int shares = 1; shares >= 0; shares--)
        for (int64_t i = 0; i < talus_figures_count(figures); i++) {
            talus_figure figure = figure_under(figures, i, prefix);
            if (!figure.name || figure.array || (figure.is_share != 0) != shares ||
                (losses == 1 && is_one_loss(&figure)))
                continue;
            if (shares)
                cli_print(args, "%s%s %.2f%%", separator, figure.name, 100 * figure.value);
            else
                cli_print(args, "%s%s %.4g", separator, figure.name, figure.value);
            separator = "; ";
        }
}

static void print_confusion(const cli_args *args, const talus_array_info *confusion) {
    int64_t classes = confusion->shape[0];
    if (classes > MOST_CLASSES_CONFUSED)
        return;
    double largest = 1;
    for (int64_t i = 0; i < confusion->count; i++)
        largest = fmax(largest, cli_element(confusion, i));
    int width = (int)fmax(6, 1 + log10(largest));
    cli_print(args, "\nA row is a true class, and a column a predicted one:\n    ");
    for (int64_t column = 0; column < classes; column++)
        cli_print(args, " %*d", width, (int)column);
    for (int64_t row = 0; row < classes; row++) {
        cli_print(args, "\n%4d", (int)row);
        for (int64_t column = 0; column < classes; column++)
            cli_print(args, " %*.0f", width, cli_element(confusion, row * classes + column));
    }
    cli_print(args, "\n");
}

static void print_share(const cli_args *args, const talus_figure *figure, double share) {
    int width = (int)fmax(SHARE_WIDTH, (double)strlen(figure->name));
    if (isnan(share))
        cli_print(args, "  %*s", width, "-");
    else
        cli_print(args, "  %*.2f%%", width - 1, 100 * share);
}

/* The figures from `first` to before `end` are by class. The row after the last class has their means. */
static void print_table(const cli_args *args, const talus_figures *figures, int64_t first, int64_t end,
                        const talus_model_info *model) {
    int64_t classes = cli_array_info(figure_at(figures, first).array).count;
    cli_print(args, "\nclass");
    for (int64_t i = first; i < end; i++)
        cli_print(args, "  %*s", SHARE_WIDTH, figure_at(figures, i).name);
    for (int64_t row = classes > MOST_CLASSES_LISTED ? classes : 0; row <= classes; row++) {
        if (row < classes)
            cli_print(args, "\n%5d", (int)row);
        else
            cli_print(args, "\n mean");
        for (int64_t i = first; i < end; i++) {
            talus_figure figure = figure_at(figures, i);
            talus_array_info shares = cli_array_info(figure.array);
            print_share(args, &figure, row < classes ? cli_element(&shares, row) : figure.value);
        }
        if (row < classes && model && model->class_name_count == classes)
            cli_print(args, "  %.*s", WIDEST_NAME, model->class_names[row]);
    }
    cli_print(args, "\n");
}

static int rank_at(const talus_figures *figures, int64_t index) {
    const talus_array *array = index < talus_figures_count(figures) ? figure_at(figures, index).array : NULL;
    return array ? cli_array_info(array).rank : 0;
}

void cli_print_classes(const cli_args *args, const talus_figures *figures, const talus_model_info *model) {
    for (int64_t first = 0, end = 1; first < talus_figures_count(figures); first = end++) {
        if (rank_at(figures, first) == 2) {
            talus_array_info confusion = cli_array_info(figure_at(figures, first).array);
            print_confusion(args, &confusion);
            model = NULL; /* the names are those of the first classifier */
        } else if (rank_at(figures, first) == 1) {
            while (rank_at(figures, end) == 1)
                end++;
            print_table(args, figures, first, end, model);
        }
    }
}
