/* VTK's legacy format, which ParaView, VisIt and meshio read: a text header, and big-endian floats. */
#include "core/os/file.h"
#include "topopt/output/part.h"

#include <jansson.h>
#include <string.h>

static void put(tl_text *file, double value) {
    float narrow = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    bits = __builtin_bswap32(bits);
    tl_text_append(file, (const char *)&bits, sizeof bits);
}

/* With a point for a decimal separator, whatever the locale. */
static void put_triple(tl_text *file, const char *name, const double *values) {
    tl_text_printf(file, "%s", name);
    for (int axis = 0; axis < 3; axis++) {
        char digits[40];
        json_t *number = json_real(values[axis]);
        size_t length = json_dumpb(number, digits, sizeof digits, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        tl_text_printf(file, " %.*s", (int)length, digits);
        file->failed |= !length;
        json_decref(number);
    }
    tl_text_printf(file, "\n");
}

static void put_header(const tl_part *part, tl_text *file) {
    const double *sides = part->structure->sides;
    tl_text_printf(file,
                   "# vtk DataFile Version 3.0\nA design by talus\nBINARY\nDATASET STRUCTURED_POINTS\n"
                   "DIMENSIONS %d %d %d\n",
                   part->nodes[0], part->nodes[1], part->nodes[2]);
    put_triple(file, "ORIGIN",
               (double[]){-part->start[0] * sides[0], -part->start[1] * sides[1], -part->start[2] * sides[2]});
    put_triple(file, "SPACING", sides);
}

/* The first load case has the plain name. */
static void put_name(tl_text *file, const char *start, int load_case, const char *end) {
    tl_text_printf(file, "%s", start);
    if (load_case)
        tl_text_printf(file, "_%d", load_case + 1);
    tl_text_printf(file, " float\n%s", end);
}

talus_status tl_part_write_vtk(const tl_part *part, const char *path) {
    tl_text file = {0};
    int cases = part->structure->problem->load_cases.count;
    put_header(part, &file);
    tl_text_printf(&file, "CELL_DATA %lld\n", (long long)tl_part_cell_count(part));
    put_name(&file, "SCALARS density", 0, "LOOKUP_TABLE default\n");
    TL_EACH_UP_TO(at, part->cells)
        put(&file, part->density[tl_part_cell(part, at)]);
    for (int i = 0; i < cases; i++) {
        put_name(&file, "\nSCALARS von_mises", i, "LOOKUP_TABLE default\n");
        TL_EACH_UP_TO(at, part->cells)
            put(&file, tl_part_stress(part, i, at));
    }
    tl_text_printf(&file, "\nPOINT_DATA %lld", (long long)tl_part_node_count(part));
    for (int i = 0; i < cases; i++) {
        put_name(&file, "\nVECTORS displacement", i, "");
        TL_EACH_UP_TO(at, part->nodes) {
            double vector[3];
            tl_part_displacement(part, i, at, vector);
            for (int axis = 0; axis < 3; axis++)
                put(&file, vector[axis]);
        }
    }
    tl_text_printf(&file, "\n");
    talus_status status =
        file.failed ? tl_out_of_memory() : tl_file_write(path, &(tl_bytes){file.data, file.length}, 1);
    tl_text_release(&file);
    return status;
}
