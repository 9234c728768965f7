#include "debug.h"

#include "values.h"

static void print_cell(const cli_args *args, const json_t *row, const char *key, double factor) {
    if (json_is_number(json_object_get(row, key)))
        cli_print(args, " %11.4g", factor * cli_number_of(row, key));
    else
        cli_print(args, " %11s", "-");
}

static void print_rows(const cli_args *args, const char *title, const json_t *rows, int width, bool are_timed) {
    cli_print(args, "%-*s %11s %11s %11s%s\n", width, title, "mean |x|", "max |x|", "not finite",
              are_timed ? "  ms, both ways" : "");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        cli_print(args, "%-*s", width, cli_text_of(row, "name"));
        print_cell(args, row, "mean", 1);
        print_cell(args, row, "max", 1);
        print_cell(args, row, "not_finite", 1);
        if (are_timed)
            print_cell(args, row, "seconds", 1e3);
        cli_print(args, "\n");
    }
}

talus_status cli_print_debug(const cli_args *args, talus_trainer *trainer, json_t *reports) {
    char *text = NULL;
    CLI_TRY(talus_trainer_debug(trainer, &text));
    json_t *report = json_loads(text, 0, NULL);
    talus_free(text);
    if (!report)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    const json_t *layers = json_object_get(report, "layers"), *tensors = json_object_get(report, "tensors");
    int width = cli_widest_name(layers) > cli_widest_name(tensors) ? cli_widest_name(layers) : cli_widest_name(tensors);
    cli_print(args, "step %.0f\n", cli_number_of(report, "step"));
    print_rows(args, "layer", layers, width, true);
    print_rows(args, "tensor", tensors, width, false);
    if (json_is_string(json_object_get(report, "first_not_finite")))
        cli_print(args, "\"%s\" is the first to give a value that is not finite\n",
                  cli_text_of(report, "first_not_finite"));
    cli_print(args, "\n");
    json_array_append_new(reports, report);
    return TALUS_OK;
}
