/* What a fuzz target needs. targets/NAME.c gives one parser the bytes and releases what comes back; seeds/NAME/ holds a
 * few small inputs, or links to them. The sanitizers find the faults. */
#pragma once

#include "core/error.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether the input was accepted. Whatever the bytes, a refusal blames them or their size, and says why. */
static inline bool fuzz_accepted(talus_status status) {
    if (status == TALUS_OK || ((status == TALUS_BAD_INPUT || status == TALUS_OUT_OF_MEMORY) && *talus_error()))
        return status == TALUS_OK;
    fprintf(stderr, "status %d: %s\n", status, talus_error());
    abort();
}
