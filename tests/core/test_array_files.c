/* The files under tests/core/files come from NumPy and safetensors, by make_files.py. */
#include "core/archive.h"
#include "core/arrays/source.h"
#include "core/numbers.h"
#include "core/random.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const char *const samples[] = {"f32.npy", "big-endian.npy", "fortran.npy",    "version-3.npy",  "f32.npy.gz",
                                      "f32.idx", "f16.tensor",     "untyped.tensor", "i16.safetensors"};

static tl_label stored(const char *name) {
    tl_label path;
    snprintf(path.text, sizeof path.text, "tests/core/files/%s", name);
    return path;
}

static tl_text contents(const char *path) {
    tl_text text = {0};
    assert_ok(tl_file_read(path, SIZE_MAX, &text));
    return text;
}

static talus_status parse(const void *bytes, size_t size) {
    tl_array array;
    talus_status status = tl_array_parse("given", (tl_bytes){bytes, size}, &array);
    assert_true((status == TALUS_OK) == (array.data != NULL));
    tl_array_release(&array);
    return status;
}

static talus_dtype expect_sample(const char *path) {
    tl_array array;
    assert_ok(tl_array_read(path, &array));
    assert_string_equal(tl_shape_label(&array.shape).text, "2x3x4");
    for (int i = 0; i < 24; i++)
        assert_near(tl_element_get(array.data, array.dtype, i), 5 * i, 0);
    talus_dtype dtype = array.dtype;
    tl_array_release(&array);
    return dtype;
}

/* Adds a gzip member to a file: `size` bytes, and then `mebibytes` of zeros. */
static const char *append_gzipped(const char *name, const void *bytes, size_t size, int mebibytes) {
    static char zeros[1 << 20];
    gzFile file = gzopen(scratch_path(name), "ab");
    assert_int_equal(gzwrite(file, bytes, (unsigned)size), size);
    while (mebibytes-- > 0)
        gzwrite(file, zeros, sizeof zeros);
    assert_int_equal(gzclose(file), Z_OK);
    return scratch_path(name);
}

static void every_layout_gives_the_same_array(UNUSED void **state) {
    for (int i = 0; i < TL_LENGTH(samples); i++) {
        expect_sample(stored(samples[i]).text);
        if (strstr(samples[i], ".gz"))
            continue;
        /* Two members, under a name that says nothing of gzip. */
        tl_text file = contents(stored(samples[i]).text);
        assert_true(tl_array_recognised((tl_bytes){file.data, file.length}));
        append_gzipped(samples[i], file.data, 7, 0);
        expect_sample(append_gzipped(samples[i], file.data + 7, file.length - 7, 0));
        tl_text_release(&file);
    }
    assert_false(tl_array_recognised((tl_bytes){"{\"train\":{\"a\": 1}}", 18}));
}

static void every_type_is_read_and_written_as_its_makers_do(UNUSED void **state) {
    for (int i = 0; i < 2 * TL_DTYPE_COUNT; i++) {
        if (i / 2 == TALUS_BF16)
            continue;
        char name[32];
        snprintf(name, sizeof name, "%s.%s", tl_dtype_name(i / 2), i % 2 ? "npy" : "safetensors");
        assert_int_equal(expect_sample(stored(name).text), i / 2);
        tl_array array;
        assert_ok(tl_array_read(stored(name).text, &array));
        assert_ok(tl_array_write(scratch_path("copy.tensor"), &array));
        assert_int_equal(expect_sample(scratch_path("copy.tensor")), i / 2);
        const char *copy = scratch_path(i % 2 ? "copy.npy" : "copy.safetensors");
        assert_ok(tl_array_write(copy, &array));
        tl_text ours = contents(copy), theirs = contents(stored(name).text);
        assert_int_equal(ours.length, theirs.length);
        assert_memory_equal(ours.data, theirs.data, theirs.length);
        tl_text_release(&ours);
        tl_text_release(&theirs);
        tl_array_release(&array);
    }
}

static void the_extension_chooses_what_is_written(UNUSED void **state) {
    tl_array floats, halves;
    assert_ok(tl_array_read(stored("f32.npy").text, &floats));
    assert_ok(tl_array_copy(&floats, TALUS_BF16, &halves));
    const char *names[] = {"a.NPY", "a.tensor.gz", "bare", "a.safetensors.gz"};
    for (int i = 0; i < TL_LENGTH(names); i++) {
        assert_ok(tl_array_write(scratch_path(names[i]), &halves));
        assert_int_equal(expect_sample(scratch_path(names[i])), i == 3 ? TALUS_BF16 : TALUS_F32);
    }
    assert_fails(tl_array_write(scratch_path("a.txt"), &floats), TALUS_BAD_INPUT, "a.txt", ".npy");
    assert_fails(tl_array_check_writable(scratch_path("a.txt")), TALUS_BAD_INPUT, "a.txt", ".npy");
    assert_fails(tl_array_check_writable(scratch_path("no/a.npy")), TALUS_BAD_INPUT, "folder does not exist");
    tl_array_release(&floats);
    tl_array_release(&halves);
}

static void expect_array(const char *path, talus_dtype dtype, const char *shape, double first) {
    tl_array array;
    assert_ok(tl_array_read(path, &array));
    assert_int_equal(array.dtype, dtype);
    assert_string_equal(tl_shape_label(&array.shape).text, shape);
    if (tl_array_bytes(&array) > 0)
        assert_near(tl_element_get(array.data, dtype, 0), first, 0);
    tl_array_release(&array);
}

static void unusual_arrays_are_read(UNUSED void **state) {
    expect_array(stored("true-false.npy").text, TALUS_I8, "2", 1);
    expect_array(stored("scalar-7.npy").text, TALUS_F32, "scalar", 7);
    expect_array(stored("no-rows.npy").text, TALUS_F32, "0x3", 0);
    const char padded[64] = "\1\4\0\0\0\1\0\0\0a\1\0\0\0\2\0\0\0\0\0\x80\x3F\0\0\0\x40"; /* "a" = [1, 2] */
    expect_array(scratch_file("padded", padded, sizeof padded), TALUS_F32, "2", 1);
    const char python2[] = "\x93NUMPY\1\0\x34\0{\"shape\":(1L,1L),\"fortran_order\":False,\"descr\":\"u1\"}\x09";
    expect_array(scratch_file("python2", python2, sizeof python2 - 1), TALUS_U8, "1x1", 9);
}

static void a_pipe_is_read(UNUSED void **state) {
    tl_text file = contents(stored("f32.npy.gz").text);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], file.data, file.length), file.length);
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    expect_sample(path);
    close(ends[0]);
    tl_text_release(&file);
}

static void other_files_are_named_for_what_they_are(UNUSED void **state) {
    const char *cases[][2] = {{"objects.npy", "pickled"},
                              {"records.npy", "named fields"},
                              {"strings.npy", "'<U3'"},
                              {"complex.npy", "'<c16'"},
                              {"absent.npy", "no such"},

                              {"several.safetensors", "3 arrays"},
                              {"", "is a folder"}};
    tl_array array;
    for (int i = 0; i < TL_LENGTH(cases); i++)
        assert_fails(tl_array_read(stored(cases[i][0]).text, &array), TALUS_BAD_INPUT, cases[i][0], cases[i][1]);
    assert_fails(parse("", 0), TALUS_BAD_INPUT, "given: is empty");
    assert_fails(parse("a,b,c\n1,x,3\n", 12), TALUS_BAD_INPUT, "row 2, column 2", "not a number");
    assert_fails(parse("\0\0\x08\x09", 4), TALUS_BAD_INPUT, "8 axes");
    assert_fails(parse("\0\0\x08\1\0\0\0\1ab", 10), TALUS_BAD_INPUT, "goes on after the 9 bytes");
}

/* Reads with room in memory for nothing, and says whether the array was left in its own file. */
static bool expect_spooled(const char *path, const tl_array *expected) {
    tl_spool spool = {.name = path};
    tl_source source;
    tl_array array = {0};
    assert_ok(tl_source_open(&source, path, NULL));
    source.overflow = &spool;
    assert_ok(tl_array_read_source(&source, &array));
    tl_source_close(&source);
    assert_true(!array.data && array.dtype == expected->dtype && tl_shape_equal(&array.shape, &expected->shape));
    void *bytes = malloc(tl_array_bytes(expected));
    assert_ok(tl_spool_read(&spool, 0, bytes, tl_array_bytes(expected)));
    assert_memory_equal(bytes, expected->data, tl_array_bytes(expected));
    free(bytes);
    bool is_in_place = spool.offset > 0;
    tl_spool_release(&spool);
    return is_in_place;
}

static void a_large_array_of_an_archive_stays_on_disk(UNUSED void **state) {
    static const char *const names[][2] = {{"a.npz", "a.npz:x"},
                                           {"a.safetensors", "a.safetensors:x"},
                                           {"a.npz.gz", "a.npz.gz:x"},
                                           {"a.h5", "a.h5:x"},
                                           {"a.h5.gz", "a.h5.gz:x"}};
    tl_array large; /* more than one slab of HDF5's rows */
    assert_ok(tl_array_create(TALUS_I32, &TL_SHAPE(1100, 1001), &large));
    for (int32_t i = 0; i < 1100 * 1001; i += 97)
        ((int32_t *)large.data)[i] = i;
    tl_array small = {TALUS_I32, TL_SHAPE(3), .data = large.data};
    for (int i = 0; i < TL_LENGTH(names); i++) {
        talus_status status = tl_archive_write(scratch_path(names[i][0]),
                                               (tl_named_array[]){{"w", small}, {"x", large}, {"y", small}}, 3);
        if (status != TALUS_OK && strstr(talus_error(), "needs libhdf5") && !is_required("hdf5")) {
            print_message("left out: %s\n", talus_error());
            continue;
        }
        assert_ok(status);
        assert_int_equal(expect_spooled(scratch_path(names[i][1]), &large), !strstr(names[i][0], ".gz"));
    }
    tl_array_release(&large);
}

static void every_cut_is_refused(UNUSED void **state) {
    for (int i = 0; i < TL_LENGTH(samples); i++) {
        tl_text file = contents(stored(samples[i]).text);
        for (size_t size = 0; size < file.length; size++)
            assert_fails(parse(file.data, size), TALUS_BAD_INPUT, "given: ");
        if (!strstr(samples[i], ".gz")) {
            assert_fails(parse(file.data, file.length - 10), TALUS_BAD_INPUT, "cut short", "lacks 10 bytes");
            unlink(scratch_path("cut"));
            tl_array array;
            assert_fails(tl_array_read(append_gzipped("cut", file.data, file.length - 10, 0), &array), TALUS_BAD_INPUT,
                         "cut short", "lacks 10 bytes");
        }
        tl_text_release(&file);
    }
}

static void a_wrong_checksum_is_refused(UNUSED void **state) {
    tl_text file = contents(stored("f32.npy.gz").text);
    file.data[file.length - 8] ^= 1;
    assert_fails(parse(file.data, file.length), TALUS_BAD_INPUT, "damaged", "gzip");
    tl_text_release(&file);
}

static void claims_and_bombs_are_refused(UNUSED void **state) {
    const char terabyte[] = "\0\0\x08\2\0\x10\0\0\0\x10\0\0", bomb[] = "\0\0\x08\1\x09\0\0\0";
    assert_fails(parse(terabyte, 12), TALUS_BAD_INPUT, "cut short", "1.0 TiB");
    assert_fails(parse("\0\0\x08\3\0\0\0\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 16), TALUS_BAD_INPUT, "impossible shape");
    assert_fails(parse("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12), TALUS_BAD_INPUT, "header claims");
    tl_array array;
    assert_fails(tl_array_read(append_gzipped("claim", terabyte, 12, 0), &array), TALUS_BAD_INPUT, "1.0 TiB");
    assert_fails(tl_array_read(append_gzipped("tail", "\0\0\x08\1\0\0\0\1", 8, 1), &array), TALUS_BAD_INPUT, "goes on");

    /* A true bomb: all of the 144 MiB that its header claims are there. */
    tl_text file = contents(append_gzipped("bomb", bomb, 8, 0)), member = contents(append_gzipped("zeros", "", 0, 1));
    for (int i = 0; i < 144; i++)
        tl_text_append(&file, member.data, member.length);
    assert_fails(parse(file.data, file.length), TALUS_BAD_INPUT, "144.0 MiB", "bomb");
    tl_text_release(&file);
    tl_text_release(&member);
}

static void mutated_files_are_read_or_refused(UNUSED void **state) {
    int read = 0, refused = 0;
    for (int i = 0; i < TL_LENGTH(samples); i++) {
        tl_text file = contents(stored(samples[i]).text);
        for (int trial = 0; trial < 1500; trial++) {
            unsigned char bytes[512];
            memcpy(bytes, file.data, file.length);
            for (int change = 0; change <= trial % 3; change++) {
                talus_random_block draw = tl_random_words(1, i, trial, change);
                size_t place = draw.word[0] % (draw.word[1] % 2 ? 32 : file.length);
                bytes[place] = draw.word[2] % 2 ? (char)draw.word[3] : "\0\1\xFF\x7F-09,()[]'\"{}"[draw.word[3] % 16];
            }
            talus_status status = parse(bytes, file.length);
            if (status != TALUS_OK)
                assert_fails(status, TALUS_BAD_INPUT, "given: ");
            *(status == TALUS_OK ? &read : &refused) += 1;
        }
        tl_text_release(&file);
    }
    assert_true(read > 1000 && refused > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_array),
        cmocka_unit_test(every_type_is_read_and_written_as_its_makers_do),
        cmocka_unit_test(the_extension_chooses_what_is_written),
        cmocka_unit_test(unusual_arrays_are_read),
        cmocka_unit_test(a_pipe_is_read),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(a_large_array_of_an_archive_stays_on_disk),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(a_wrong_checksum_is_refused),
        cmocka_unit_test(claims_and_bombs_are_refused),
        cmocka_unit_test(mutated_files_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
