/* The library for embedding holds no helper. */
#include "device/probe/ask.h"

talus_status tl_helper_ask(tl_process *helper, char *const *environment, tl_request *request, const char *source,
                           tl_text *answer) {
    (void)helper, (void)environment, (void)request, (void)source, (void)answer;
    return tl_fail(TALUS_NO_DEVICE, "the CPU-only libtalus.a starts no process; link libtalus.so");
}
