#include "formats/metadata.h"

#include "core/numbers.h"
#include "formats/json_keys.h"
#include "model/losses/losses.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAMES_SHOWN = 12 };

static json_t *write_preprocessing(const tl_model *model, bool scales_itself) {
    json_t *by_input = json_object();
    for (int i = 0; i < model->input_count; i++) {
        tl_preprocessing left = model->columns[i].preprocessing;
        if (scales_itself) {
            left.scale = left.mean = left.deviation = (tl_numbers){0};
            left.mean_image = false;
        }
        json_t *keys = json_object();
        bool written = tl_write_keys(keys, tl_preprocessing_keys, &left, &tl_default_preprocessing) &&
                       (!left.stated || json_object_set(by_input, model->columns[i].name, keys) == 0);
        json_decref(keys);
        if (!written) {
            json_decref(by_input);
            return NULL;
        }
    }
    return by_input;
}

talus_status tl_export_metadata(const tl_model *model, bool scales_itself, tl_arena *arena, tl_metadata *entries,
                                int *count) {
    const char *keys[TL_MOST_METADATA] = {TL_DEFINITION_KEY, TL_PREPROCESSING_KEY, TL_CLASSES_KEY};
    json_t *values[TL_MOST_METADATA] = {0};
    TL_TRY(tl_model_to_json(model, &values[0]));
    values[1] = write_preprocessing(model, scales_itself);
    values[2] = model->class_names ? tl_write_texts(model->class_names, model->classes) : NULL;
    *count = model->class_names ? TL_MOST_METADATA : TL_MOST_METADATA - 1;
    bool written = true;
    for (int i = 0; i < *count; i++) {
        char *text = json_dumps(values[i], JSON_COMPACT);
        entries[i] = (tl_metadata){keys[i], text ? tl_arena_format(arena, "%s", text) : NULL};
        written = written && entries[i].value;
        free(text);
        json_decref(values[i]);
    }
    return written ? TALUS_OK : tl_out_of_memory();
}

static void list_numbers(tl_text *advice, const char *step, tl_numbers numbers, const char *by_each) {
    for (int64_t i = 0; i < tl_min(numbers.count, NAMES_SHOWN); i++)
        tl_text_printf(advice, "%s%.8g", i == 0 ? step : ", ", numbers.values[i]);
    tl_text_printf(advice, "%s%s", numbers.count > NAMES_SHOWN ? "..." : "", numbers.count > 1 ? by_each : "");
}

static void advise_arithmetic(const tl_model_column *input, bool scales_itself, tl_text *advice) {
    const tl_preprocessing *how = &input->preprocessing;
    bool has_any = how->mean_image || how->scale.count > 0 || how->mean.count > 0 || how->deviation.count > 0;
    if (!how->stated && !input->is_exact) {
        tl_text_printf(advice, "  Divide bytes by 255; give other numbers as they are.\n");
    } else if (!has_any || scales_itself) {
        tl_text_printf(advice, "  Give the values as they are %s%s.\n",
                       how->columns.count > 0 ? "in the table"
                       : input->is_exact      ? "stored"
                                              : "stored, so any bytes from 0 to 255",
                       has_any ? ": the graph normalises them" : "");
    } else {
        tl_text_printf(advice, "  Take the values as they are stored");
        if (how->mean_image)
            tl_text_printf(advice, "; subtract the tensor \"%s.mean\"", input->name);
        const char *by_each = how->columns.count > 0 ? " by column" : " by channel";
        list_numbers(advice, "; multiply by ", how->scale, by_each);
        list_numbers(advice, "; subtract ", how->mean, by_each);
        list_numbers(advice, "; divide by ", how->deviation, by_each);
        tl_text_printf(advice, ".\n");
    }
}

static void advise_geometry(const tl_model_column *input, tl_text *advice) {
    static const char *const filters[] = {"bilinear, antialiased", "bicubic, antialiased", "OpenCV's linear"};
    static const char *const orders[] = {"red, green, blue", "blue, green, red", "blue, green, red, interleaved"};
    const tl_preprocessing *how = &input->preprocessing;
    tl_shape size = {.rank = input->shape.rank - 1}, resized = size;
    for (int axis = 0; axis < size.rank; axis++)
        size.dims[axis] = input->shape.dims[axis + 1];
    tl_resized_extents(how, size.rank, size.dims, size.dims, resized.dims);
    if (tl_has_resize(how) && how->resize.for_all)
        tl_text_printf(advice, "  Resize a photo's shorter side to %" PRId64 " (%s).\n", resized.dims[0],
                       filters[how->interpolation]);
    else if (tl_has_resize(how))
        tl_text_printf(advice, "  Resize a photo to %s (%s).\n", tl_shape_label(&resized).text,
                       filters[how->interpolation]);
    if (tl_has_crop(how) || how->resize.for_all)
        tl_text_printf(advice, "  Crop the central %s.\n", tl_shape_label(&size).text);
    if (input->shape.rank == 3 && input->shape.dims[0] == 3)
        tl_text_printf(advice, "  A photo's channels are %s.\n", orders[how->pixels]);
}

static void advise_input(const tl_model_column *input, bool scales_itself, tl_text *advice) {
    tl_text_printf(advice, "Input \"%s\" is float32, Nx%s for N items%s.\n", input->name,
                   tl_shape_label(&input->shape).text, input->shape.rank > 1 ? ", channels first" : "");
    tl_texts columns = input->preprocessing.columns;
    for (int64_t i = 0; i < tl_min(columns.count, NAMES_SHOWN); i++)
        tl_text_printf(advice, "%s\"%s\"", i == 0 ? "  Its columns are, in order, " : ", ", columns.values[i]);
    if (columns.count > 0)
        tl_text_printf(advice, "%s.\n", columns.count > NAMES_SHOWN ? " and more" : "");
    advise_geometry(input, advice);
    advise_arithmetic(input, scales_itself, advice);
}

void tl_export_advice(const tl_model *model, bool scales_itself, tl_text *advice) {
    uint32_t needed = 0;
    for (int i = 0; i < model->output_count; i++)
        needed |= tl_layer_columns(model, model->outputs[i].layer, false);
    for (int i = 0; i < model->input_count; i++)
        if (needed >> i & 1)
            advise_input(&model->columns[i], scales_itself, advice);
    for (int i = 0; i < model->output_count && !scales_itself; i++) {
        tl_squashing added = tl_added_squashing(model, model->outputs[i].layer);
        if (added != TL_UNSQUASHED)
            tl_text_printf(advice, "Apply a %s to \"%s\" for probabilities.\n",
                           added == TL_BY_SOFTMAX ? "softmax" : "sigmoid", model->layers[model->outputs[i].layer].name);
    }
}
