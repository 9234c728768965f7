/* A problem of topology optimisation: read, and if it is small, put on its mesh and checked for supports. */
#include "fuzz/fuzz.h"
#include "topopt/problem/structure.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tl_text text = {0};
    tl_topopt_problem problem;
    tl_structure structure = {0};
    tl_text_append(&text, (const char *)data, size);
    if (fuzz_accepted(tl_topopt_problem_read("input", tl_text_string(&text), NULL, 0, &problem)) &&
        problem.elements[0] * problem.elements[1] * problem.elements[2] < 10000 &&
        fuzz_accepted(tl_structure_build(&problem, &structure)))
        fuzz_accepted(tl_structure_check_supports(&structure));
    tl_structure_release(&structure);
    tl_topopt_problem_release(&problem);
    tl_text_release(&text);
    return 0;
}
