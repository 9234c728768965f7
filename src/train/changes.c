/* A resumed run takes most settings from its definition, so one that was changed or forgotten must not pass unseen. */
#include "formats/formats.h"
#include "train/settings.h"

#include <stdio.h>
#include <string.h>

enum { MOST_CHANGES_TOLD = 10, LONGEST_VALUE = 80, LONGEST_PATH = 2 * TL_MAX_NAME };

typedef struct comparison {
    const char *source;
    const tl_notices *notices;
    int changes;
} comparison;

typedef struct quotation {
    char text[LONGEST_VALUE + sizeof "..."];
} quotation;

static quotation quote(const json_t *value) {
    quotation made = {0};
    if (!value)
        return (quotation){"its default"};
    if (json_dumpb(value, made.text, LONGEST_VALUE, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6)) > LONGEST_VALUE)
        memcpy(made.text + strlen(made.text), "...", sizeof "...");
    return made;
}

/* The length is expected to grow, the data is the command's, and the counts of classes follow from that.
 * Names change no number. */
static bool is_expected(const char *path, const char *key) {
    static const char *const keys[] = {"steps", "epochs", "data", "test", "validation_data", NULL};
    for (int i = 0; keys[i] && strcmp(path, "train") == 0; i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return strcmp(key, "class_counts") == 0 || strcmp(key, "name") == 0 || strcmp(key, "target") == 0;
}

static void compare(comparison *self, const char *path, json_t *before, json_t *now);

static void compare_part(comparison *self, const char *path, const char *key, json_t *before, json_t *now) {
    char longer[LONGEST_PATH];
    if (!is_expected(path, key) && snprintf(longer, sizeof longer, "%s.%s", path, key) > 0)
        compare(self, longer, before, now);
}

static void compare_objects(comparison *self, const char *path, json_t *before, json_t *now) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(before, key, value) compare_part(self, path, key, value, json_object_get(now, key));
    json_object_foreach(now, key, value) if (!json_object_get(before, key)) compare_part(self, path, key, NULL, value);
}

/* Their items are named as --set names them. */
static void compare_lists(comparison *self, const char *path, json_t *before, json_t *now) {
    for (size_t i = 0; i < json_array_size(now); i++) {
        tl_label place;
        snprintf(place.text, sizeof place.text, "%zu", i);
        const char *name = json_string_value(json_object_get(json_array_get(now, i), "name"));
        compare_part(self, path, name ? name : place.text, json_array_get(before, i), json_array_get(now, i));
    }
}

static void compare(comparison *self, const char *path, json_t *before, json_t *now) {
    if (before == now || json_equal(before, now))
        return;
    if ((!before || json_is_object(before)) && (!now || json_is_object(now)))
        compare_objects(self, path, before, now);
    else if (json_is_object(json_array_get(now, 0)) && json_array_size(before) == json_array_size(now))
        compare_lists(self, path, before, now);
    else if (self->changes++ < MOST_CHANGES_TOLD)
        tl_notify(self->notices, "%s was trained with %s %s%s; the run goes on with %s", self->source, path,
                  before ? "" : "at ", quote(before).text, quote(now).text);
}

/* With a loss that is only a name as an object, like any other. */
static talus_status describe(const tl_model *model, json_t **root) {
    TL_TRY(tl_model_to_json(model, root));
    json_t *loss = json_object_get(*root, "loss");
    if (json_is_string(loss) && json_object_set_new(*root, "loss", json_pack("{sO}", "type", loss)) != 0)
        return tl_out_of_memory();
    return TALUS_OK;
}

talus_status tl_note_changes(const tl_model *network, const tl_model *saved, const tl_notices *notices) {
    static const char *const sections[] = {"train", "loss", "layers", NULL};
    comparison self = {.source = saved->source, .notices = notices};
    json_t *before = NULL, *now = NULL;
    talus_status status = describe(saved, &before);
    if (status == TALUS_OK)
        status = describe(network, &now);
    for (int i = 0; sections[i] && status == TALUS_OK; i++)
        compare(&self, sections[i], json_object_get(before, sections[i]), json_object_get(now, sections[i]));
    if (self.changes > MOST_CHANGES_TOLD)
        tl_notify(notices, "%d more settings differ from those of %s", self.changes - MOST_CHANGES_TOLD, saved->source);
    json_decref(before);
    json_decref(now);
    return status;
}
