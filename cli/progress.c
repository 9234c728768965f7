/* Progress on stderr: a bar on a terminal, and sparse lines in a log. */
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_BAR = 30, NARROWEST_BAR = 8, TEXT_SIZE = 200 };

static void describe_validation(const talus_figures *validation, char *text, size_t size) {
    double accuracy = talus_figures_value(validation, "accuracy");
    if (!isnan(accuracy))
        snprintf(text, size, "  validation %.2f%%", 100 * accuracy);
    else if (validation)
        snprintf(text, size, "  validation %.4g", talus_figures_value(validation, "loss"));
}

static void describe(const talus_progress *progress, const char *unit, char *text) {
    char loss[64] = "", validation[32] = "";
    if (!isnan(progress->loss))
        snprintf(loss, sizeof loss, "  epoch %.1f  loss %.4g", progress->epochs, progress->loss);
    describe_validation(progress->validation, validation, sizeof validation);
    double left = progress->seconds * (double)(progress->total - progress->done) / (double)progress->done;
    int seconds = (int)fmin(left, 1e9);
    snprintf(text, TEXT_SIZE, "%s %lld/%lld%s%s  %d:%02d:%02d left", unit, (long long)progress->done,
             (long long)progress->total, loss, validation, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

/* The line must fit, with room for an echoed ^C, or the terminal would wrap it and it could not be redrawn. */
static void draw_bar(double fraction, const char *text, int columns) {
    char line[2 * TEXT_SIZE];
    columns = (int)fmax(1, columns - 2);
    int width = (int)fmin(WIDEST_BAR, columns - 4 - (int)strlen(text)), filled = (int)(fraction * width);
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = !no_colour || !*no_colour;
    if (width < NARROWEST_BAR)
        snprintf(line, sizeof line, "%.*s", columns - 1, text);
    else
        snprintf(line, sizeof line, "[%s%.*s%s%*s] %s", coloured ? "\033[32m" : "", filled,
                 "==============================", coloured ? "\033[0m" : "", width - filled, "", text);
    cli_status_line(line);
}

int cli_show_progress(const talus_progress *progress, void *state) {
    cli_progress *shown = state;
    if (shown->args->quiet || progress->done == 0)
        return cli_interrupted();
    char text[TEXT_SIZE];
    describe(progress, shown->unit, text);
    int columns = cli_terminal_width();
    /* Lines grow rarer as a run goes on, so that a day's log stays short. */
    double pause = fmin(fmax(2, progress->seconds / 5), 300);
    if (columns) {
        draw_bar((double)progress->done / (double)progress->total, text, columns);
    } else if (progress->seconds >= shown->last_line_seconds + pause) {
        cli_note(shown->args, "%s", text);
        shown->last_line_seconds = progress->seconds;
    }
    return cli_interrupted();
}
