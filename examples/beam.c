/* Optimises a beam, and reads its densities. */
#include <stdio.h>
#include <talus/talus.h>

int main(void) {
    const char *settings[] = {"elements=[30, 10]", "iterations=20"};
    talus_topopt_options options = {sizeof options, .settings = settings, .setting_count = 2};
    talus_topopt *beam = NULL;
    double density[10][30];
    int failed = talus_topopt_load("mbb", &options, &beam) || talus_topopt_run(beam, NULL, NULL) ||
                 talus_topopt_read(beam, TALUS_TOPOPT_DENSITY, 0, &density[0][0], 300);
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    else
        printf("the density under the load is %.2f\n", density[0][0]);
    talus_topopt_destroy(beam);
    return failed;
}
