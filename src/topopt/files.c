/* The public calls that take a design off the device: files, fields and checkpoints. */
#include "core/calls.h"
#include "core/numbers.h"
#include "core/os/file.h"
#include "topopt/handle.h"
#include "topopt/output/part.h"

#include <string.h>
#include <strings.h>

typedef struct design_format {
    const char *extension;
    talus_status (*write)(const tl_part *part, const char *path);
    bool needs_displacements;
} design_format;

static const design_format formats[] = {{".png", tl_part_write_png, false},
                                        {".stl", tl_part_write_stl, false},
                                        {".vtk", tl_part_write_vtk, true},
                                        {".npy", tl_part_write_npy, false}};

static talus_status find_format(const char *path, const design_format **format) {
    const char *extension = strrchr(path, '.');
    for (int i = 0; i < TL_LENGTH(formats) && extension; i++) {
        *format = &formats[i];
        if (strcasecmp(extension, formats[i].extension) == 0)
            return TALUS_OK;
    }
    return tl_fail(TALUS_BAD_INPUT, "%s: a design is written as .png, .stl, .vtk or .npy; end the name so", path);
}

/* Before a run there is only the starting design. Release the snapshot whatever the status. */
static talus_status fetch(talus_topopt *topopt, const talus_buffer *field, bool with_displacements,
                          tl_snapshot *snapshot) {
    const tl_structure *structure = &topopt->structure;
    tl_optimiser *optimiser = &topopt->optimiser;
    if (!topopt->is_analysed && (with_displacements || topopt->context || topopt->resumed.field))
        return tl_fail(TALUS_BAD_INPUT, "the design has not been analysed; run the optimisation first");
    TL_TRY(tl_snapshot_make(structure, with_displacements, snapshot));
    if (!topopt->is_analysed) {
        double start = tl_starting_density(structure);
        for (int i = 0; i < structure->grid.stride; i++)
            snapshot->field[i] = structure->kinds[i] == TL_CELL_DESIGN ? start : structure->kinds[i] == TL_CELL_SOLID;
        return TALUS_OK;
    }
    snapshot->stage = optimiser->stage;
    tl_engine_read(&optimiser->engine, field, structure->grid.stride, snapshot->field);
    int64_t size = (int64_t)structure->grid.dimensions * structure->grid.stride;
    for (int i = 0; i < topopt->problem.load_cases.count && with_displacements; i++)
        tl_engine_read(&optimiser->engine, optimiser->solver.displacements[i], size,
                       snapshot->displacements + i * size);
    return optimiser->engine.status;
}

static talus_status fetch_part(talus_topopt *topopt, bool with_displacements, tl_snapshot *snapshot, tl_part *part) {
    TL_TRY(fetch(topopt, topopt->optimiser.density, with_displacements, snapshot));
    *part = tl_part_of(&topopt->structure);
    part->is_preview = snapshot->stage.iterations == 0;
    part->density = snapshot->field;
    part->displacements = snapshot->displacements;
    return TALUS_OK;
}

talus_status talus_topopt_check_writable(const char *path) {
    TL_REQUIRE(path);
    const design_format *format = NULL;
    TL_TRY(find_format(path, &format));
    return tl_file_check_writable(path);
}

talus_status talus_topopt_write(talus_topopt *topopt, const char *path) {
    TL_REQUIRE(topopt);
    TL_REQUIRE(path);
    const design_format *format = NULL;
    TL_TRY(find_format(path, &format));
    tl_snapshot snapshot = {0};
    tl_part part;
    talus_status status = fetch_part(topopt, format->needs_displacements, &snapshot, &part);
    if (status == TALUS_OK)
        status = format->write(&part, path);
    tl_snapshot_release(&snapshot);
    return status;
}

talus_status talus_topopt_read(talus_topopt *topopt, talus_topopt_field field, int64_t load_case, double *values,
                               int64_t count) {
    TL_REQUIRE(topopt);
    TL_REQUIRE(values);
    if ((unsigned)field > TALUS_TOPOPT_DISPLACEMENT || load_case < 0 || load_case >= topopt->problem.load_cases.count)
        return tl_fail(TALUS_BAD_INPUT, "there is no field %d of load case %lld; the cases count from 0, and are %d",
                       (int)field, (long long)load_case, topopt->problem.load_cases.count);
    tl_part part = tl_part_of(&topopt->structure);
    int64_t wanted = field == TALUS_TOPOPT_DISPLACEMENT ? tl_part_node_count(&part) * topopt->problem.dimensions
                                                        : tl_part_cell_count(&part);
    if (count != wanted)
        return tl_fail(TALUS_BAD_INPUT, "the field has %lld values, not %lld; give room for just those",
                       (long long)wanted, (long long)count);
    tl_snapshot snapshot = {0};
    talus_status status = fetch_part(topopt, field != TALUS_TOPOPT_DENSITY, &snapshot, &part);
    if (status == TALUS_OK)
        tl_part_read(&part, (int)field, (int)load_case, values);
    tl_snapshot_release(&snapshot);
    return status;
}

talus_status talus_topopt_save(talus_topopt *topopt, const char *path) {
    TL_REQUIRE(topopt);
    TL_REQUIRE(path);
    tl_snapshot snapshot = {0};
    talus_status status = fetch(topopt, topopt->optimiser.design, true, &snapshot);
    if (status == TALUS_OK)
        status = tl_checkpoint_write(path, &topopt->structure, &snapshot);
    tl_snapshot_release(&snapshot);
    return status;
}

talus_status talus_topopt_resume(talus_topopt *topopt, const char *path) {
    TL_REQUIRE(topopt);
    TL_REQUIRE(path);
    if (topopt->context)
        return tl_fail(TALUS_BAD_INPUT, "this problem has been run already; load it again to resume from %s", path);
    tl_snapshot_release(&topopt->resumed);
    talus_status status = tl_checkpoint_read(path, &topopt->structure, &topopt->notices, &topopt->resumed);
    if (status != TALUS_OK)
        tl_snapshot_release(&topopt->resumed);
    return status;
}
