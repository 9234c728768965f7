/* Prices many options at once. */
#include "example.h"

extern const talus_kernel_file black_scholes_kernels;

enum { COUNT = 10007, SPOT = 0, STRIKE, YEARS, CALL, PUT, ROWS };
static float table[ROWS][COUNT] = {[SPOT] = {100}, [STRIKE] = {100}, [YEARS] = {1}};

int main(void) {
    uint32_t seed = 1;
    for (int i = 1; i < COUNT; i++) {
        table[SPOT][i] = 50 + 100 * next_random(&seed);
        table[STRIKE][i] = 50 + 100 * next_random(&seed);
        table[YEARS][i] = 0.25F + 5 * next_random(&seed);
    }
    talus_argument arguments[2 + ROWS] = {talus_number(0.05), talus_number(0.2)};
    for (int row = 0; row < ROWS; row++)
        arguments[2 + row] = talus_host(TALUS_F32, COUNT, table[row]);
    example it = open_example(&black_scholes_kernels, "black_scholes");
    check(talus_launch(it.context, it.kernel, 1, (int64_t[]){COUNT}, 2 + ROWS, arguments));
    printf("at 100, a year's call costs %.3f and its put %.3f\n", table[CALL][0], table[PUT][0]);
    save(talus_array_write, "black_scholes.npy", table, TALUS_F32, 1, ROWS, COUNT);
    close_example(it);
    return 0;
}
