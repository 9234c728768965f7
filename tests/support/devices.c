#include "support/devices.h"

#include "support/check.h"

#include <stdlib.h>
#include <string.h>

bool is_required(const char *name) {
    const char *required = getenv("TALUS_TEST_REQUIRE");
    return required && strstr(required, name);
}

tl_device *open_or_skip(const char *name) {
    tl_device *device = NULL;
    talus_status status = tl_device_open(name, NULL, &device);

    if (status == TALUS_NO_DEVICE && !is_required(name)) {
        print_message("skipped: %s\n", talus_error());
        skip();
    }
    assert_ok(status);
    return device;
}

tl_device *open_if_quick(const char *name) {
    if (strcmp(name, "opencl") == 0 && !getenv("TALUS_TEST_THOROUGH")) {
        print_message("skipped: set TALUS_TEST_THOROUGH=1 to compile this for OpenCL\n");
        skip();
    }
    return open_or_skip(name);
}
