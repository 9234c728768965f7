/* The library for embedding opens no other, since that one might start a process. */
#include "core/on_demand.h"

talus_status tl_on_demand_open(const tl_on_demand *wanted, const char *name, void *table) {
    (void)wanted, (void)table;
    return tl_fail(TALUS_BAD_INPUT, "this needs %s, and the CPU-only libtalus.a opens no library; link libtalus.so",
                   name);
}
