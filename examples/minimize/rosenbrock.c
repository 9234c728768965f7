/* Finds the bottom of Rosenbrock's valley. */
#include <stdio.h>
#include <talus/talus.h>

static int rosenbrock(talus_evaluation *at, void *user) {
    const double *x = at->x, a = x[1] - x[0] * x[0], b = 1 - x[0];
    double *gradient = at->gradient;
    at->f = 100 * a * a + b * b;
    gradient[0] = -400 * a * x[0] - 2 * b;
    gradient[1] = 200 * a;
    (void)user;
    return 0;
}

int main(void) {
    double x[2] = {-1.2, 1};
    talus_minimize_result result = {sizeof result};
    if (talus_minimize(rosenbrock, x, 2, TALUS_F64, NULL, &result) != TALUS_OK) {
        fprintf(stderr, "%s\n", talus_error());
        return 1;
    }
    printf("%s at (%.4f, %.4f) after %lld evaluations\n", talus_minimize_status_name(result.status), x[0], x[1],
           (long long)result.evaluations);
    return 0;
}
