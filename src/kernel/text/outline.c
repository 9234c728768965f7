#include "kernel/text/outline.h"

#include <stdlib.h>
#include <string.h>

static talus_status add(tl_arena *arena, tl_tokens *list, tl_token token) {
    tl_token *grown = tl_arena_grow(arena, list->at, (size_t)list->count, sizeof token);
    if (!grown)
        return tl_out_of_memory();
    list->at = grown;
    list->at[list->count++] = token;
    return TALUS_OK;
}

static talus_status finish(tl_arena *arena, tl_tokens *list) {
    for (int i = 0; i < 2; i++)
        TL_TRY(add(arena, list, (tl_token){.start = ""}));
    list->count -= 2;
    int *partners = tl_arena_alloc(arena, (size_t)list->count + 1, sizeof(int)), open = -1;
    if (!partners)
        return tl_out_of_memory();
    for (int i = 0; i < list->count; i++) { /* until it is closed, a bracket's partner is the one around it */
        const char sign = list->at[i].start[0];
        if (strchr("([{", sign)) {
            partners[i] = open, open = i;
        } else if (strchr(")]}", sign)) {
            if (open < 0 || list->at[open].start[0] != (sign == ')' ? '(' : sign == ']' ? '[' : '{'))
                return TALUS_OK;
            const int around = partners[open];
            partners[open] = i, partners[i] = open, open = around;
        }
    }
    list->partners = open < 0 ? partners : NULL;
    return TALUS_OK;
}

int tl_compare_tokens(const void *a, const void *b) {
    const tl_token *first = a, *second = b;
    return first->length != second->length ? first->length - second->length
                                           : memcmp(first->start, second->start, (size_t)first->length);
}

bool tl_tokens_hold(const tl_tokens *sorted, const tl_token *name) {
    return sorted->count > 0 && bsearch(name, sorted->at, (size_t)sorted->count, sizeof *name, tl_compare_tokens);
}

static void sort(tl_tokens *list) {
    if (list->count > 0)
        qsort(list->at, (size_t)list->count, sizeof *list->at, tl_compare_tokens);
}

static talus_status learn_dialect(const char *dialect, tl_outline *outline) {
    tl_lexer lexer = tl_lexer_start(dialect, "");
    for (tl_token token, last = {.start = ""}; (token = tl_next_token(&lexer)).kind != TL_TOKEN_END; last = token)
        if (tl_token_is(&last, "define") || tl_token_starts_with(&token, "talus_"))
            TL_TRY(add(&outline->arena, &outline->known, token));
    return TALUS_OK;
}

/* A name is the file's own if it stands anywhere but in a call, or heads a body. */
static talus_status learn_names(tl_outline *outline, const tl_tokens *list) {
    for (int i = 0; i < list->count; i++) {
        const tl_token *token = &list->at[i];
        if (token->kind == TL_TOKEN_NAME &&
            (!tl_token_is(token + 1, "(") || !list->partners || tl_token_is(&list->at[list->partners[i + 1] + 1], "{")))
            TL_TRY(add(&outline->arena, &outline->known, *token));
        outline->pastes |= tl_token_is(token, "#") && tl_token_is(token + 1, "#");
    }
    return TALUS_OK;
}

typedef struct reader {
    tl_outline *outline;
    int depth, skipped_from; /* of #if; the second is 0 while nothing is left out */
    bool skips_to_else;
} reader;

static talus_status take_macro(tl_outline *outline, tl_tokens line) {
    tl_tokens *macros = tl_arena_grow(&outline->arena, outline->macros, (size_t)outline->macro_count, sizeof line);
    if (!macros)
        return tl_out_of_memory();
    outline->macros = macros;
    TL_TRY(add(&outline->arena, &outline->known, line.at[2]));
    TL_TRY(add(&outline->arena, &outline->macro_names, line.at[2]));
    tl_tokens *body = &macros[outline->macro_count++];
    *body = (tl_tokens){0};
    for (int i = 3; i < line.count; i++)
        TL_TRY(add(&outline->arena, body, line.at[i]));
    TL_TRY(finish(&outline->arena, body));
    return learn_names(outline, body);
}

static talus_status take_directive(reader *state, tl_tokens line) {
    if (line.count < 2)
        return TALUS_OK;
    const tl_token *word = &line.at[1];
    state->depth += tl_token_is_among(word, " if ifdef ifndef ");
    const bool ends = tl_token_is(word, "endif");
    if (state->skipped_from == state->depth &&
        (ends || (state->skips_to_else && tl_token_is_among(word, " else elif "))))
        state->skipped_from = 0;
    state->depth -= ends && state->depth > 0;
    if (state->skipped_from || line.count < 3)
        return TALUS_OK;
    if (tl_token_is_among(word, " if ifdef ifndef elif ")) {
        state->skips_to_else = line.count == 3 && tl_token_is(&line.at[2], "0");
        for (int i = 2; i < line.count; i++)
            if (state->skips_to_else || tl_token_starts_with(&line.at[i], "TALUS_ON_") ||
                tl_token_is_among(&line.at[i], " __CUDACC_RTC__ __CUDA_ARCH__ __OPENCL_VERSION__ "))
                state->skipped_from = state->depth;
    }
    if (tl_token_is(word, "include"))
        return tl_refuse_at(word,
                            "kernels cannot include %.*s; for a header of yours, put it beside a string's file, or "
                            "name it in a compiled file's TALUS_KERNEL_HEADER",
                            (int)strcspn(line.at[2].start, "\r\n"), line.at[2].start);
    return tl_token_is(word, "define") ? take_macro(state->outline, line) : TALUS_OK;
}

talus_status tl_outline_make(const char *dialect, const char *flat, tl_outline *outline) {
    TL_TRY(learn_dialect(dialect, outline));
    reader state = {outline};
    tl_lexer lexer = tl_lexer_start(flat, "");
    tl_tokens line = {0};
    for (tl_token token = tl_next_token(&lexer);; token = tl_next_token(&lexer)) {
        if (line.count > 0 && (token.opens_directive || !token.in_directive)) {
            TL_TRY(take_directive(&state, line));
            line.count = 0;
        }
        if (token.kind == TL_TOKEN_END)
            break;
        if (state.skipped_from && token.kind == TL_TOKEN_NAME)
            TL_TRY(add(&outline->arena, &outline->known, token));
        if (token.in_directive || !state.skipped_from)
            TL_TRY(add(&outline->arena, token.in_directive ? &line : &outline->code, token));
    }
    TL_TRY(finish(&outline->arena, &outline->code));
    TL_TRY(learn_names(outline, &outline->code));
    sort(&outline->known);
    sort(&outline->macro_names);
    return TALUS_OK;
}

int tl_after(const tl_tokens *list, int i) {
    return i >= list->count ? list->count : strchr("([{", list->at[i].start[0]) ? list->partners[i] + 1 : i + 1;
}
