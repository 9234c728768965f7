/* libFuzzer's entry points. One program holds every target, and $TALUS_FUZZ_TARGET chooses. */
#include "fuzz/fuzz.h"
#include "targets.h"

#include <string.h>

#define DECLARE(name) int fuzz_##name(const uint8_t *data, size_t size);
FUZZ_TARGETS(DECLARE)

int LLVMFuzzerInitialize(int *argc, char ***argv);

static int (*chosen)(const uint8_t *data, size_t size);

#define CHOOSE(name) chosen = strcmp(wanted, #name) == 0 ? fuzz_##name : chosen;
#define SPELL(name) " " #name

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *wanted = getenv("TALUS_FUZZ_TARGET");
    if (wanted) {
        FUZZ_TARGETS(CHOOSE)
    }
    if (chosen)
        return 0;
    fputs("Set TALUS_FUZZ_TARGET to one of:" FUZZ_TARGETS(SPELL) "\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return chosen(data, size);
}
