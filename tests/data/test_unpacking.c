/* Published archives, once they are on the disk. tests/cli/test_fetch.py covers the way there. */
#include "data/fetch/checksum.h"
#include "data/fetch/fetch.h"
#include "support/check.h"
#include "support/scratch.h"

/* By GNU tar: top/, top/first.bin ("one"), a link top/linked.bin, an entry with a long name, ../../escape.bin ("two"),
 * and top/first.bin again ("three"). */
static const char sample[] = "tests/fuzz/seeds/tar/sample.tar";

static talus_status ignore_progress(UNUSED void *user, UNUSED int64_t done, UNUSED int64_t total) {
    return TALUS_OK;
}

/* The archive is in place and has its checksum, so nothing is downloaded. */
static talus_status unpack(const char *folder, const tl_text *archive, const char *first, const char *second) {
    tl_fetch job = {.folder = scratch_path(folder), .report = ignore_progress};
    const char *path = tl_fetch_path(&job, "all.tar");
    tl_label checksum;
    assert_true(tl_make_folders(job.folder));
    assert_ok(tl_file_write_unsynced(path, &(tl_bytes){archive->data, archive->length}, 1));
    if (tl_file_checksum(path, false, &checksum) != TALUS_OK) {
        print_message("skipped: %s\n", talus_error());
        tl_fetch_release(&job);
        skip();
    }
    talus_status status = tl_fetch_dataset(
        &job, &(tl_published){{folder}, "", {{"all.tar", .checksums = {checksum.text}}}, {first, second}});
    tl_fetch_release(&job);
    return status;
}

static void assert_holds(const char *name, const char *expected) {
    tl_text contents = {0};
    assert_ok(tl_file_read(scratch_path(name), 100, &contents));
    assert_string_equal(contents.data, expected);
    tl_text_release(&contents);
}

static void only_the_wanted_files_come_out_and_only_into_the_folder(UNUSED void **state) {
    tl_text archive = {0};
    assert_ok(tl_file_read(sample, SIZE_MAX, &archive));
    assert_ok(unpack("a/b", &archive, "escape.bin", "first.bin"));
    assert_holds("a/b/first.bin", "one");
    assert_holds("a/b/escape.bin", "two");
    assert_int_equal(count_entries(scratch_path("a/b")), 2);
    assert_int_equal(count_entries(scratch_path("")), 1);

    assert_fails(unpack("link", &archive, "linked.bin", NULL), TALUS_BAD_INPUT, "all.tar", "no file \"linked.bin\"");
    archive.data[512 + 124] = '7'; /* the size of first.bin */
    assert_fails(unpack("damaged", &archive, "first.bin", NULL), TALUS_BAD_INPUT, "no tar header at byte 512");
    archive.data[512 + 124] = '0';
    archive.length = 1025;
    assert_fails(unpack("cut", &archive, "first.bin", NULL), TALUS_BAD_INPUT, "cut short", "first.bin lacks 2 bytes");
    assert_int_equal(count_entries(scratch_path("cut")), 1);
    tl_text_release(&archive);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_wanted_files_come_out_and_only_into_the_folder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
