/* The prediction of python_calls.py, made from C. Usage: PROGRAM MODEL CALLS. It prints the seconds that they took. */
#include <stdio.h>
#include <stdlib.h>
#include <talus/talus.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **words) {
    const float values[4] = {1, 1, 1, 1};
    talus_model *model = NULL;
    talus_array *x = NULL, *y = NULL;
    int failed =
        count != 3 || talus_array_wrap(values, TALUS_F32, 2, (int64_t[]){1, 4}, &x) ||
        talus_model_load(words[1], &(talus_model_options){sizeof(talus_model_options), "cpu", .threads = 1}, &model);
    double start = 0;
    for (long call = -1; !failed && call < strtol(words[2], NULL, 10); call++) { /* the first makes the plan */
        failed = talus_predict(model, (const talus_array *[]){x}, 1, NULL, &y);
        talus_array_destroy(y);
        start = call < 0 ? now() : start;
    }
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    else
        printf("%g\n", now() - start);
    talus_array_destroy(x);
    talus_model_destroy(model);
    return failed;
}
