/* Tables 1 to 6 of Moré and Thuente (1994), with the further digits that MINPACK's routine gives. */
#include "optim/line_search.h"
#include "support/check.h"

#include <math.h>

static double weight(double b) {
    return sqrt(1 + b * b) - b;
}

static tl_line_point yanai(double a, double b1, double b2) {
    double right = hypot(1 - a, b2), left = hypot(a, b1);
    return (tl_line_point){a, weight(b1) * right + weight(b2) * left,
                           weight(b1) * (a - 1) / right + weight(b2) * a / left};
}

static tl_line_point wiggly(double a) {
    const double b = 0.01, turn = 39 * M_PI / 2;
    bool is_near = fabs(a - 1) < b;
    return (tl_line_point){
        a, (is_near ? (a - 1) * (a - 1) / (2 * b) + b / 2 : fabs(a - 1)) + (1 - b) * sin(turn * a) / turn,
        (is_near ? (a - 1) / b : copysign(1, a - 1)) + (1 - b) * cos(turn * a)};
}

static tl_line_point function(int table, double a) {
    double t = a + 0.004, below = a * a + 2;
    if (table == 0)
        return (tl_line_point){a, -a / below, (a * a - 2) / (below * below)};
    if (table == 1)
        return (tl_line_point){a, pow(t, 5) - 2 * pow(t, 4), 5 * pow(t, 4) - 8 * pow(t, 3)};
    return table == 2 ? wiggly(a) : yanai(a, table == 4 ? 0.01 : 0.001, table == 5 ? 0.01 : 0.001);
}

static void each_table_has_its_steps_and_counts(UNUSED void **state) {
    static const double first_steps[] = {1e-3, 1e-1, 10, 1000};
    static const struct {
        double c1, c2, steps[4];
        int evaluations[4];
    } tables[] = {
        {1e-3, 0.1, {1.3650, 1.4414, 10, 36.888}, {6, 3, 1, 4}},
        {0.1, 0.1, {1.5960, 1.5960, 1.5960, 1.5960}, {12, 8, 8, 11}},
        {0.1, 0.1, {1, 1, 1, 1}, {12, 12, 10, 13}},
        {1e-3, 1e-3, {0.085, 0.1, 0.34910, 0.8294}, {4, 1, 3, 4}},
        {1e-3, 1e-3, {0.075011, 0.07751, 0.073142, 0.076159}, {6, 3, 7, 8}},
        {1e-3, 1e-3, {0.9279, 0.92615, 0.92478, 0.92440}, {13, 11, 8, 11}},
    };
    for (int table = 0; table < 6; table++)
        for (int column = 0; column < 4; column++) {
            tl_line_point origin = function(table, 0), point = {first_steps[column]};
            tl_line_search search = tl_line_search_start(origin.slope, tables[table].c1, tables[table].c2);
            int evaluations = 1;
            for (; evaluations < 20; evaluations++) {
                point = function(table, point.step);
                point.change -= origin.change;
                if (tl_meets_strong_wolfe(&search, point))
                    break;
                point.step = tl_line_search_next(&search, point);
            }
            assert_near(point.step, tables[table].steps[column], 1e-4 * point.step);
            assert_int_equal(evaluations, tables[table].evaluations[column]);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_table_has_its_steps_and_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
