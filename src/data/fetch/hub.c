/* Models on Hugging Face. One request lists a revision's files; the headers of each give its size and checksum. */
#include "data/fetch/fetch.h"

#include "core/numbers.h"
#include "core/shape.h"
#include "data/fetch/checksum.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_LISTING_BYTES = 16 << 20, MAX_FILES = 1000, MAX_NAME_BYTES = 200 };

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

/* Whether a name, which may come from the server, stays inside the folder. */
static bool is_safe_path(const char *path) {
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\\')
            return false;
    for (const char *part = path;; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return false;
        if (!part[length])
            return strlen(path) <= MAX_NAME_BYTES;
    }
}

talus_status tl_hub_check_name(const char *model) {
    const char *slash = model + strspn(model, PLAIN);
    if (*slash == '/' && !slash[1 + strspn(slash + 1, PLAIN)] && is_safe_path(model))
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "\"%.200s\" is not the name of a Hugging Face model; give OWNER/NAME, such as timm/resnet50.a1_in1k",
                   model);
}

/* Joins the parts of an address, escaping what is not `kept` in the last. NULL if memory runs out. */
static const char *address(tl_fetch *job, const char *start, const char *last, const char *kept) {
    tl_text url = {.failed = !start};
    tl_text_printf(&url, "%s/", start ? start : "");
    for (const unsigned char *at = (const unsigned char *)last; *at; at++)
        tl_text_printf(&url, strchr(kept, *at) ? "%c" : "%%%02X", *at);
    const char *copy = url.failed ? NULL : tl_arena_format(&job->arena, "%s", url.data);
    tl_text_release(&url);
    return copy;
}

static void forget_listing(void *listing) {
    tl_text_release(listing);
}

static talus_status take_listing(void *context, long code, tl_bytes piece) {
    (void)code;
    tl_text *listing = context;
    if (listing->length + piece.size > MAX_LISTING_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "the list of files is longer than the limit of %s",
                       tl_bytes_label(MAX_LISTING_BYTES).text);
    tl_text_append(listing, piece.data, piece.size);
    return listing->failed ? tl_out_of_memory() : TALUS_OK;
}

/* A large file is behind a redirection, whose "linked" headers describe it; the storage's own tag is no checksum. */
typedef struct facts {
    tl_label tag, linked_tag;
    int64_t size, linked_size;
} facts;

static void forget_facts(void *context) {
    *(facts *)context = (facts){0};
}

static void take_header(void *context, const char *name, const char *value) {
    facts *known = context;
    bool is_linked_tag = strcasecmp(name, "x-linked-etag") == 0,
         is_linked_size = strcasecmp(name, "x-linked-size") == 0;
    if (is_linked_tag || strcasecmp(name, "etag") == 0) {
        value += strspn(value, "W/\"");
        snprintf((is_linked_tag ? &known->linked_tag : &known->tag)->text, sizeof(tl_label), "%.*s",
                 (int)strcspn(value, "\""), value);
    } else if (is_linked_size || strcasecmp(name, "content-length") == 0) {
        *(is_linked_size ? &known->linked_size : &known->size) =
            tl_min(tl_max(strtoll(value, NULL, 10), 0), TL_MAX_ELEMENTS);
    }
}

static talus_status describe(tl_fetch *job, const char *files_url, const char *name, tl_download *file) {
    if (!is_safe_path(name))
        return tl_fail(TALUS_BAD_INPUT,
                       "the file name \"%.200s\" could lead outside the model's folder, so it is not fetched; check "
                       "the name and HF_ENDPOINT",
                       name);
    facts known;
    *file = (tl_download){.name = tl_arena_format(&job->arena, "%s", name),
                          .url = address(job, files_url, name, PLAIN "/")};
    if (!file->name || !file->url)
        return tl_out_of_memory();
    TL_TRY(
        tl_fetch_request(job, (tl_http_request){file->url, .on_header = take_header, .context = &known}, forget_facts));
    const char *tag = known.linked_tag.text[0] ? known.linked_tag.text : known.tag.text;
    size_t digits = strspn(tag, "0123456789abcdef");
    if (tag[digits] || (digits != TL_SHA256_DIGITS && digits != TL_GIT_DIGITS))
        return tl_fail(TALUS_FETCH_FAILED, "%s: the server gives no checksum for it; check HF_ENDPOINT", name);
    file->size = known.linked_size ? known.linked_size : known.size;
    file->checksums[0] = tl_arena_format(&job->arena, "%s", tag);
    return file->checksums[0] ? TALUS_OK : tl_out_of_memory();
}

/* Adds the listed names that end so, from the top folder alone unless `anywhere`. */
static int choose(const json_t *siblings, const char *end, bool anywhere, const char **names, int count) {
    for (size_t i = 0; i < json_array_size(siblings) && count < MAX_FILES; i++) {
        const char *name = json_string_value(json_object_get(json_array_get(siblings, i), "rfilename"));
        if (name && strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0 &&
            (anywhere || !strchr(name, '/')))
            names[count++] = name;
    }
    return count;
}

/* The first kind of weights that it has, and what describes them. */
static int choose_usual(const json_t *siblings, const char **names) {
    int count = choose(siblings, ".safetensors", false, names, 0);
    if (count == 0)
        count = choose(siblings, "model.onnx_data", true, names, choose(siblings, "model.onnx", true, names, 0));
    if (count == 0)
        count = choose(siblings, ".onnx", false, names, 0);
    return count == 0 ? 0 : choose(siblings, "config.json", false, names, count);
}

static talus_status fetch_listed(tl_fetch *job, const char *site, const char *model, const json_t *listing,
                                 const char *file) {
    const char *commit = json_string_value(json_object_get(listing, "sha")), *names[MAX_FILES] = {file};
    if (!commit)
        return tl_fail(TALUS_FETCH_FAILED,
                       "%s: the server's answer is not a list of a model's files; check HF_ENDPOINT and any proxy",
                       model);
    int count = file ? 1 : choose_usual(json_object_get(listing, "siblings"), names);
    if (count == 0)
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: has no weights as safetensors or ONNX, and talus never loads a pickle; name a file with --file",
            model);
    const char *files_url =
        address(job, tl_arena_format(&job->arena, "%.*s/%s/resolve", tl_site_length(site), site, model), commit, PLAIN);
    tl_download *files = tl_arena_alloc(&job->arena, (size_t)count, sizeof *files);
    if (!files)
        return tl_out_of_memory();
    for (int i = 0; i < count; i++)
        TL_TRY(describe(job, files_url, names[i], &files[i]));
    return tl_fetch_files(job, files, count);
}

talus_status tl_fetch_model(tl_fetch *job, const char *model, const char *revision, const char *file) {
    const char *endpoint = tl_environment("HF_ENDPOINT"), *site = endpoint ? endpoint : "https://huggingface.co";
    const char *url =
        address(job, tl_arena_format(&job->arena, "%.*s/api/models/%s/revision", tl_site_length(site), site, model),
                revision ? revision : "main", PLAIN);
    if (!url)
        return tl_out_of_memory();
    job->token = tl_environment("HF_TOKEN");
    job->remedy = "check the name and HF_ENDPOINT, and for a private or gated model set HF_TOKEN";
    tl_text text = {0};
    talus_status status =
        tl_fetch_request(job, (tl_http_request){url, .on_body = take_listing, .context = &text}, forget_listing);
    json_t *listing = json_loadb(tl_text_string(&text), text.length, 0, NULL);
    tl_text_release(&text);
    if (status == TALUS_OK)
        status = fetch_listed(job, site, model, listing, file);
    json_decref(listing);
    return status;
}
