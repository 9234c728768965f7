/* The settings of a layer or of training, described as data: one table serves reading, checking, writing and the
 * schema. Tables are static, and end with an entry whose name is NULL. */
#pragma once

#include "core/suggest.h"
#include "ops/ops.h"

#include <float.h>

/* The most units, filters or classes, and the largest window, stride, padding or extent of an input. */
#define TL_MAX_EXTENT ((int64_t)1 << 30)

enum { TL_AS_MANY_AS_CLASSES = -1 };

/* A number for each spatial axis. */
typedef struct tl_axes {
    int count;    /* 0: not stated, or `for_all` */
    bool for_all; /* values[0] holds on every axis */
    bool is_same; /* padding only: as much as gives input / stride positions, rounded up */
    int64_t values[TL_MAX_SPATIAL];
    int64_t after[TL_MAX_SPATIAL]; /* padding only: at the end of each axis, while `values` is at its start */
} tl_axes;

/* Lists in the model's arena. A count of 0 is not stated. */
typedef struct tl_numbers {
    int64_t count;
    const double *values;
} tl_numbers;

typedef struct tl_integers {
    int64_t count;
    const int64_t *values;
} tl_integers;

typedef struct tl_texts {
    int64_t count;
    const char *const *values;
} tl_texts;

typedef struct tl_list {
    int count;
    void *items;
} tl_list;

/* A layer that something else names. */
typedef struct tl_reference {
    const char *name; /* NULL if there is none */
    int layer;        /* set by tl_model_link */
} tl_reference;

typedef enum tl_phase { TL_ALWAYS, TL_IN_TRAINING, TL_IN_TESTING } tl_phase;
extern const char *const tl_phase_names[];

static inline bool tl_in_phase(tl_phase phase, bool training) {
    return phase != (training ? TL_IN_TESTING : TL_IN_TRAINING);
}

typedef enum tl_key_kind {
    TL_KEY_INTEGER,  /* int64_t */
    TL_KEY_WIDTH,    /* int64_t, or "classes" for TL_AS_MANY_AS_CLASSES */
    TL_KEY_NUMBER,   /* double */
    TL_KEY_FLAG,     /* bool */
    TL_KEY_CHOICE,   /* an enum: the place in `choices` */
    TL_KEY_TEXT,     /* const char * */
    TL_KEY_LAYER,    /* the same: a layer's name, which takes the prefix of its block */
    TL_KEY_AXES,     /* tl_axes */
    TL_KEY_PADDING,  /* tl_axes, whose items may be [before, after]; or "same" */
    TL_KEY_SHAPE,    /* tl_shape: channels, then the spatial axes */
    TL_KEY_GROUP,    /* a struct with the keys `members` */
    TL_KEY_OPTION,   /* the same, or true or false; the struct starts with a bool that is set if it is wanted */
    TL_KEY_NAMED,    /* the same, or a name alone for its first member, a choice */
    TL_KEY_LIST,     /* tl_list of such structs, each of `item_size` bytes and at first `item_defaults` (or zeros) */
    TL_KEY_NUMBERS,  /* tl_numbers: a number, a list, or lists within lists, read row by row */
    TL_KEY_INTEGERS, /* tl_integers, likewise */
    TL_KEY_TEXTS,    /* tl_texts: a text, or a list of them */
    TL_KEY_CUSTOM    /* known, but read by the table's user */
} tl_key_kind;

typedef struct tl_key {
    const char *name;
    tl_key_kind kind;
    size_t offset;    /* of its field */
    double low, high; /* inclusive */
    bool below_high;  /* `high` itself is refused */
    bool required;
    /* Ends in NULL. For a number or an integer, words that may stand in its place: word i is stored as -1 - i. */
    const char *const *choices;
    const struct tl_key *members;
    bool above_low; /* `low` itself is refused */
    size_t item_size;
    const void *item_defaults;
} tl_key;

/* Ranges for a key's initialiser. Numbers must fit f32, in which most graphs compute. */
#define TL_ANY_NUMBER .low = -FLT_MAX, .high = FLT_MAX
#define TL_AT_LEAST(least) .low = (least), .high = FLT_MAX
#define TL_POSITIVE .above_low = true, .high = FLT_MAX
#define TL_FRACTION .high = 1, .below_high = true
#define TL_EXTENT_FROM(least) .low = (least), .high = TL_MAX_EXTENT
