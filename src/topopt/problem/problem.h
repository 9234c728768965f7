/* A problem as its file states it, in the engineer's own units. A problem owns all that it points to. */
#pragma once

#include "core/arena.h"
#include "model/keys.h"

#include <jansson.h>

enum { TL_MOST_LOAD_CASES = 64, TL_MOST_FILTER_RADIUS = 128 };

/* Face 2a is at the start of axis a, and face 2a + 1 at its end. */
extern const char *const tl_face_names[];
extern const char *const tl_axis_names[];

/* A box, which may be flat on any axis, or what lies within `radius` of a point or of a line. */
typedef struct tl_place {
    tl_numbers at, from, to, centre;
    tl_texts on;
    double radius;
    int axis; /* of a cylinder, or -1 */
    /* Derived from the above: the bounding box, and a bit for each face in `on`. */
    double low[3], high[3];
    unsigned faces;
} tl_place;

/* Each of these three begins with its place. */
typedef struct tl_support {
    tl_place place;
    tl_texts fix;
    unsigned axes; /* a bit for each that `fix` names */
} tl_support;

typedef struct tl_load {
    tl_place place;
    tl_numbers force;
    double pressure;
} tl_load;

typedef struct tl_design_region {
    tl_place place;
    int kind; /* a tl_cell_kind, counted from TL_CELL_VOID */
} tl_design_region;

typedef struct tl_load_case {
    double weight;
    tl_list loads;
} tl_load_case;

typedef enum tl_design_filter { TL_FILTER_DENSITY, TL_FILTER_SENSITIVITY, TL_FILTER_HEAVISIDE } tl_design_filter;

typedef struct tl_heaviside {
    double threshold, sharpness;
    int64_t every;
} tl_heaviside;

typedef struct tl_material {
    double young_modulus, poisson_ratio;
} tl_material;

typedef struct tl_topopt_problem {
    tl_arena arena;
    const char *source; /* for messages */
    json_t *json;       /* after the settings */

    tl_integers stated_elements;
    tl_numbers stated_lengths;
    double thickness;
    tl_material material;
    tl_list supports, loads, load_cases, regions; /* `loads` becomes the one load case */
    tl_texts symmetry;
    const char *domain_path;
    double volume, penalty, radius, move, least_change, tolerance;
    tl_design_filter filter;
    tl_heaviside heaviside;
    int64_t iterations;

    /* Derived. In two dimensions there is one element along z, as long as the thickness. */
    int dimensions, elements[3];
    double lengths[3];
    unsigned mirror_faces; /* planes of symmetry, beyond which the part goes on */
    unsigned even_axes;    /* along which the design must be its own mirror image */
    unsigned char *domain; /* NULL, or 0, 1 or 2 for each element, as a picture is laid out */
} tl_topopt_problem;

/* `source` is a file or a built-in problem, unless `text` is given. Release the problem whatever the status. */
talus_status tl_topopt_problem_read(const char *source, const char *text, const char *const *settings,
                                    int64_t setting_count, tl_topopt_problem *problem);
void tl_topopt_problem_release(tl_topopt_problem *problem);

/* keys.c: fills in what the file states. */
talus_status tl_topopt_read_keys(tl_topopt_problem *problem);
/* resolve.c: checks that it fits together, and derives the rest. */
talus_status tl_topopt_resolve(tl_topopt_problem *problem);
