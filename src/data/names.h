/* Distinct names, numbered in the order in which they come; and the order of class names. */
#pragma once

#include "core/arena.h"
#include "model/keys.h"

/* Set `arena`, which then owns all of it, and zero the rest. */
typedef struct tl_name_set {
    tl_arena *arena;
    int32_t count;
    struct tl_name {
        const char *text; /* ends in NUL, and may hold more */
        size_t length;
    } * names;
    int32_t *slots; /* a hash table of numbers plus 1 */
    size_t slot_count;
} tl_name_set;

/* Both give the name's number, or -1: if it is absent, or if memory runs out. */
int32_t tl_name_find(const tl_name_set *set, const char *text, size_t length);
int32_t tl_name_add(tl_name_set *set, const char *text, size_t length);

/* Whether all are whole numbers from 0 to `classes` - 1. */
bool tl_names_are_indices(tl_texts names, int64_t classes);
/* Numbers come first, by value, and then the rest by their bytes. */
int tl_compare_class_names(const char *a, const char *b);

bool tl_same_names(tl_texts a, tl_texts b);
/* For messages: the first few, in quotes, with commas between. */
tl_label tl_names_label(tl_texts names);
