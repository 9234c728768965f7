#include "data/fetch/checksum.h"

#include "core/numbers.h"
#include "core/on_demand.h"
#include "core/os/file.h"
#include "core/os/library.h"

#include <stdio.h>

typedef struct crypto {
    const void *(*sha256)(void), *(*sha1)(void);
    void *(*create)(void);
    void (*destroy)(void *state);
    int (*begin)(void *state, const void *kind, void *engine);
    int (*update)(void *state, const void *bytes, size_t size);
    int (*finish)(void *state, unsigned char *digest, unsigned *size);
} crypto;

static bool bind(void *library, void *table) {
    crypto *api = table;
    return tl_library_bind(library, "EVP_sha256", &api->sha256) && tl_library_bind(library, "EVP_sha1", &api->sha1) &&
           tl_library_bind(library, "EVP_MD_CTX_new", &api->create) &&
           tl_library_bind(library, "EVP_MD_CTX_free", &api->destroy) &&
           tl_library_bind(library, "EVP_DigestInit_ex", &api->begin) &&
           tl_library_bind(library, "EVP_DigestUpdate", &api->update) &&
           tl_library_bind(library, "EVP_DigestFinal_ex", &api->finish);
}

static const tl_on_demand wanted = {
    .variable = "TALUS_CRYPTO",
    .sonames = (const char *const[]){"libcrypto.so.3", "libcrypto.so.4", "libcrypto.so.1.1", NULL},
    .pattern = "lib/libcrypto.so.*",
    .bind = bind,
    .remedy = "install OpenSSL 1.1 or later (apt-get install openssl)"};

static talus_status digest_file(const crypto *api, void *state, tl_file *file, bool as_git, tl_label *checksum) {
    unsigned char piece[32 * 1024];
    bool works = api->begin(state, as_git ? api->sha1() : api->sha256(), NULL);
    if (works && as_git) {
        int length = snprintf((char *)piece, sizeof piece, "blob %lld", (long long)tl_max(file->size, 0));
        works = api->update(state, piece, (size_t)length + 1);
    }
    for (size_t got = 1; works && got > 0;) {
        TL_TRY(tl_file_next(file, piece, sizeof piece, &got));
        works = api->update(state, piece, got);
    }
    unsigned size = 0;
    if (!works || !api->finish(state, piece, &size))
        return tl_fail(TALUS_BAD_INPUT, "libcrypto refuses to compute %s; check OpenSSL's configuration",
                       as_git ? "SHA-1" : "SHA-256");
    for (size_t i = 0; i < size; i++)
        snprintf(checksum->text + 2 * i, 3, "%02x", piece[i]);
    return TALUS_OK;
}

talus_status tl_file_checksum(const char *path, bool as_git, tl_label *checksum) {
    crypto api;
    tl_file file;
    *checksum = (tl_label){""};
    TL_TRY(tl_on_demand_open(&wanted, "libcrypto", &api));
    TL_TRY(tl_file_open(path, &file));
    void *state = api.create();
    talus_status status = state ? digest_file(&api, state, &file, as_git, checksum) : tl_out_of_memory();
    api.destroy(state);
    tl_file_close(&file);
    return status;
}
