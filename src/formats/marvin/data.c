/* Marvin's data layers. Each response that they write is a column of the data: an input of the model if a layer reads
 * it, a target if only losses do, and otherwise left out. */
#include "formats/marvin/marvin.h"

#include <string.h>

static const char *item_of(const tl_marvin_texts *texts, int index) {
    return index < texts->count && *texts->items[index] ? texts->items[index] : NULL;
}

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static talus_status find_column(tl_marvin *net, const char *response, tl_marvin_column **column) {
    for (*column = net->columns; *column < net->columns + net->column_count; ++*column)
        if (strcmp((*column)->response, response) == 0)
            return TALUS_OK;
    if (net->column_count == TL_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "the data layers write more than %d responses, which is the limit",
                       TL_MAX_COLUMNS);
    net->column_count++;
    **column = (tl_marvin_column){.response = response, .input = json_object(), .is_plain = true};
    TL_TRY(tl_marvin_claim_name(net, response, &(*column)->name));
    return tl_marvin_set((*column)->input, "name", json_string((*column)->name));
}

/* Data layers that shuffle do so each in an order of its own, and the others keep in step with each other. Items come
 * in one shuffled order here, so taking another item of the same batch is as good as another order. */
static int shift_of(const tl_marvin *net, const tl_marvin_entry *entry) {
    int shift = 0;
    if (!entry->random)
        return net->feeder->random;
    for (const tl_marvin_entry *other = net->entries; other < net->entries + net->entry_count; other++)
        if (other != net->feeder && other->batch_size > 0 && tl_marvin_runs(other, TL_MARVIN_TRAINING))
            shift += other->random ? other <= entry : net->feeder->random;
    return entry == net->feeder ? 0 : shift;
}

static talus_status pace_column(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_column *column) {
    int phase = tl_marvin_runs(net->feeder, TL_MARVIN_TRAINING) ? TL_MARVIN_TRAINING : TL_MARVIN_TESTING;
    if (!tl_marvin_runs(entry, phase))
        return TALUS_OK;
    column->shift = phase == TL_MARVIN_TRAINING ? shift_of(net, entry) : 0;
    column->is_plain &= column->shift == 0 && entry->batch_size == net->feeder->batch_size;
    if (column->shift >= net->feeder->batch_size && column->writers[phase]->out.items[0] == column->response)
        tl_notify(
            net->reader.lenient->notices,
            "%s: %s: data layers are shuffled apart within each batch, which is too small for that; raise batch_size",
            net->reader.model->source, entry->place);
    column->batch = entry->batch_size;
    column->is_whole = entry->batch_size % net->feeder->batch_size != 0;
    return TALUS_OK;
}

static talus_status write_column(tl_marvin *net, const tl_marvin_entry *entry, int output, const char *file,
                                 tl_marvin_column **column) {
    TL_TRY(find_column(net, entry->out.items[output], column));
    for (int phase = 0; phase < TL_MARVIN_PHASES; phase++) {
        if (!tl_marvin_runs(entry, phase))
            continue;
        if ((*column)->writers[phase])
            return tl_fail(TALUS_BAD_INPUT,
                           "layer \"%.200s\" writes \"%.200s\" already; give each phase one data layer for it",
                           (*column)->writers[phase]->name, (*column)->response);
        (*column)->writers[phase] = entry;
        (*column)->files[phase] = file;
    }
    TL_TRY(pace_column(net, entry, *column));
    tl_marvin_value value = {.layer = (*column)->name, .writer = entry, .column = *column};
    return tl_marvin_give(net, (*column)->response, entry->phase, &value);
}

static double number_in(const json_t *object, const char *key, double usual) {
    const json_t *value = json_object_get(object, key);
    return value ? json_number_value(value) : usual;
}

static const char *mean_file_in(const json_t *preprocessing) {
    return json_string_value(json_object_get(preprocessing, "mean_file"));
}

/* Both phases have one preprocessing, of which each data layer may state a part. */
static talus_status merge_preprocessing(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_column *column,
                                        json_t *stated) {
    json_t *known = json_object_get(column->input, "preprocessing");
    const tl_marvin_entry *other = column->writers[column->writers[0] == entry];
    double scale = number_in(stated, "scale", 1), mean = number_in(stated, "mean", 0);
    bool both_read_files = other && other != entry && other->files.count > 0 && entry->files.count > 0;
    if (both_read_files && (scale != number_in(known, "scale", 1) || mean != number_in(known, "mean", 0)))
        return tl_fail(TALUS_BAD_INPUT, "its scale and mean differ from the other data layer's, and a talus model has "
                                        "one of each; make them the same");
    if (both_read_files && !same_text(mean_file_in(stated), mean_file_in(known)))
        tl_notify(net->reader.lenient->notices,
                  "%s: %s: the phases differ in \"file_mean\"; talus subtracts %.200s in both",
                  net->reader.model->source, entry->place, mean_file_in(mean_file_in(known) ? known : stated));
    if (mean_file_in(stated))
        TL_TRY(tl_marvin_append(json_object_get(net->job, "means"),
                                json_string(mean_file_in(mean_file_in(known) ? known : stated))));
    column->is_input |=
        scale != 1 || mean != 0 || mean_file_in(stated) || entry->shape.count > 0; /* only inputs are changed */
    if (known)
        return json_object_update_missing(known, stated) == 0 ? TALUS_OK : tl_out_of_memory();
    return json_object_size(stated) > 0 ? tl_marvin_set(column->input, "preprocessing", json_incref(stated)) : TALUS_OK;
}

static talus_status preprocess(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_column *column, json_t *stated) {
    talus_status status = stated ? merge_preprocessing(net, entry, column, stated) : tl_out_of_memory();
    json_decref(stated);
    return status;
}

static talus_status check_outputs(const tl_marvin_entry *entry, int files) {
    if (files == entry->out.count && files > 0)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "it has %d files for %d outputs; give one for each", files, entry->out.count);
}

static json_t *entry_of(const tl_numbers *numbers, int output) {
    return output < numbers->count ? json_real(numbers->values[output]) : NULL;
}

talus_status tl_marvin_memory_data(tl_marvin *net, const tl_marvin_entry *entry) {
    TL_TRY(check_outputs(entry, entry->files.count));
    if (entry->scale.count > entry->out.count || entry->mean.count > entry->out.count)
        return tl_fail(TALUS_BAD_INPUT, "\"scale\" and \"mean\" have an entry for each output, not each channel; give "
                                        "the channels' means in a \"file_mean\"");
    for (int i = 0; i < entry->out.count; i++) {
        tl_marvin_column *column = NULL;
        TL_TRY(write_column(net, entry, i, entry->files.items[i], &column));
        TL_TRY(preprocess(net, entry, column,
                          json_pack("{so* so* ss*}", "scale", entry_of(&entry->scale, i), "mean",
                                    entry_of(&entry->mean, i), "mean_file", item_of(&entry->file_mean, i))));
    }
    return TALUS_OK;
}

static talus_status write_labels(tl_marvin *net, const tl_marvin_entry *entry) {
    bool has_labels = entry->file_label && *entry->file_label;
    tl_marvin_column *column = NULL;
    TL_TRY(check_outputs(entry, entry->files.count + has_labels));
    return has_labels ? write_column(net, entry, entry->files.count, entry->file_label, &column) : TALUS_OK;
}

talus_status tl_marvin_disk_data(tl_marvin *net, const tl_marvin_entry *entry) {
    for (int i = 0; i < entry->files.count && i < entry->out.count; i++) {
        tl_marvin_column *column = NULL;
        TL_TRY(write_column(net, entry, i, entry->files.items[i], &column));
        TL_TRY(preprocess(net, entry, column,
                          json_pack("{si so ss*}", "scale", 1, "crop",
                                    tl_write_integers(entry->shape.values, entry->shape.count), "mean_file",
                                    item_of(&entry->file_mean, i))));
    }
    return write_labels(net, entry);
}

/* Marvin leaves OpenCV's interleaved bytes in a response that it treats as planar. Its weights have learnt that. */
talus_status tl_marvin_image_data(tl_marvin *net, const tl_marvin_entry *entry) {
    if (entry->shape.count != 2 || entry->files.count != 1 || entry->out.count != 2)
        return tl_fail(TALUS_BAD_INPUT, "it takes one \"file_list\", an \"image_output\" of height and width, and two "
                                        "outputs; correct them");
    json_int_t height = entry->shape.values[0], width = entry->shape.values[1];
    tl_marvin_column *column = NULL;
    TL_TRY(write_column(net, entry, 0, entry->files.items[0], &column));
    TL_TRY(tl_marvin_set(column->input, "shape", json_pack("[iII]", 3, height, width)));
    TL_TRY(preprocess(net, entry, column,
                      json_pack("{si sf s[II] ss ss}", "scale", 1, "mean", entry->mean.values[0], "resize", height,
                                width, "interpolation", "opencv_linear", "pixels", "bgr_interleaved")));
    return write_labels(net, entry);
}

talus_status tl_marvin_place_holder(tl_marvin *net, const tl_marvin_entry *entry) {
    for (int i = 0; i < entry->out.count; i++) {
        tl_marvin_column *column = NULL;
        TL_TRY(write_column(net, entry, i, NULL, &column));
        TL_TRY(
            tl_marvin_set(column->input, "shape", tl_write_integers(entry->shape.values + 1, entry->shape.count - 1)));
        TL_TRY(preprocess(net, entry, column, json_pack("{ss*}", "mean_file", item_of(&entry->file_mean, 0))));
    }
    return TALUS_OK;
}

talus_status tl_marvin_generation(tl_marvin *net, const tl_marvin_entry *entry) {
    if (entry->out.count != 2)
        return tl_fail(TALUS_BAD_INPUT, "it writes the symbol and its continuation flag; name two outputs");
    tl_marvin_column *column = NULL;
    TL_TRY(write_column(net, entry, 0, NULL, &column));
    TL_TRY(write_column(net, entry, 1, NULL, &column));
    TL_TRY(tl_marvin_state_count(net, &(tl_marvin_value){.column = column}, 1));
    return tl_marvin_set(net->job, "generation",
                         json_pack("{ss sI sI ss}", "map2char", entry->map2char, "length", (json_int_t)entry->length,
                                   "seed", (json_int_t)entry->seed, "result", entry->result));
}

int64_t tl_marvin_rows(const tl_marvin *net, const tl_marvin_column *column) {
    if (column->batch == 0)
        return 1;
    return column->is_whole ? column->batch : column->batch / tl_marvin_batch(net);
}

talus_status tl_marvin_state_count(const tl_marvin *net, const tl_marvin_value *value, int64_t count) {
    if (!value->column || json_object_get(value->column->input, "shape"))
        return TALUS_OK;
    count *= tl_marvin_rows(net, value->column);
    return tl_marvin_set(value->column->input, "shape", tl_write_integers(&count, 1));
}
