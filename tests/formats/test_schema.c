/* docs/model.schema.json is what the reader's tables of keys imply. After changing a table, run this test from the
 * root with TALUS_WRITE_SCHEMA=1 to write the file again. */
#include "formats/readers.h"
#include "model/losses/losses.h"
#include "support/check.h"
#include "support/models.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char path[] = "docs/model.schema.json";

/* The keys that the reader takes by hand. Within a block any value may be an argument, so nothing is refused there. */
static const char custom_keys[] =
    "{'$schema': {'type': 'string'}, 'description': {'type': 'string'}, 'type': {}, 'with': {'type': 'object'},"
    "'classes': {'type': ['integer', 'array'], 'minimum': 1, 'minItems': 1, 'items': {'type': 'string'}},"
    "'names': {'type': ['string', 'array'], 'minItems': 1, 'items': {'type': 'string'}},"
    "'aliases': {'type': 'object', 'additionalProperties': {'type': 'string'}},"
    "'class_weights': {'anyOf': [{'const': 'balanced'}, {'type': ['number', 'array']}]},"
    "'blocks': {'type': 'object', 'additionalProperties': {'anyOf': [{'$ref': '#/definitions/block_list'},"
    "  {'type': 'object', 'required': ['layers'], 'additionalProperties': false,"
    "   'properties': {'with': {'type': 'object'}, 'layers': {'$ref': '#/definitions/block_list'}}}]}},"
    "'block_list': {'type': 'array', 'minItems': 1, 'items': {'anyOf': [{'$ref': '#/definitions/entry'}, {'type': "
    "'object'}]}},"
    "'layers': {'type': 'array', 'minItems': 1, 'items': {'$ref': '#/definitions/entry'}},"
    "'loss': {'anyOf': [{'const': 'none'}, {'$ref': '#/definitions/losses'}, {'type': 'array', 'items': {'$ref': "
    "'#/definitions/losses'}}]},"
    "'metrics': {'anyOf': [{'$ref': '#/definitions/measures'}, {'type': 'array', 'items': {'$ref': "
    "'#/definitions/measures'}}]}}";

static json_t *definitions;

static json_t *custom_schema(const char *name) {
    json_t *all = json_loads(json_of(custom_keys), 0, NULL), *schema = json_object_get(all, name);
    if (!schema && (strstr(name, "input") || strstr(name, "output")))
        schema = json_object_get(all, "names");
    json_incref(schema);
    json_decref(all);
    return schema;
}

/* Takes over `schema`, and refers to it. Another of the same name gets a count. */
static json_t *define(const char *kind, const char *name, json_t *schema) {
    tl_label label;
    int count = 1;
    snprintf(label.text, sizeof label.text, "%s_%s", kind, name);
    while (json_object_get(definitions, label.text) && !json_equal(json_object_get(definitions, label.text), schema))
        snprintf(label.text, sizeof label.text, "%s_%s%d", kind, name, ++count);
    assert_int_equal(json_object_set_new(definitions, label.text, schema), 0);
    return json_pack("{s:s+}", "$ref", "#/definitions/", label.text);
}

static json_t *either(json_t *one, json_t *other) {
    return json_pack("{s:[o, o]}", "anyOf", one, other);
}

static json_t *choice_schema(const tl_key *key) {
    int count = 0;
    while (key->choices[count])
        count++;
    return json_pack("{s:o}", "enum", tl_write_texts(key->choices, count));
}

static json_t *bound(double number) {
    return number == floor(number) ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *number_schema(const tl_key *key) {
    bool is_real = key->kind == TL_KEY_NUMBER || key->kind == TL_KEY_NUMBERS;
    json_t *schema = json_pack("{s:s}", "type", is_real ? "number" : "integer");
    if (key->low > -0x1p62)
        json_object_set_new(schema, key->above_low ? "exclusiveMinimum" : "minimum", bound(key->low));
    if (key->high < 0x1p62)
        json_object_set_new(schema, key->below_high ? "exclusiveMaximum" : "maximum", bound(key->high));
    return key->choices ? either(schema, choice_schema(key)) : schema;
}

static json_t *list_schema(json_t *item, int fewest, int most) {
    return json_pack("{s:s, s:i, s:i, s:o}", "type", "array", "minItems", fewest, "maxItems", most, "items", item);
}

static json_t *padding_schema(const tl_key *key) {
    json_t *axis = either(number_schema(key), list_schema(number_schema(key), 2, 2));
    return json_pack("{s:[o, o, {s:[s, s]}]}", "anyOf", number_schema(key), list_schema(axis, 1, TL_MAX_SPATIAL),
                     "enum", "same", "valid");
}

static json_t *object_schema(const tl_key *const *tables);

static json_t *group_schema(const tl_key *key) {
    return define("object", key->name, object_schema(TL_TABLES(key->members)));
}

static json_t *key_schema(const tl_key *key) {
    switch (key->kind) {
    case TL_KEY_INTEGER:
    case TL_KEY_NUMBER: return number_schema(key);
    case TL_KEY_INTEGERS:
    case TL_KEY_NUMBERS:
        return either(number_schema(key), json_pack("{s:s, s:i, s:o}", "type", "array", "minItems", 1, "items",
                                                    either(number_schema(key), json_pack("{s:s}", "type", "array"))));
    case TL_KEY_WIDTH: return either(number_schema(key), json_pack("{s:s}", "const", "classes"));
    case TL_KEY_FLAG: return json_pack("{s:s}", "type", "boolean");
    case TL_KEY_LAYER:
    case TL_KEY_TEXT: return json_pack("{s:s}", "type", "string");
    case TL_KEY_TEXTS: return custom_schema("names");
    case TL_KEY_SHAPE: return list_schema(number_schema(key), 1, 1 + TL_MAX_SPATIAL);
    case TL_KEY_AXES:
        return define("axes", key->name,
                      either(number_schema(key), list_schema(number_schema(key), 1, TL_MAX_SPATIAL)));
    case TL_KEY_PADDING: return define("axes", key->name, padding_schema(key));
    case TL_KEY_GROUP: return group_schema(key);
    case TL_KEY_OPTION: return either(json_pack("{s:s}", "type", "boolean"), group_schema(key));
    case TL_KEY_NAMED: return define("named", key->name, either(key_schema(key->members), group_schema(key)));
    case TL_KEY_LIST: return list_schema(group_schema(key), 0, TL_MAX_LAYERS);
    case TL_KEY_CHOICE: return choice_schema(key);
    case TL_KEY_CUSTOM: break;
    }
    return custom_schema(key->name);
}

static json_t *object_schema(const tl_key *const *tables) {
    json_t *properties = json_object(), *required = json_array();
    for (; *tables; tables++)
        for (const tl_key *key = *tables; key->name; key++) {
            if (json_object_set_new(properties, key->name, key_schema(key)) != 0)
                fail_msg("the key \"%s\" needs a schema in custom_keys", key->name);
            if (key->required)
                json_array_append_new(required, json_string(key->name));
        }
    return json_pack("{s:s, s:o, s:o, s:b}", "type", "object", "properties", properties, "required", required,
                     "additionalProperties", 0);
}

static json_t *typed_schema(const char *kind, const char *type, const tl_key *const *tables) {
    json_t *schema = object_schema(tables);
    json_object_set_new(json_object_get(schema, "properties"), "type", json_pack("{s:s}", "const", type));
    return define(kind, type, schema);
}

static void define_entries(void) {
    json_t *entries = json_pack("[o]", define("block", "use", object_schema(TL_TABLES(tl_block_use_keys))));
    for (const tl_layer_type *const *type = tl_layer_types; *type; type++)
        json_array_append_new(entries,
                              typed_schema("layer", (*type)->name, TL_TABLES(tl_common_layer_keys, (*type)->keys)));
    json_object_set_new(definitions, "entry", json_pack("{s:o}", "anyOf", entries));
    json_object_set_new(definitions, "block_list", custom_schema("block_list"));
}

static void define_measures(void) {
    json_t *losses = json_array(), *measures = json_pack("[{s:s}]", "$ref", "#/definitions/losses");
    for (const tl_measure_type *const *type = tl_measure_types; *type; type++) {
        const tl_key *tables[TL_MEASURE_TABLES];
        tl_measure_keys(&(tl_measure){.type = *type}, tables);
        json_t *list = (*type)->is_metric ? measures : losses;
        json_array_append_new(list, json_pack("{s:s}", "const", (*type)->name));
        json_array_append_new(list, typed_schema("measure", (*type)->name, tables));
    }
    json_object_set_new(definitions, "losses", json_pack("{s:o}", "anyOf", losses));
    json_object_set_new(definitions, "measures", json_pack("{s:o}", "anyOf", measures));
}

static json_t *model_schema(void) {
    definitions = json_object();
    json_t *schema =
        json_pack("{s:s, s:s}", "$schema", "http://json-schema.org/draft-07/schema#", "title", "A talus model");
    json_object_update_new(schema, object_schema(TL_TABLES(tl_model_keys)));
    json_object_set_new(
        json_object_get(schema, "properties"), "inputs",
        list_schema(define("model", "input", object_schema(TL_TABLES(tl_input_keys))), 1, TL_MAX_COLUMNS));
    define_entries();
    define_measures();
    json_object_set_new(schema, "definitions", definitions);
    return schema;
}

/* A line for each property and each definition. */
static void print_schema(json_t *object, int depth, FILE *file) {
    const char *separator = "{";
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member)) {
        fprintf(file, "%s\n%*s\"%s\": ", separator, depth + 1, "", json_object_iter_key(member));
        separator = ",";
        if (depth == 0 && json_is_object(json_object_iter_value(member)))
            print_schema(json_object_iter_value(member), 1, file);
        else
            json_dumpf(json_object_iter_value(member), file, JSON_ENCODE_ANY);
    }
    fprintf(file, depth ? "\n }" : "\n}\n");
}

static void the_schema_is_in_step_with_the_reader(UNUSED void **state) {
    json_t *expected = model_schema();
    FILE *file = tl_environment("TALUS_WRITE_SCHEMA") ? fopen(path, "w") : NULL;
    if (file) {
        print_schema(expected, 0, file);
        assert_int_equal(fclose(file), 0);
    }
    json_t *stored = json_load_file(path, 0, NULL);
    if (!json_equal(stored, expected))
        fail_msg("%s is out of date; run this test with TALUS_WRITE_SCHEMA=1", path);
    json_decref(stored);
    json_decref(expected);
}

static int count_undocumented(const char *manual, const tl_key *keys) {
    int count = 0;
    for (const tl_key *key = keys; key && key->name; key++) {
        tl_label quoted;
        snprintf(quoted.text, sizeof quoted.text, "`%s`", key->name);
        if (!strstr(manual, quoted.text)) {
            print_message("the manual does not describe %s\n", quoted.text);
            count++;
        }
        count += count_undocumented(manual, key->members);
    }
    return count;
}

static void every_key_is_in_the_manual(UNUSED void **state) {
    static const char *const pages[] = {"docs/models.md",  "docs/layers.md",   "docs/losses.md",
                                        "docs/solvers.md", "docs/training.md", "docs/data.md"};
    tl_text manual = {0};
    for (size_t i = 0; i < sizeof pages / sizeof *pages; i++) {
        tl_text page = {0};
        assert_ok(tl_file_read(pages[i], 1 << 20, &page));
        tl_text_append(&manual, page.data, page.length);
        tl_text_release(&page);
    }
    int count = 0;
    for (const tl_key *const *table = TL_TABLES(tl_model_keys, tl_input_keys, tl_common_layer_keys, tl_block_use_keys);
         *table; table++)
        count += count_undocumented(manual.data, *table);
    for (const tl_layer_type *const *type = tl_layer_types; *type; type++)
        count += count_undocumented(manual.data, (const tl_key[]){{(*type)->name, .members = (*type)->keys}, {0}});
    for (const tl_measure_type *const *type = tl_measure_types; *type; type++) {
        const tl_key *tables[TL_MEASURE_TABLES];
        tl_measure_keys(&(tl_measure){.type = *type}, tables);
        for (const tl_key *const *table = tables; *table; table++)
            count += count_undocumented(manual.data, (const tl_key[]){{(*type)->name, .members = *table}, {0}});
    }
    tl_text_release(&manual);
    assert_int_equal(count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schema_is_in_step_with_the_reader),
        cmocka_unit_test(every_key_is_in_the_manual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
