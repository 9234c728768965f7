/* Time. */
#pragma once

/* Seconds on a clock that never goes back, from an arbitrary start. */
double tl_seconds(void);
/* Seconds since 1970. */
double tl_calendar_seconds(void);

/* A signal may end it early. */
void tl_sleep(double seconds);
