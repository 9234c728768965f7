/* A race inside a team, which ThreadSanitizer must report for its silence elsewhere to mean anything. */
#include "core/os/team.h"

static void add_rank(const tl_team *team, void *total) {
    *(int *)total += team->rank;
}

int main(void) {
    int total = 0;
    tl_team_run(2, add_rank, &total);
    return 0;
}
