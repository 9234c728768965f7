/* The work of `talus bench lbfgs N` by liblbfgs. Prints the seconds that the fastest of three searches took, and
 * its f. */
#include <lbfgs.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double rosenbrock(void *user, const double *x, double *gradient, int n, double step) {
    (void)user, (void)step;
    double f = 0;
#pragma omp simd reduction(+ : f)
    for (int i = 0; i < n; i += 2) {
        double a = x[i + 1] - x[i] * x[i], b = 1 - x[i];
        gradient[i] = -400 * a * x[i] - 2 * b;
        gradient[i + 1] = 200 * a;
        f += 100 * a * a + b * b;
    }
    return f;
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int count, char **words) {
    int n = count == 2 ? (int)strtol(words[1], NULL, 10) : 0;
    double *x = n > 0 ? lbfgs_malloc(n) : NULL, f = NAN, fastest = INFINITY;
    if (!x)
        return 2;
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = 8;
    settings.epsilon = 0;
    settings.max_iterations = 30;
    int status = LBFGSERR_MAXIMUMITERATION;
    for (int round = 0; round < 4 && status == LBFGSERR_MAXIMUMITERATION; round++) {
        for (int i = 0; i < n; i++)
            x[i] = (i % 2 ? 1 : -1.2) + 0.1 * sin(i);
        double start = seconds();
        status = lbfgs(n, x, &f, rosenbrock, NULL, NULL, &settings);
        fastest = round ? fmin(fastest, seconds() - start) : fastest;
    }
    lbfgs_free(x);
    printf("%g %.10g\n", fastest, f);
    return status != LBFGSERR_MAXIMUMITERATION;
}
