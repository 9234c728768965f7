/* Topology optimisation: finds the stiffest layout of a given amount of material, in two or three dimensions.
 * docs/topopt.md is the guide to this header and to the problem file. One call at a time may use a talus_topopt. */
#ifndef TALUS_TOPOPT_H
#define TALUS_TOPOPT_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_topopt talus_topopt; /* a problem, and its design so far */

typedef struct talus_topopt_options {
    size_t size;
    const char *device; /* as for a model */
    int64_t threads;    /* on the CPU; default as many as the mesh can keep busy */
    int64_t f32;        /* if not 0, results are f32 too: for devices without f64, and good to about four digits */
    /* Each is KEY.PATH=VALUE, such as "volume=0.3", and changes the problem as it is read. */
    const char *const *settings;
    int64_t setting_count;
    talus_notice_fn on_notice; /* kept, with `user` */
    void *user;
} talus_topopt_options;

/* `source` is a problem file, "mbb" or "cantilever". The device is opened by the first talus_topopt_run. */
TALUS_API talus_status talus_topopt_load(const char *source, const talus_topopt_options *options,
                                         talus_topopt **topopt);
/* `json` is the text of a problem file. */
TALUS_API talus_status talus_topopt_create(const char *json, const talus_topopt_options *options,
                                           talus_topopt **topopt);
TALUS_API void talus_topopt_destroy(talus_topopt *topopt);

/* An iteration analyses a design and proposes the next. The figures, files and fields are those of the last design
 * that was analysed. Before there is one, figures that need it are NaN. */
typedef struct talus_topopt_info {
    size_t size;
    const char *device;  /* "cuda:0"; NULL until a run has opened one */
    int64_t dimensions;  /* 2 or 3 */
    int64_t elements[3]; /* along x, y and z, of the whole part: mirrored in any planes of symmetry */
    int64_t load_cases;
    int64_t iterations, most_iterations;
    int64_t converged;    /* 1 if the next design would differ too little to go on */
    double compliance;    /* the work of the stated loads, summed over the cases by their weights */
    double volume;        /* as a share of the domain */
    double change;        /* the most by which a design variable would change next */
    double residual;      /* true and relative, of the worst load case */
    int64_t solver_steps; /* of conjugate gradients, in the last iteration */
    int64_t peak_bytes;   /* on the device */
    double seconds;       /* spent in talus_topopt_run */
} talus_topopt_info;

TALUS_API talus_status talus_topopt_get_info(const talus_topopt *topopt, talus_topopt_info *info);

/* Called after each iteration; gives 0 to go on. It may save, write and read the design, but not run or destroy it. */
typedef int (*talus_topopt_fn)(const talus_topopt_info *info, void *user);

/* Iterates until the design has converged or has had the problem's "iterations". With 0 of them, it only analyses the
 * starting design. `on_iteration` may be NULL. After TALUS_CANCELLED another call goes on. A structure that its
 * supports do not hold is TALUS_BAD_INPUT. */
TALUS_API talus_status talus_topopt_run(talus_topopt *topopt, talus_topopt_fn on_iteration, void *user);

/* A checkpoint is written whole or not at all. Resuming comes before the first run, and needs the same mesh. */
TALUS_API talus_status talus_topopt_save(talus_topopt *topopt, const char *path);
TALUS_API talus_status talus_topopt_resume(talus_topopt *topopt, const char *path);

/* The extension decides: .png, .stl, .vtk or .npy. Before the first iteration a picture shows the supports and loads,
 * and an STL file the domain. */
TALUS_API talus_status talus_topopt_write(talus_topopt *topopt, const char *path);
/* Finds, before a long job, whether talus_topopt_write knows the extension and could begin. */
TALUS_API talus_status talus_topopt_check_writable(const char *path);

/* Fields are laid out as pictures are, [z][y from the top][x]. The numbers are stable. */
typedef enum talus_topopt_field {
    TALUS_TOPOPT_DENSITY = 0,     /* of each element, from 0 to 1 */
    TALUS_TOPOPT_STRESS = 1,      /* von Mises, at the centre of each element */
    TALUS_TOPOPT_DISPLACEMENT = 2 /* `dimensions` values for each node; an axis has one more node than elements */
} talus_topopt_field;

/* `count` must be the field's number of values. Load cases count from 0. */
TALUS_API talus_status talus_topopt_read(talus_topopt *topopt, talus_topopt_field field, int64_t load_case,
                                         double *values, int64_t count);

#ifdef __cplusplus
}
#endif
#endif
