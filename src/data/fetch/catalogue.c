/* The data sets that can be fetched by name, into the layout that data/known.c reads. */
#include "data/fetch/fetch.h"

#include "core/numbers.h"
#include "core/os/partial.h"
#include "core/suggest.h"
#include "data/fetch/tar.h"

#include <string.h>

static const tl_published datasets[] = {
    {{"mnist"},
     "https://ossci-datasets.s3.amazonaws.com/mnist",
     .files = {{.name = "train-images-idx3-ubyte.gz",
                9912422,
                {"440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"}},
               {.name = "train-labels-idx1-ubyte.gz",
                28881,
                {"3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"}},
               {.name = "t10k-images-idx3-ubyte.gz",
                1648877,
                {"8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"}},
               {.name = "t10k-labels-idx1-ubyte.gz",
                4542,
                {"f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}}}},
    /* The second checksums are of Debian's copies, which were gzipped anew. */
    {{"fashion-mnist"},
     "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
     .files = {{.name = "train-images-idx3-ubyte.gz",
                26421880,
                {"3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
                 "b0564c3eedabfbf835052cff8503ea422014ce006caf5b757f851416ee8300c7"}},
               {.name = "train-labels-idx1-ubyte.gz",
                29515,
                {"a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
                 "0ae29f65d86684f32d1b9c85147786c547b9c6aebcaf235f0400a0cce308b056"}},
               {.name = "t10k-images-idx3-ubyte.gz",
                4422102,
                {"346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
                 "cc1d090a38ace84dfa1aa66e3ada7c336ef481a96936906477e6dd344da56eaa"}},
               {.name = "t10k-labels-idx1-ubyte.gz",
                5148,
                {"67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
                 "8d3605d196f4be44669e46906da9733c8131fef761fdbfec72c424d5222f1a05"}}}},
    {{"cifar-10", "cifar10"},
     "https://www.cs.toronto.edu/~kriz",
     {{.name = "cifar-10-binary.tar.gz",
       170052171,
       {"c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}},
     {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin",
      "test_batch.bin", "batches.meta.txt"}},
    {{"cifar-100", "cifar100"},
     "https://www.cs.toronto.edu/~kriz",
     {{.name = "cifar-100-binary.tar.gz",
       168513733,
       {"58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"}}},
     {"train.bin", "test.bin", "fine_label_names.txt", "coarse_label_names.txt"}},
};

talus_status tl_published_find(const char *name, const tl_published **dataset) {
    tl_suggestion suggestion = {.word = name};
    for (*dataset = datasets; *dataset < datasets + TL_LENGTH(datasets); ++*dataset) {
        const char *const *names = (*dataset)->names;
        if (strcmp(names[0], name) == 0 || (names[1] && strcmp(names[1], name) == 0))
            return TALUS_OK;
        tl_suggestion_offer(&suggestion, names[0]);
    }
    return tl_fail(
        TALUS_BAD_INPUT,
        "\"%.200s\" is not mnist, fashion-mnist, cifar-10, cifar-100, or a Hugging Face model's OWNER/NAME%s", name,
        suggestion.nearest ? tl_did_you_mean(suggestion.nearest).text : "; name one of those");
}

static talus_status fetch_published(tl_fetch *job, const tl_published *dataset) {
    const char *mirror = tl_environment("TALUS_MIRROR");
    tl_download files[TL_LENGTH(dataset->files)];
    int count = 0;
    for (; count < TL_LENGTH(files) && dataset->files[count].name; count++) {
        const char *name = dataset->files[count].name;
        files[count] = dataset->files[count];
        files[count].url =
            mirror ? tl_arena_format(&job->arena, "%.*s/%s/%s", tl_site_length(mirror), mirror, dataset->names[0], name)
                   : tl_arena_format(&job->arena, "%s/%s", dataset->site, name);
        if (!files[count].url)
            return tl_out_of_memory();
    }
    job->remedy = mirror ? "check TALUS_MIRROR" : "set TALUS_MIRROR to a server that has it";
    return tl_fetch_files(job, files, count);
}

static talus_status write_unpacked(void *job, const char *name, tl_bytes contents) {
    const char *path = tl_fetch_path(job, name);
    return path ? tl_file_write(path, &contents, 1) : tl_out_of_memory();
}

static talus_status unpack(tl_fetch *job, const tl_published *dataset, int count) {
    const char *archive = tl_fetch_path(job, dataset->files[0].name);
    if (!archive)
        return tl_out_of_memory();
    tl_source source;
    talus_status status = tl_source_open(&source, archive, NULL);
    if (status == TALUS_OK)
        status = tl_tar_unpack(&source, dataset->unpacked, count, write_unpacked, job);
    tl_source_close(&source);
    if (status == TALUS_OK)
        tl_file_remove(archive);
    return status;
}

talus_status tl_fetch_dataset(tl_fetch *job, const tl_published *dataset) {
    if (!dataset->unpacked[0])
        return fetch_published(job, dataset);
    const char *paths[TL_MOST_PUBLISHED_FILES];
    bool is_there = true;
    int count = 0;
    for (; count < TL_MOST_PUBLISHED_FILES && dataset->unpacked[count]; count++) {
        if (!(paths[count] = tl_fetch_path(job, dataset->unpacked[count])))
            return tl_out_of_memory();
        is_there &= tl_file_exists(paths[count]);
    }
    if (!is_there) {
        TL_TRY(fetch_published(job, dataset));
        TL_TRY(unpack(job, dataset, count));
    }
    tl_text_release(&job->paths); /* the archive is gone */
    for (int i = 0; i < count; i++)
        tl_text_printf(&job->paths, "%s\n", paths[i]);
    return TALUS_OK;
}
