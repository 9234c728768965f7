/* The public calls that open a problem and optimise it. */
#include "core/calls.h"
#include "core/numbers.h"
#include "core/os/clock.h"
#include "topopt/handle.h"
#include "topopt/output/part.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024, MOST_SETTINGS = 1 << 20, NODES_WORTH_A_THREAD = 10000 };

static talus_status set_up(const char *source, const char *text, const talus_topopt_options *options,
                           talus_topopt *own) {
    TL_TRY(tl_check_range("threads", options->threads, MOST_THREADS));
    TL_TRY(tl_check_range("setting_count", options->setting_count, MOST_SETTINGS));
    own->threads = (int)options->threads;
    own->type = options->f32 ? TALUS_F32 : TALUS_F64;
    own->notices = (tl_notices){options->on_notice, options->user};
    TL_TRY(tl_topopt_problem_read(source, text, options->settings, options->setting_count, &own->problem));
    if (options->device && !(own->device_name = tl_arena_format(&own->problem.arena, "%s", options->device)))
        return tl_out_of_memory();
    return tl_structure_build(&own->problem, &own->structure);
}

static talus_status open_problem(const char *source, const char *text, const talus_topopt_options *given,
                                 talus_topopt **topopt) {
    talus_topopt_options options;
    TL_TRY(tl_options_read("talus_topopt_options", given, &options, sizeof options));
    talus_topopt *own = calloc(1, sizeof *own);
    talus_status status = own ? set_up(source, text, &options, own) : tl_out_of_memory();
    if (status != TALUS_OK)
        talus_topopt_destroy(own);
    *topopt = status == TALUS_OK ? own : NULL;
    return status;
}

talus_status talus_topopt_load(const char *source, const talus_topopt_options *options, talus_topopt **topopt) {
    TL_REQUIRE(source);
    TL_REQUIRE(topopt);
    return open_problem(source, NULL, options, topopt);
}

talus_status talus_topopt_create(const char *json, const talus_topopt_options *options, talus_topopt **topopt) {
    TL_REQUIRE(json);
    TL_REQUIRE(topopt);
    return open_problem("the problem", json, options, topopt);
}

static void close_device(talus_topopt *topopt) {
    tl_optimiser_close(&topopt->optimiser);
    talus_context_destroy(topopt->context);
    topopt->context = NULL;
}

void talus_topopt_destroy(talus_topopt *topopt) {
    if (!topopt)
        return;
    close_device(topopt);
    tl_snapshot_release(&topopt->resumed);
    tl_structure_release(&topopt->structure);
    tl_topopt_problem_release(&topopt->problem);
    free(topopt);
}

static talus_topopt_info info_of(const talus_topopt *topopt) {
    const tl_structure *structure = &topopt->structure;
    const tl_optimiser *optimiser = &topopt->optimiser;
    talus_topopt_info info = {.size = sizeof info,
                              .device = topopt->context ? tl_context_device(topopt->context)->name : NULL,
                              .dimensions = structure->grid.dimensions,
                              .load_cases = topopt->problem.load_cases.count,
                              .iterations = (topopt->context ? optimiser->stage : topopt->resumed.stage).iterations,
                              .most_iterations = topopt->problem.iterations,
                              .compliance = NAN,
                              .volume = NAN,
                              .change = NAN,
                              .residual = NAN,
                              .peak_bytes = optimiser->engine.bytes + optimiser->solver.peak_bytes,
                              .seconds = topopt->seconds};
    for (int axis = 0; axis < 3; axis++)
        info.elements[axis] = tl_part_of(structure).cells[axis];
    if (!topopt->is_analysed)
        return info;
    info.converged = info.iterations && tl_optimiser_has_converged(optimiser);
    info.compliance = optimiser->equilibrium.compliance * structure->force_unit * structure->displacement_unit;
    info.volume = optimiser->volume;
    info.change = optimiser->change;
    info.residual = optimiser->equilibrium.residual;
    info.solver_steps = optimiser->equilibrium.steps;
    return info;
}

talus_status talus_topopt_get_info(const talus_topopt *topopt, talus_topopt_info *info) {
    TL_REQUIRE(topopt);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_topopt_info", info));
    talus_topopt_info own = info_of(topopt);
    tl_result_write(info, &own, sizeof own);
    return TALUS_OK;
}

static talus_status start_on(talus_topopt *topopt, tl_device *device) {
    const tl_snapshot *resumed = &topopt->resumed;
    tl_optimiser *optimiser = &topopt->optimiser;
    if (topopt->type == TALUS_F64 && !device->has_f64)
        return tl_fail(TALUS_NO_DEVICE, "%s has no f64; add --dtype f32, or choose another device", device->name);
    int useful = (int)tl_min(device->processors, tl_ceil_div(topopt->structure.grid.count, NODES_WORTH_A_THREAD));
    TL_TRY(tl_context_on(device, NULL, topopt->threads ? topopt->threads : useful, &topopt->context));
    TL_TRY(tl_optimiser_open(optimiser, topopt->context, topopt->type, &topopt->structure, resumed->field,
                             &resumed->stage));
    int64_t size = (int64_t)topopt->structure.grid.dimensions * topopt->structure.grid.stride;
    for (int i = 0; i < topopt->problem.load_cases.count && resumed->displacements; i++) {
        tl_engine_write(&optimiser->engine, optimiser->solver.displacements[i], size,
                        resumed->displacements + i * size);
        tl_level_hold(&optimiser->engine, optimiser->solver.multigrid.levels, optimiser->solver.displacements[i]);
    }
    return optimiser->engine.status;
}

static talus_status start(talus_topopt *topopt) {
    tl_device *device = NULL;
    TL_TRY(tl_structure_check_supports(&topopt->structure));
    TL_TRY(tl_device_open(topopt->device_name, &topopt->notices, &device));
    for (talus_status status; (status = start_on(topopt, device)) != TALUS_OK;) {
        close_device(topopt);
        TL_TRY(status == TALUS_NO_DEVICE ? tl_device_step_down(topopt->device_name, &topopt->notices, &device)
                                         : status);
    }
    tl_snapshot_release(&topopt->resumed);
    return TALUS_OK;
}

static talus_status analyse(talus_topopt *topopt) {
    talus_status status = tl_optimiser_analyse(&topopt->optimiser);
    topopt->is_analysed = status == TALUS_OK;
    const tl_equilibrium *found = &topopt->optimiser.equilibrium;
    if (status != TALUS_OK || found->is_reached)
        return status;
    return tl_fail(TALUS_NOT_CONVERGED,
                   "%s: the displacements came to a residual of %.2g, not %.2g; the structure may be nearly a "
                   "mechanism, so check its supports and its volume, or %s",
                   topopt->problem.source, found->residual, topopt->problem.tolerance,
                   topopt->type == TALUS_F32 ? "use f64" : "raise the tolerance");
}

talus_status talus_topopt_run(talus_topopt *topopt, talus_topopt_fn on_iteration, void *user) {
    TL_REQUIRE(topopt);
    double started = tl_seconds() - topopt->seconds;
    tl_optimiser *optimiser = &topopt->optimiser;
    talus_status status = topopt->context ? TALUS_OK : start(topopt);
    if (status == TALUS_OK && !topopt->is_analysed)
        status = analyse(topopt);
    topopt->seconds = tl_seconds() - started;
    while (status == TALUS_OK && optimiser->stage.iterations < topopt->problem.iterations &&
           !info_of(topopt).converged) {
        bool is_first = optimiser->stage.iterations == 0;
        if (!is_first)
            tl_optimiser_accept(optimiser);
        optimiser->stage.iterations++;
        status = is_first ? TALUS_OK : analyse(topopt);
        topopt->seconds = tl_seconds() - started;
        talus_topopt_info info = info_of(topopt);
        if (status == TALUS_OK && on_iteration && on_iteration(&info, user))
            status = tl_fail(TALUS_CANCELLED, "interrupted after iteration %lld", (long long)info.iterations);
    }
    return status;
}
