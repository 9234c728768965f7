/* Runs every fuzz target on its seeds, and on the same few hundred mutations of them each time. */
#include "core/numbers.h"
#include "core/os/file.h"
#include "core/os/library.h"
#include "core/random.h"
#include "support/check.h"
#include "targets.h"

#include <stdlib.h>
#include <string.h>

enum { MUTATIONS = 400, MAX_SEED_BYTES = 1 << 16, MAX_EDITS = 4, MAX_RUN = 16 };

#define DECLARE(name) int fuzz_##name(const uint8_t *data, size_t size);
FUZZ_TARGETS(DECLARE)

typedef struct target {
    const char *name;
    int (*run)(const uint8_t *data, size_t size);
} target;

/* Gives the new size, which is at most MAX_RUN more. */
static size_t edit(uint8_t *bytes, size_t size, talus_random_block draw) {
    static const char telling[] = "\0\1\x7F\x80\xFF-09.e\",[]{}\n";
    size_t at = draw.word[1] % size, run = (size_t)tl_min(1 + draw.word[2] % MAX_RUN, (int64_t)(size - at));
    uint8_t byte = (uint8_t)telling[draw.word[3] % (sizeof telling - 1)];
    switch (draw.word[0] % 8) {
    case 0: return at + 1;
    case 1: memmove(bytes + at + run, bytes + at, size - at); return size + run;
    case 2: memmove(bytes + at, bytes + at + run, size - at - run); return size - run;
    case 3: memset(bytes + at, byte, run); return size;
    case 4:
    case 5: bytes[at] = byte; return size;
    default: bytes[at] ^= (uint8_t)(1U << draw.word[3] % 8); return size;
    }
}

/* The input gets a block of its exact size, so that a sanitizer sees a read past its end. */
static void run_mutation(const target *fuzzed, const tl_text *seed, uint32_t edits, uint32_t number) {
    static uint8_t bytes[MAX_SEED_BYTES + MAX_EDITS * MAX_RUN];
    size_t size = seed->length;
    memcpy(bytes, tl_text_string(seed), size);
    for (uint32_t i = 0; i < edits && size > 0; i++)
        size = edit(bytes, size, tl_random_words(0, number, 0, i));
    uint8_t *exact = malloc(size + !size);
    assert_non_null(exact);
    memcpy(exact, bytes, size);
    fuzzed->run(exact, size);
    free(exact);
}

static void survives_mutations(void **state) {
    const target *fuzzed = *state;
    tl_arena arena = {0};
    tl_paths seeds = {0};
    tl_paths_match(&arena, &seeds, tl_arena_format(&arena, "tests/fuzz/seeds/%s", fuzzed->name), "*");
    assert_true(seeds.count > 0);
    for (int i = 0; i < seeds.count; i++) {
        tl_text seed = {0};
        assert_ok(tl_file_read(seeds.items[i], MAX_SEED_BYTES, &seed));
        run_mutation(fuzzed, &seed, 0, 0);
        for (int number = i; number < MUTATIONS; number += seeds.count)
            run_mutation(fuzzed, &seed, 1 + (uint32_t)(number / seeds.count) % MAX_EDITS, (uint32_t)number);
        tl_text_release(&seed);
    }
    tl_arena_release(&arena);
}

#define AS_TEST(NAME) {#NAME, survives_mutations, .initial_state = &(target){#NAME, fuzz_##NAME}},

int main(void) {
    const struct CMUnitTest tests[] = {FUZZ_TARGETS(AS_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
