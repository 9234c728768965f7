/* Named results of evaluating and training: "loss", "loss.NAME" for each loss, each metric, and for a classifier
 * "confusion", and "precision", "recall", "f1" and "iou" by class. docs/training.md lists them; releases may add more.
 */
#ifndef TALUS_FIGURES_H
#define TALUS_FIGURES_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_figure {
    size_t size;
    const char *name;         /* this and `array` last as long as the figures */
    double value;             /* of a figure by class, the mean over the classes that have one; of a matrix, NaN */
    const talus_array *array; /* f64 [classes] or i64 [true class, predicted class]; NULL for a plain number */
    int64_t is_share;         /* 1 for a figure from 0 to 1 that is better when higher, such as accuracy */
} talus_figure;

/* 0 for NULL. */
TALUS_API int64_t talus_figures_count(const talus_figures *figures);
TALUS_API talus_status talus_figures_at(const talus_figures *figures, int64_t index, talus_figure *figure);
/* The message of a failure names the nearest figure. */
TALUS_API talus_status talus_figures_find(const talus_figures *figures, const char *name, talus_figure *figure);
/* A figure's value, or NaN if there is none of that name. */
TALUS_API double talus_figures_value(const talus_figures *figures, const char *name);
/* Only for figures that a call gave through a `talus_figures **`. */
TALUS_API void talus_figures_destroy(talus_figures *figures);

#ifdef __cplusplus
}
#endif
#endif
