#include "data/names.h"

#include "core/csv/cells.h"
#include "core/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_NAMES = 6, SHOWN_BYTES = 28 };

/* FNV-1a, then the first free or matching slot. */
static int32_t *slot_of(const tl_name_set *set, const char *text, size_t length) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001B3U;
    for (hash ^= hash >> 32;; hash++) {
        int32_t *slot = &set->slots[hash & (set->slot_count - 1)];
        if (*slot == 0 ||
            (set->names[*slot - 1].length == length && memcmp(set->names[*slot - 1].text, text, length) == 0))
            return slot;
    }
}

int32_t tl_name_find(const tl_name_set *set, const char *text, size_t length) {
    return set->count > 0 ? *slot_of(set, text, length) - 1 : -1;
}

static bool make_room(tl_name_set *set) {
    if (2 * (size_t)set->count < set->slot_count)
        return true;
    size_t count = set->slot_count ? 4 * set->slot_count : 64;
    int32_t *slots = tl_arena_alloc(set->arena, count, sizeof *slots);
    if (!slots)
        return false;
    set->slots = slots;
    set->slot_count = count;
    for (int32_t i = 0; i < set->count; i++)
        *slot_of(set, set->names[i].text, set->names[i].length) = i + 1;
    return true;
}

int32_t tl_name_add(tl_name_set *set, const char *text, size_t length) {
    if (!make_room(set))
        return -1;
    int32_t *slot = slot_of(set, text, length);
    if (*slot > 0)
        return *slot - 1;
    struct tl_name *names = tl_arena_grow(set->arena, set->names, (size_t)set->count, sizeof *names);
    char *copy = tl_arena_alloc(set->arena, length + 1, 1);
    if (!names || !copy)
        return -1;
    set->names = names;
    names[set->count] = (struct tl_name){memcpy(copy, text, length), length};
    *slot = ++set->count;
    return *slot - 1;
}

bool tl_names_are_indices(tl_texts names, int64_t classes) {
    for (int64_t i = 0; i < names.count; i++) {
        double value = tl_text_number(names.values[i]);
        if (!(value >= 0 && value < (double)classes && value == floor(value)))
            return false;
    }
    return true;
}

int tl_compare_class_names(const char *a, const char *b) {
    double first = tl_text_number(a), second = tl_text_number(b);
    if (!isnan(first) != !isnan(second))
        return isnan(first) ? 1 : -1;
    return first < second ? -1 : first > second ? 1 : strcmp(a, b);
}

bool tl_same_names(tl_texts a, tl_texts b) {
    for (int64_t i = 0; i < a.count && a.count == b.count; i++)
        if (strcmp(a.values[i], b.values[i]) != 0)
            return false;
    return a.count == b.count;
}

tl_label tl_names_label(tl_texts names) {
    tl_label label = {""};
    size_t used = 0, room = sizeof label.text - strlen(", ...");
    int64_t shown = 0;
    for (; shown < tl_min(names.count, SHOWN_NAMES) && used + SHOWN_BYTES + strlen(", \"\"") < room; shown++)
        used += (size_t)snprintf(label.text + used, room - used, "%s\"%.*s\"", shown ? ", " : "", SHOWN_BYTES,
                                 names.values[shown]);
    snprintf(label.text + used, sizeof label.text - used, "%s", shown < names.count ? ", ..." : "");
    return label;
}
