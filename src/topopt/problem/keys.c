/* The keys of a problem file. docs/topopt.schema.json lists the same. */
#include "formats/json_keys.h"
#include "topopt/problem/problem.h"

#include <math.h>

const char *const tl_face_names[] = {"left", "right", "bottom", "top", "back", "front", NULL};
const char *const tl_axis_names[] = {"x", "y", "z", NULL};
static const char *const region_names[] = {"void", "design", "solid", NULL};
static const char *const filter_names[] = {"density", "sensitivity", "heaviside", NULL};

#define PLACE(field) offsetof(tl_place, field)
#define PLACE_KEYS                                                                                                     \
    {"name", TL_KEY_CUSTOM}, {"at", TL_KEY_NUMBERS, PLACE(at), TL_ANY_NUMBER}, {"on", TL_KEY_TEXTS, PLACE(on)},        \
        {"from", TL_KEY_NUMBERS, PLACE(from), TL_ANY_NUMBER}, {"to", TL_KEY_NUMBERS, PLACE(to), TL_ANY_NUMBER},        \
        {"centre", TL_KEY_NUMBERS, PLACE(centre), TL_ANY_NUMBER},                                                      \
        {"radius", TL_KEY_NUMBER, PLACE(radius), TL_POSITIVE}, {                                                       \
        "axis", TL_KEY_CHOICE, PLACE(axis), .choices = tl_axis_names                                                   \
    }

static const tl_support no_support = {.place.axis = -1};
static const tl_key support_keys[] = {
    {"fix", TL_KEY_TEXTS, offsetof(tl_support, fix)},
    PLACE_KEYS,
    {0},
};

static const tl_load no_load = {.place.axis = -1, .pressure = NAN};
static const tl_key load_keys[] = {
    {"force", TL_KEY_NUMBERS, offsetof(tl_load, force), TL_ANY_NUMBER},
    {"pressure", TL_KEY_NUMBER, offsetof(tl_load, pressure), TL_ANY_NUMBER},
    PLACE_KEYS,
    {0},
};

static const tl_design_region no_region = {.place.axis = -1};
static const tl_key region_keys[] = {
    {"type", TL_KEY_CHOICE, offsetof(tl_design_region, kind), .required = true, .choices = region_names},
    PLACE_KEYS,
    {0},
};

#define LIST_OF(keys, defaults) .members = (keys), .item_size = sizeof(defaults), .item_defaults = &(defaults)

static const tl_load_case no_case = {.weight = 1};
static const tl_key case_keys[] = {
    {"name", TL_KEY_CUSTOM},
    {"weight", TL_KEY_NUMBER, offsetof(tl_load_case, weight), TL_POSITIVE},
    {"loads", TL_KEY_LIST, offsetof(tl_load_case, loads), .required = true, LIST_OF(load_keys, no_load)},
    {0},
};

static const tl_key material_keys[] = {
    {"name", TL_KEY_CUSTOM},
    {"young_modulus", TL_KEY_NUMBER, offsetof(tl_material, young_modulus), TL_POSITIVE},
    {"poisson_ratio", TL_KEY_NUMBER, offsetof(tl_material, poisson_ratio), .low = -0.9, .high = 0.49},
    {0},
};

static const tl_key heaviside_keys[] = {
    {"threshold", TL_KEY_NUMBER, offsetof(tl_heaviside, threshold), TL_FRACTION},
    {"sharpness", TL_KEY_NUMBER, offsetof(tl_heaviside, sharpness), .low = 1, .high = 512},
    {"every", TL_KEY_INTEGER, offsetof(tl_heaviside, every), TL_EXTENT_FROM(1)},
    {0},
};

#define FIELD(name) offsetof(tl_topopt_problem, name)
static const tl_key problem_keys[] = {
    {"$schema", TL_KEY_CUSTOM},
    {"description", TL_KEY_CUSTOM},
    {"elements", TL_KEY_INTEGERS, FIELD(stated_elements), .low = 1, .high = 32768},
    {"dimensions", TL_KEY_NUMBERS, FIELD(stated_lengths), TL_POSITIVE},
    {"thickness", TL_KEY_NUMBER, FIELD(thickness), TL_POSITIVE},
    {"domain", TL_KEY_TEXT, FIELD(domain_path)},
    {"material", TL_KEY_GROUP, FIELD(material), .members = material_keys},
    {"supports", TL_KEY_LIST, FIELD(supports), LIST_OF(support_keys, no_support)},
    {"loads", TL_KEY_LIST, FIELD(loads), LIST_OF(load_keys, no_load)},
    {"load_cases", TL_KEY_LIST, FIELD(load_cases), LIST_OF(case_keys, no_case)},
    {"regions", TL_KEY_LIST, FIELD(regions), LIST_OF(region_keys, no_region)},
    {"symmetry", TL_KEY_TEXTS, FIELD(symmetry)},
    {"volume", TL_KEY_NUMBER, FIELD(volume), .low = 0.001, .high = 1},
    {"penalty", TL_KEY_NUMBER, FIELD(penalty), .low = 1, .high = 10},
    {"radius", TL_KEY_NUMBER, FIELD(radius), .above_low = true, .high = TL_MOST_FILTER_RADIUS},
    {"filter", TL_KEY_CHOICE, FIELD(filter), .choices = filter_names},
    {"heaviside", TL_KEY_GROUP, FIELD(heaviside), .members = heaviside_keys},
    {"iterations", TL_KEY_INTEGER, FIELD(iterations), TL_EXTENT_FROM(0)},
    {"move", TL_KEY_NUMBER, FIELD(move), .above_low = true, .high = 1},
    {"change", TL_KEY_NUMBER, FIELD(least_change), .high = 1},
    {"tolerance", TL_KEY_NUMBER, FIELD(tolerance), .low = 1e-12, .high = 0.01},
    {0},
};

talus_status tl_topopt_read_keys(tl_topopt_problem *problem) {
    problem->material = (tl_material){.young_modulus = 1, .poisson_ratio = 0.3};
    problem->volume = 0.5;
    problem->penalty = 3;
    problem->radius = 2.4;
    problem->heaviside = (tl_heaviside){.every = 50};
    problem->iterations = 1000;
    problem->move = 0.2;
    problem->least_change = NAN;
    problem->tolerance = 1e-5;

    tl_model owner = {0}; /* the reader uses its arena alone */
    talus_status status = tl_read_keys(&(tl_key_reader){&owner}, problem->json, TL_TABLES(problem_keys), problem);
    tl_arena_adopt(&problem->arena, &owner.arena);
    if (isnan(problem->least_change))
        problem->least_change = fmin(0.01, problem->volume / 10);
    if (!problem->heaviside.sharpness)
        problem->heaviside.sharpness = problem->heaviside.threshold ? 16 : 512;
    return status;
}
