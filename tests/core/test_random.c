#include "core/numbers.h"
#include "core/random.h"
#include "support/check.h"

#include <stdlib.h>

/* The known answers that Philox's authors publish with Random123. */
static void philox_gives_the_published_words(UNUSED void **state) {
    talus_random_block zeros = talus_philox(0, 0, 0, 0, 0);
    talus_random_block digits = talus_philox(0x299F31D0A4093822U, 0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344);
    assert_memory_equal(zeros.word, ((uint32_t[]){0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}), sizeof zeros);
    assert_memory_equal(digits.word, ((uint32_t[]){0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}), sizeof digits);
}

static void a_shuffle_takes_each_item_once(UNUSED void **state) {
    static const uint64_t counts[] = {1, 2, 3, 4, 5, 63, 64, 65, 1009, 60000};
    for (int c = 0; c < TL_LENGTH(counts); c++) {
        bool *seen = calloc(counts[c], sizeof *seen);
        for (uint64_t position = 0; position < counts[c]; position++) {
            uint64_t item = tl_shuffled(7, (uint64_t)c, position, counts[c]);
            assert_true(item < counts[c] && !seen[item]);
            seen[item] = true;
        }
        free(seen);
    }
}

/* Data is often sorted by class, so neighbouring positions must draw independently from all of it. */
static void neighbours_in_a_shuffle_are_independent(UNUSED void **state) {
    enum { ITEMS = 600, CLASSES = 10, EPOCHS = 20000 };
    int pairs[CLASSES * CLASSES] = {0};
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++)
        pairs[tl_shuffled(0, epoch, 0, ITEMS) * CLASSES / ITEMS * CLASSES +
              tl_shuffled(0, epoch, 1, ITEMS) * CLASSES / ITEMS]++;
    double chi_squared = 0, expected = (double)EPOCHS / (CLASSES * CLASSES);
    for (int i = 0; i < CLASSES * CLASSES; i++)
        chi_squared += (pairs[i] - expected) * (pairs[i] - expected) / expected;
    assert_true(chi_squared < 148.2); /* 99 degrees of freedom, p = 0.001 */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_words),
        cmocka_unit_test(a_shuffle_takes_each_item_once),
        cmocka_unit_test(neighbours_in_a_shuffle_are_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
