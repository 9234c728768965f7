#include "core/os/clock.h"

#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double tl_seconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double tl_calendar_seconds(void) {
    return read_clock(CLOCK_REALTIME);
}

void tl_sleep(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)(1e9 * (seconds - (double)whole))}, NULL);
}
