/* Checks that the parts of a problem fit together, and derives what the mesh needs. */
#include "core/array.h"
#include "core/os/beside.h"
#include "topopt/problem/problem.h"

#include <math.h>
#include <string.h>

/* Three values for each node, and the margins around them, must be within reach of a 32-bit index. */
static const double most_nodes = 5e8;
/* Beyond this, elements are inaccurate and multigrid is slow. */
static const double most_aspect = 4;
static const double most_filter_radius_in_3d = 24;

static talus_status take_domain(tl_topopt_problem *problem, const char *path, const tl_array *array) {
    int rank = array->shape.rank;
    int64_t count = tl_shape_count(&array->shape);
    if (rank < 2 || rank > 3 || count < 1 || (double)count > most_nodes)
        return tl_fail(TALUS_BAD_INPUT, "%s: its shape is %s; a domain is [y, x] or [z, y, x]", path,
                       tl_shape_label(&array->shape).text);
    bool fits = !problem->dimensions || problem->dimensions == rank;
    for (int axis = 0; axis < rank && fits; axis++)
        fits = !problem->dimensions || problem->elements[axis] == array->shape.dims[rank - 1 - axis];
    if (!fits)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its shape, %s, does not fit \"elements\"; a domain is [y, x] or [z, y, x], and "
                       "\"elements\" may be left out",
                       path, tl_shape_label(&array->shape).text);
    problem->dimensions = rank;
    for (int axis = 0; axis < rank; axis++)
        problem->elements[axis] = (int)array->shape.dims[rank - 1 - axis];
    problem->domain = tl_arena_alloc(&problem->arena, (size_t)count, 1);
    if (!problem->domain)
        return tl_out_of_memory();
    for (int64_t i = 0; i < count; i++) {
        double value = tl_element_get(array->data, array->dtype, i);
        if (value != 0 && value != 1 && value != 2)
            return tl_fail(TALUS_BAD_INPUT, "%s: value %lld is %g; use 0 for void, 1 for design space and 2 for solid",
                           path, (long long)i, value);
        problem->domain[i] = (unsigned char)value;
    }
    return TALUS_OK;
}

/* Anyone may have written the problem file, so the name must stay within its folder. */
static talus_status read_domain(tl_topopt_problem *problem) {
    tl_file_beside opened;
    talus_status status = tl_file_beside_open(problem->source, problem->domain_path, &opened);
    if (status != TALUS_OK)
        return tl_fail_at(status, "\"domain\"");
    tl_file_close(&opened.file);
    const char *slash = strrchr(problem->source, '/');
    int folder = slash ? (int)(slash + 1 - problem->source) : 0;
    const char *path = tl_arena_format(&problem->arena, "%.*s%s", folder, problem->source, problem->domain_path);
    tl_array array = {0};
    status = path ? tl_array_read(path, &array) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = take_domain(problem, path, &array);
    tl_array_release(&array);
    return status == TALUS_OK ? status : tl_fail_at(status, "\"domain\"");
}

static talus_status check_vector(const tl_topopt_problem *problem, const char *key, const tl_numbers *vector) {
    if (vector->count && vector->count != problem->dimensions)
        return tl_fail(TALUS_BAD_INPUT, "\"%s\" has %lld numbers, but the mesh has %d axes; give one for each", key,
                       (long long)vector->count, problem->dimensions);
    return TALUS_OK;
}

static talus_status resolve_lengths(tl_topopt_problem *problem) {
    TL_TRY(check_vector(problem, "dimensions", &problem->stated_lengths));
    if (problem->dimensions == 3 && problem->thickness)
        return tl_fail(TALUS_BAD_INPUT, "\"thickness\" is for two dimensions; give three \"dimensions\" instead");
    problem->lengths[2] = problem->thickness ? problem->thickness : 1;
    double nodes = 1, shortest = INFINITY, longest = 0;
    for (int axis = 0; axis < problem->dimensions; axis++) {
        double count = problem->elements[axis];
        problem->lengths[axis] = problem->stated_lengths.count ? problem->stated_lengths.values[axis] : count;
        shortest = fmin(shortest, problem->lengths[axis] / count);
        longest = fmax(longest, problem->lengths[axis] / count);
        nodes *= count + (axis < 2 ? 1 : 3);
    }
    if (nodes > most_nodes)
        return tl_fail(TALUS_BAD_INPUT, "the mesh has %.3g nodes, and the limit is %.3g; use fewer \"elements\"", nodes,
                       most_nodes);
    if (longest > most_aspect * shortest * (1 + 1e-9) || shortest < 1e-30)
        return tl_fail(TALUS_BAD_INPUT,
                       "an element's sides would be from %g to %g, more than %g to 1; choose \"elements\" in "
                       "proportion to \"dimensions\"",
                       shortest, longest, most_aspect);
    return TALUS_OK;
}

static talus_status resolve_mesh(tl_topopt_problem *problem) {
    const tl_integers *stated = &problem->stated_elements;
    if (stated->count ? stated->count < 2 || stated->count > 3 : !problem->domain_path)
        return tl_fail(TALUS_BAD_INPUT, "\"elements\" must give the mesh, such as [60, 20] or [60, 20, 4]");
    problem->dimensions = (int)stated->count;
    problem->elements[2] = 1;
    for (int axis = 0; axis < problem->dimensions; axis++)
        problem->elements[axis] = (int)stated->values[axis];
    if (problem->domain_path)
        TL_TRY(read_domain(problem));
    if (problem->dimensions == 3 && problem->radius > most_filter_radius_in_3d)
        return tl_fail(TALUS_BAD_INPUT, "\"radius\" is in elements, and at most %g in three dimensions, not %g",
                       most_filter_radius_in_3d, problem->radius);
    return resolve_lengths(problem);
}

static talus_status find_face(const tl_topopt_problem *problem, const char *name, unsigned *faces) {
    int face = 0;
    TL_TRY(tl_choose("face", name, tl_face_names, &face));
    if (face >= 2 * problem->dimensions)
        return tl_fail(TALUS_BAD_INPUT, "there is no face \"%s\" in two dimensions; use left, right, bottom or top",
                       name);
    if (*faces & 1U << (face ^ 1))
        return tl_fail(TALUS_BAD_INPUT, "\"%s\" and \"%s\" are opposite faces, which do not meet; keep one here", name,
                       tl_face_names[face ^ 1]);
    *faces |= 1U << face;
    return TALUS_OK;
}

static talus_status check_form(const tl_topopt_problem *problem, const tl_place *place) {
    TL_TRY(check_vector(problem, "at", &place->at));
    TL_TRY(check_vector(problem, "from", &place->from));
    TL_TRY(check_vector(problem, "to", &place->to));
    TL_TRY(check_vector(problem, "centre", &place->centre));
    int forms = (place->at.count > 0) + (place->from.count > 0) + (place->centre.count > 0);
    if (forms > 1 || (!forms && !place->on.count) || !place->from.count != !place->to.count ||
        !place->centre.count != !place->radius || (place->axis >= 0 && !place->radius))
        return tl_fail(TALUS_BAD_INPUT, "say where it is, by one of \"at\", \"on\", \"from\" with \"to\", or "
                                        "\"centre\" with \"radius\"");
    return TALUS_OK;
}

static talus_status resolve_place(const tl_topopt_problem *problem, tl_place *place) {
    TL_TRY(check_form(problem, place));
    for (int64_t i = 0; i < place->on.count; i++)
        TL_TRY(find_face(problem, place->on.values[i], &place->faces));
    for (int axis = 0; axis < problem->dimensions; axis++) {
        double length = problem->lengths[axis], low = 0, high = length;
        if (place->at.count) {
            low = high = place->at.values[axis];
        } else if (place->from.count) {
            low = fmin(place->from.values[axis], place->to.values[axis]);
            high = fmax(place->from.values[axis], place->to.values[axis]);
        } else if (place->radius && axis != place->axis) {
            low = place->centre.values[axis] - place->radius;
            high = place->centre.values[axis] + place->radius;
        }
        if (place->faces >> 2 * axis & 3) {
            double face = place->faces >> 2 * axis & 1 ? 0 : length;
            if (face < low - 1e-6 * length || face > high + 1e-6 * length)
                return tl_fail(TALUS_BAD_INPUT, "it does not reach the face that \"on\" names, at %s = %g; move it",
                               tl_axis_names[axis], face);
            low = high = face;
        }
        if (high < -1e-6 * length || low > (1 + 1e-6) * length)
            return tl_fail(TALUS_BAD_INPUT, "%s = %g is outside the domain, which runs from 0 to %g; check the units",
                           tl_axis_names[axis], high < 0 ? high : low, length);
        place->low[axis] = fmin(fmax(low, 0), length);
        place->high[axis] = fmin(fmax(high, 0), length);
    }
    return TALUS_OK;
}

static talus_status resolve_support(const tl_topopt_problem *problem, void *item) {
    tl_support *support = item;
    support->axes = support->fix.count ? 0 : (1U << problem->dimensions) - 1;
    for (int64_t i = 0; i < support->fix.count; i++) {
        const char *letters = support->fix.values[i];
        if (!*letters || letters[strspn(letters, problem->dimensions == 3 ? "xyzXYZ" : "xyXY")])
            return tl_fail(TALUS_BAD_INPUT, "\"fix\" takes axes of the mesh, such as \"y\" or \"xy\", not \"%.40s\"",
                           letters);
        for (; *letters; letters++)
            support->axes |= 1U << (*letters - (*letters < 'x' ? 'X' : 'x'));
    }
    return TALUS_OK;
}

static talus_status resolve_load(const tl_topopt_problem *problem, void *item) {
    const tl_load *load = item;
    if (!load->force.count == (bool)isnan(load->pressure))
        return tl_fail(TALUS_BAD_INPUT, "give either a \"force\" or a \"pressure\"");
    if (!load->force.count && (load->place.on.count != 1 || load->place.at.count))
        return tl_fail(TALUS_BAD_INPUT, "a \"pressure\" acts on an area of one face; name that with \"on\"");
    return check_vector(problem, "force", &load->force);
}

/* Each item begins with its place. */
static talus_status resolve_list(const tl_topopt_problem *problem, const char *key, const tl_list *list, size_t size,
                                 talus_status (*resolve_rest)(const tl_topopt_problem *, void *)) {
    for (int i = 0; i < list->count; i++) {
        void *item = (char *)list->items + (size_t)i * size;
        talus_status status = resolve_place(problem, item);
        if (status == TALUS_OK && resolve_rest)
            status = resolve_rest(problem, item);
        if (status != TALUS_OK)
            return tl_fail_at(status, "item %d of \"%s\"", i + 1, key);
    }
    return TALUS_OK;
}

static talus_status resolve_loads(tl_topopt_problem *problem) {
    if (!problem->loads.count == !problem->load_cases.count || problem->load_cases.count > TL_MOST_LOAD_CASES)
        return tl_fail(TALUS_BAD_INPUT, "give either \"loads\", or up to %d \"load_cases\" that each have their own",
                       TL_MOST_LOAD_CASES);
    if (problem->loads.count) {
        tl_load_case only = {1, problem->loads};
        problem->load_cases = (tl_list){1, tl_arena_copy(&problem->arena, &only, sizeof only)};
        if (!problem->load_cases.items)
            return tl_out_of_memory();
    }
    const tl_load_case *cases = problem->load_cases.items;
    for (int i = 0; i < problem->load_cases.count; i++) {
        talus_status status = resolve_list(problem, "loads", &cases[i].loads, sizeof(tl_load), resolve_load);
        if (status != TALUS_OK)
            return problem->loads.count ? status : tl_fail_at(status, "item %d of \"load_cases\"", i + 1);
    }
    return TALUS_OK;
}

static talus_status resolve_symmetry(tl_topopt_problem *problem) {
    for (int64_t i = 0; i < problem->symmetry.count; i++) {
        const char *name = problem->symmetry.values[i];
        if (*name >= 'x' && *name < 'x' + problem->dimensions && !name[1])
            problem->even_axes |= 1U << (*name - 'x');
        else if (find_face(problem, name, &problem->mirror_faces) != TALUS_OK)
            return tl_fail_at(TALUS_BAD_INPUT, "\"symmetry\" takes axes or faces");
    }
    return TALUS_OK;
}

talus_status tl_topopt_resolve(tl_topopt_problem *problem) {
    if (json_object_get(problem->json, "heaviside") && !json_object_get(problem->json, "filter"))
        problem->filter = TL_FILTER_HEAVISIDE;
    TL_TRY(resolve_mesh(problem));
    TL_TRY(resolve_symmetry(problem));
    TL_TRY(resolve_list(problem, "supports", &problem->supports, sizeof(tl_support), resolve_support));
    TL_TRY(resolve_list(problem, "regions", &problem->regions, sizeof(tl_design_region), NULL));
    return resolve_loads(problem);
}
