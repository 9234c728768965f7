#include "topopt/checkpoint.h"

#include "core/numbers.h"
#include "core/safetensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STAGE_VALUES = 5 };

static const char version_key[] = "talus.topopt", version[] = "1";

static int count_components(const tl_structure *structure) {
    return structure->problem->load_cases.count * structure->grid.dimensions;
}

talus_status tl_snapshot_make(const tl_structure *structure, bool with_displacements, tl_snapshot *snapshot) {
    size_t count = (size_t)structure->grid.stride;
    snapshot->field = calloc(count, sizeof(double));
    if (with_displacements)
        snapshot->displacements = calloc(count * (size_t)count_components(structure), sizeof(double));
    return snapshot->field && (snapshot->displacements || !with_displacements) ? TALUS_OK : tl_out_of_memory();
}

void tl_snapshot_release(tl_snapshot *snapshot) {
    free(snapshot->field);
    free(snapshot->displacements);
    *snapshot = (tl_snapshot){0};
}

static tl_shape design_shape(const tl_structure *structure) {
    const int *cells = structure->grid.cells;
    return TL_SHAPE(cells[2], cells[1], cells[0]);
}

static tl_shape displacement_shape(const tl_structure *structure) {
    const int *nodes = structure->grid.nodes;
    return TL_SHAPE(structure->problem->load_cases.count, structure->grid.dimensions, nodes[2], nodes[1], nodes[0]);
}

/* Between fields and an array without their padding. */
static void copy_fields(const tl_grid *grid, double *fields, const tl_array *array, bool packs) {
    const int64_t *last = array->shape.dims + array->shape.rank - 1;
    int64_t rows = tl_shape_count(&array->shape) / last[0];
    for (int64_t row = 0; row < rows; row++) {
        int64_t plane = row / last[-1];
        double *packed = (double *)array->data + row * last[0];
        double *padded = fields + plane / last[-2] * grid->stride + TL_AT(*grid, 0, row % last[-1], plane % last[-2]);
        memcpy(packs ? packed : padded, packs ? padded : packed, (size_t)last[0] * sizeof(double));
    }
}

talus_status tl_checkpoint_write(const char *path, const tl_structure *structure, const tl_snapshot *snapshot) {
    const tl_design_stage *stage = &snapshot->stage;
    double numbers[STAGE_VALUES] = {(double)stage->iterations, stage->sharpness, stage->next_sharpness,
                                    (double)stage->sharpened_at, (double)stage->is_wide};
    tl_named_array arrays[] = {{"stage", {TALUS_F64, TL_SHAPE(STAGE_VALUES), numbers}}, {"design"}, {"displacements"}};
    tl_shape cells = design_shape(structure), nodes = displacement_shape(structure);
    char *problem = json_dumps(structure->problem->json, JSON_COMPACT);
    talus_status status = problem ? tl_array_create(TALUS_F64, &cells, &arrays[1].array) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = tl_array_create(TALUS_F64, &nodes, &arrays[2].array);
    if (status == TALUS_OK) {
        copy_fields(&structure->grid, snapshot->field, &arrays[1].array, true);
        copy_fields(&structure->grid, snapshot->displacements, &arrays[2].array, true);
        tl_metadata metadata[] = {{version_key, version}, {"problem", problem}};
        status =
            tl_safetensors_write(path, &(tl_safetensors){arrays, TL_LENGTH(arrays), metadata, TL_LENGTH(metadata)});
    }
    tl_array_release(&arrays[1].array);
    tl_array_release(&arrays[2].array);
    free(problem);
    return status;
}

static bool is_sound(const tl_array *array, int rank, double low, double high) {
    if (!array || array->dtype != TALUS_F64 || array->shape.rank != rank)
        return false;
    const double *values = array->data;
    for (int64_t i = tl_shape_count(&array->shape) - 1; i >= 0; i--)
        if (!(values[i] >= low && values[i] <= high))
            return false;
    return true;
}

static void list_differences(json_t *own, const json_t *other, bool only_missing, tl_text *list) {
    for (void *member = json_object_iter(own); member; member = json_object_iter_next(own, member)) {
        const char *key = json_object_iter_key(member);
        const json_t *value = json_object_get(other, key);
        if (strcmp(key, "iterations") != 0 &&
            (only_missing ? !value : !json_equal(value, json_object_iter_value(member))))
            tl_text_printf(list, "%s\"%.40s\"", list->length ? ", " : "", key);
    }
}

static void compare_problems(const char *path, const char *text, json_t *problem, const tl_notices *notices) {
    json_t *saved = json_loads(text ? text : "{}", 0, NULL);
    tl_text keys = {0};
    list_differences(problem, saved, false, &keys);
    list_differences(saved, problem, true, &keys);
    if (keys.length)
        tl_notify(notices, "%s was saved with another %s; the run goes on with what is stated now", path, keys.data);
    tl_text_release(&keys);
    json_decref(saved);
}

static talus_status take(const char *path, const tl_safetensors *file, const tl_structure *structure,
                         const tl_notices *notices, tl_snapshot *snapshot) {
    const char *saved_version = tl_safetensors_metadata(file, version_key);
    if (!saved_version)
        return tl_fail(TALUS_BAD_INPUT, "%s: this is not a checkpoint of topopt; give one that --checkpoint wrote",
                       path);
    if (strcmp(saved_version, version) != 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: this checkpoint has version %.20s; use a later talus", path,
                       saved_version);
    const tl_array *stage = tl_safetensors_find(file, "stage"), *design = tl_safetensors_find(file, "design");
    const tl_array *displacements = tl_safetensors_find(file, "displacements");
    if (!is_sound(stage, 1, 0, 0x1p31) || stage->shape.dims[0] != STAGE_VALUES || !is_sound(design, 3, 0, 1) ||
        !is_sound(displacements, 5, -1e30, 1e30))
        return tl_fail(TALUS_BAD_INPUT, "%s: this checkpoint is damaged; use an earlier one, or start again", path);
    tl_shape cells = design_shape(structure), nodes = displacement_shape(structure);
    const int64_t *saved = design->shape.dims;
    if (!tl_shape_equal(&design->shape, &cells))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its mesh is %lldx%lldx%lld, not %s; give the problem and --size that it had", path,
                       (long long)saved[2], (long long)saved[1], (long long)saved[0],
                       tl_shape_label(&TL_SHAPE(cells.dims[2], cells.dims[1], cells.dims[0])).text);
    compare_problems(path, tl_safetensors_metadata(file, "problem"), structure->problem->json, notices);
    /* The displacements are only a first guess. */
    bool fits = tl_shape_equal(&displacements->shape, &nodes);
    TL_TRY(tl_snapshot_make(structure, fits, snapshot));
    const double *numbers = stage->data;
    snapshot->stage =
        (tl_design_stage){(int64_t)numbers[0], numbers[1], numbers[2], (int64_t)numbers[3], numbers[4] != 0};
    copy_fields(&structure->grid, snapshot->field, design, false);
    if (fits)
        copy_fields(&structure->grid, snapshot->displacements, displacements, false);
    return TALUS_OK;
}

talus_status tl_checkpoint_read(const char *path, const tl_structure *structure, const tl_notices *notices,
                                tl_snapshot *snapshot) {
    tl_safetensors file;
    TL_TRY(tl_safetensors_read(path, &file));
    talus_status status = take(path, &file, structure, notices, snapshot);
    tl_safetensors_release(&file);
    return status;
}
