#include "kernel/launch/launch.h"

talus_status tl_check_launch(talus_context *context, const tl_bound *bound, int64_t pass) {
    (void)context, (void)bound, (void)pass;
    return tl_fail(TALUS_INTERNAL, "check mode is not built yet");
}
