#include "core/suggest.h"

#include "core/numbers.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LENGTH = 64, MIN_PREFIX = 3 };

/* Case, and the choice of separator, cost nothing. */
static int fold(char letter) {
    if (letter == '-' || letter == ' ')
        return '_';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0)
                best = tl_min(tl_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) && fold(a[i - 2]) == fold(b[j - 1]))
                best = tl_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    return cost[a_length][b_length];
}

/* What Keras and PyTorch call things. */
static const struct {
    const char *theirs, *ours;
} synonyms[] = {
    {"kernel_size", "window"},
    {"pool_size", "window"},
    {"out_channels", "filters"},
    {"out_features", "units"},
    {"use_bias", "bias"},
    {"p", "rate"},
    {"linear", "dense"},
    {"learning_rate", "lr"},
    {"optimizer", "solver"},
    {"categorical_crossentropy", "cross_entropy"},
    {"sparse_categorical_crossentropy", "cross_entropy"},
};

static bool is_synonym(const char *word, int length, const char *name) {
    for (int i = 0; i < TL_LENGTH(synonyms); i++)
        if (strcmp(name, synonyms[i].ours) == 0 &&
            edit_distance(word, length, synonyms[i].theirs, (int)strlen(synonyms[i].theirs)) == 0)
            return true;
    return false;
}

void tl_suggestion_offer(tl_suggestion *suggestion, const char *name) {
    const char *word = suggestion->word;
    int word_length = (int)strnlen(word, MAX_LENGTH + 1), name_length = (int)strnlen(name, MAX_LENGTH + 1);
    if (word_length > MAX_LENGTH || name_length > MAX_LENGTH)
        return;
    int distance = is_synonym(word, word_length, name) ? 0 : edit_distance(word, word_length, name, name_length);
    int shorter = (int)tl_min(word_length, name_length);
    bool slip = distance <= (tl_max(word_length, name_length) + 1) / 3 && distance < shorter;
    bool prefix = shorter >= MIN_PREFIX && edit_distance(word, shorter, name, shorter) == 0;
    if ((slip || prefix) && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

const char *tl_suggest(const char *word, const char *const *names, int count) {
    tl_suggestion suggestion = {.word = word};
    for (int i = 0; i < count; i++)
        tl_suggestion_offer(&suggestion, names[i]);
    return suggestion.nearest;
}

tl_label tl_did_you_mean(const char *nearest) {
    tl_label label = {""};
    if (nearest)
        snprintf(label.text, sizeof label.text, "; did you mean \"%.*s\"?", MAX_LENGTH, nearest);
    return label;
}

talus_status tl_choose(const char *what, const char *name, const char *const *choices, int *index) {
    int count = 0;
    for (; choices[count]; count++)
        if (strcmp(name, choices[count]) == 0) {
            *index = count;
            return TALUS_OK;
        }
    const char *nearest = tl_suggest(name, choices, count);
    tl_set_message("unknown %s \"%.200s\"%s", what, name, nearest ? tl_did_you_mean(nearest).text : "; use one of");
    for (int i = 0; !nearest && i < count; i++)
        tl_set_message("%s%s %s", talus_error(), i ? "," : "", choices[i]);
    return TALUS_BAD_INPUT;
}
