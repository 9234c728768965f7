/* From a file, a text or a built-in name to a problem's JSON. */
#include "core/numbers.h"
#include "core/os/file.h"
#include "core/suggest.h"
#include "formats/json_keys.h"
#include "topopt/problem/problem.h"

#include <string.h>

/* The supports and loads of the built-in problems, in two and in three dimensions. */
static const char *const built_in_names[] = {"mbb", "cantilever"};
static const char *const built_ins[][2] = {
    {"{\"supports\": [{\"on\": \"left\", \"fix\": \"x\"}, {\"on\": [\"right\", \"bottom\"], \"fix\": \"y\"}],"
     " \"loads\": [{\"on\": [\"left\", \"top\"], \"force\": [0, -1]}]}",
     "{\"supports\": [{\"on\": \"left\", \"fix\": \"x\"}, {\"on\": [\"right\", \"bottom\"], \"fix\": \"yz\"}],"
     " \"loads\": [{\"on\": [\"left\", \"top\"], \"force\": [0, -1, 0]}]}"},
    {"{\"supports\": [{\"on\": \"left\"}], \"loads\": [{\"on\": [\"right\", \"bottom\"], \"force\": [0, -1]}]}",
     "{\"supports\": [{\"on\": \"left\"}], \"loads\": [{\"on\": [\"right\", \"bottom\"], \"force\": [0, -1, 0]}]}"},
};

static talus_status apply_settings(json_t *json, const char *const *settings, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        TL_TRY(settings && settings[i] ? tl_apply_override(json, settings[i])
                                       : tl_fail(TALUS_BAD_INPUT, "setting %lld is NULL", (long long)i));
    return TALUS_OK;
}

static talus_status make_built_in(int which, const char *const *settings, int64_t count, json_t **json) {
    int dimensions = 2;
    for (int64_t i = 0; i < count; i++) {
        json_t *trial = json_object();
        if (settings && settings[i] && trial && tl_apply_override(trial, settings[i]) == TALUS_OK &&
            json_object_get(trial, "elements"))
            dimensions = (int)json_array_size(json_object_get(trial, "elements"));
        json_decref(trial);
    }
    *json = json_loads(built_ins[which][dimensions == 3], 0, NULL);
    if (json_object_set_new(*json, "elements", json_pack("[ii]", 60, 20)))
        return tl_out_of_memory();
    return apply_settings(*json, settings, count);
}

static talus_status parse(const char *text, size_t length, const char *const *settings, int64_t count, json_t **json) {
    if (!tl_json_recognised(text, length))
        return tl_fail(TALUS_BAD_INPUT, "this is not JSON; give a problem file, and any checkpoint to --resume");
    TL_TRY(tl_json_parse(text, length, false, json));
    if (!json_is_object(*json))
        return tl_fail(TALUS_BAD_INPUT, "it must be an object in braces, not %s", tl_json_label(*json).text);
    /* Without "dimensions", places are in the file's own elements, and stay put when a setting refines the mesh. */
    json_t *elements = json_deep_copy(json_object_get(*json, "elements"));
    talus_status status = apply_settings(*json, settings, count);
    if (elements && !json_object_get(*json, "dimensions") && !json_equal(elements, json_object_get(*json, "elements")))
        json_object_set(*json, "dimensions", elements);
    json_decref(elements);
    return status;
}

static talus_status find_json(const char *source, const char *text, const char *const *settings, int64_t count,
                              json_t **json) {
    if (text)
        return parse(text, strlen(text), settings, count, json);
    for (int i = 0; i < TL_LENGTH(built_ins); i++)
        if (strcmp(source, built_in_names[i]) == 0)
            return make_built_in(i, settings, count, json);
    if (!tl_file_exists(source)) {
        const char *nearest = tl_suggest(source, built_in_names, TL_LENGTH(built_ins));
        return tl_fail(TALUS_BAD_INPUT, "there is no such file%s",
                       nearest ? tl_did_you_mean(nearest).text : "; give a problem file, mbb or cantilever");
    }
    tl_text file = {0};
    talus_status status = tl_file_read(source, TL_MAX_JSON_BYTES, &file);
    if (status == TALUS_OK)
        status = parse(tl_text_string(&file), file.length, settings, count, json);
    tl_text_release(&file);
    return status;
}

talus_status tl_topopt_problem_read(const char *source, const char *text, const char *const *settings,
                                    int64_t setting_count, tl_topopt_problem *problem) {
    *problem = (tl_topopt_problem){0};
    problem->source = tl_arena_format(&problem->arena, "%s", source);
    talus_status status =
        problem->source ? find_json(source, text, settings, setting_count, &problem->json) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = tl_topopt_read_keys(problem);
    if (status == TALUS_OK)
        status = tl_topopt_resolve(problem);
    if (status == TALUS_OK || strncmp(talus_error(), source, strlen(source)) == 0)
        return status;
    return tl_fail_at(status, "%s", source);
}

void tl_topopt_problem_release(tl_topopt_problem *problem) {
    json_decref(problem->json);
    tl_arena_release(&problem->arena);
}
