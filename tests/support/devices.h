/* Devices for tests that run on each kind. */
#pragma once

#include "device/device.h"

/* Whether TALUS_TEST_REQUIRE names this device or tool, so that a test may not skip for lack of it. */
bool is_required(const char *name);

/* Skips the test, saying why, if the device is unusable and not required. */
tl_device *open_or_skip(const char *name);
/* The same, but OpenCL is skipped unless TALUS_TEST_THOROUGH is set: PoCL takes a second to compile each kernel. */
tl_device *open_if_quick(const char *name);

/* Entries of a cmocka list, which give the test a device's name as its state. */
#define ON_DEVICE(test, name)                                                                                          \
    { #test " on " name, test, NULL, NULL, name }
#define ON_EACH_DEVICE(test) ON_DEVICE(test, "cpu"), ON_DEVICE(test, "opencl"), ON_DEVICE(test, "cuda")
