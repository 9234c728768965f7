/* A table as a data set: a column of features, and one of targets. */
#include "data/table/table.h"

static tl_texts names_of(const tl_picks *picks) {
    return (tl_texts){picks->count, picks->texts};
}

static talus_status add_columns(tl_table *self, tl_dataset *dataset, const tl_data_request *request) {
    const char *name = self->csv.source->name;
    TL_TRY(tl_pick_columns(&self->csv, request, &dataset->arena, &self->features, &self->targets));
    dataset->feature_names = names_of(&self->features);
    if (request->feature_names.count == self->features.count) /* however they were found, they stand for the model's */
        for (int i = 0; i < self->features.count; i++)
            if (!(self->features.texts[i] = tl_arena_format(&dataset->arena, "%s", request->feature_names.values[i])))
                return tl_out_of_memory();
    TL_TRY(tl_add_column(dataset, name, &self->inputs));
    self->inputs->array = (tl_array){.dtype = TALUS_F32, .shape = TL_SHAPE(0, self->features.count)};
    if (self->targets.count == 0 || request->inputs_only)
        return TALUS_OK;
    if (self->targets.count > 1 && request->task == TALUS_TASK_CLASSIFY)
        return tl_fail(TALUS_BAD_INPUT, "%s: classes come from one column, not %d; name only one with --target", name,
                       self->targets.count);
    dataset->target_names = names_of(&self->targets);
    name = tl_arena_format(&dataset->arena, "%s (the target %s)", name, tl_names_label(names_of(&self->targets)).text);
    TL_TRY(name ? tl_add_column(dataset, name, &self->outputs) : tl_out_of_memory());
    self->outputs->array = (tl_array){.dtype = TALUS_F32, .shape = TL_SHAPE(0, self->targets.count)};
    self->may_have_classes = self->targets.count == 1 && request->task != TALUS_TASK_REGRESS;
    dataset->has_measurements = !self->may_have_classes;
    self->target.task = request->task;
    self->target.column = self->targets.columns[0];
    return TALUS_OK;
}

static talus_status read_table(tl_table *self, tl_dataset *dataset, const tl_data_request *request) {
    bool ended;
    TL_TRY(tl_csv_next(&self->csv, &ended));
    if (ended)
        return tl_fail(TALUS_BAD_INPUT, "%s: is text with no rows of numbers; check that it is the right file",
                       self->csv.source->name);
    TL_TRY(add_columns(self, dataset, request));
    TL_TRY(tl_read_table_rows(self, request->threads));
    if (self->may_have_classes)
        TL_TRY(tl_target_finish(&self->target, request->notices, dataset, self->outputs));
    TL_TRY(tl_finish_column(dataset, self->inputs));
    return self->outputs ? tl_finish_column(dataset, self->outputs) : TALUS_OK;
}

talus_status tl_add_table(tl_dataset *dataset, tl_source *source, const tl_data_request *request) {
    tl_table self = {0};
    talus_status status = tl_csv_open(&self.csv, source, false, request->notices);
    if (status == TALUS_OK)
        status = read_table(&self, dataset, request);
    tl_csv_close(&self.csv);
    tl_target_reader_release(&self.target);
    return status;
}
