/* Between JSON objects and the structs that tables of keys describe (model/keys.h). Messages name the key, and leave
 * the file and the layer to the caller. */
#pragma once

#include "formats/formats.h"
#include "formats/json_text.h"

typedef struct tl_key_reader {
    tl_model *model; /* whose arena takes the strings */
    /* For Marvin's dialect, else NULL. A list then gives its first item where one value is wanted, a fraction is cut
     * off where a whole number is, and an unknown key is only a warning about `place`, unless an override set it. */
    const tl_read_options *lenient;
    const char *place;
} tl_key_reader;

/* Sets the fields of `target` for the keys that `object` has. `tables` ends in NULL; a key in none of them is refused.
 */
talus_status tl_read_keys(const tl_key_reader *reader, json_t *object, const tl_key *const *tables, void *target);
#define TL_TABLES(...) ((const tl_key *const[]){__VA_ARGS__, NULL})

/* Sets `field` itself, whatever the key's offset. */
talus_status tl_read_value(const tl_key_reader *reader, json_t *value, const tl_key *key, void *field);
/* A list of texts, or one text for a list of one, copied to the arena. NULL gives none. */
talus_status tl_read_texts(const tl_key_reader *reader, json_t *value, const char *key, const char ***texts,
                           int *count);

/* Adds to `object` each key that is required, or whose field differs from that of `defaults`. Gives false if memory
 * runs out, a text is not UTF-8 or a number is not finite. */
bool tl_write_keys(json_t *object, const tl_key *keys, const void *source, const void *defaults);
json_t *tl_write_texts(const char *const *texts, int64_t count); /* NULL on such a failure */
json_t *tl_write_integers(const int64_t *values, int64_t count);
json_t *tl_write_numbers(const tl_numbers *numbers); /* a list of one is its number */

/* Applies KEY.PATH=VALUE. An item of a list is picked by its "name" or its place; a VALUE of null removes the key. */
talus_status tl_apply_override(json_t *root, const char *override);
