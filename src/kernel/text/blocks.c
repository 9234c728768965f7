#include "kernel/text/blocks.h"

#include <string.h>

bool tl_opens_block(const tl_token *token) {
    return tl_token_starts_with(token, "talus_each_item") ||
           tl_token_is_among(token, " talus_first talus_first_nosync talus_once talus_once_nosync ");
}

bool tl_needs_group(const tl_token *token) {
    return token->kind == TL_TOKEN_NAME &&
           (tl_opens_block(token) ||
            tl_token_is_among(token, " talus_barrier talus_group_sum talus_group_fold TALUS_LOCAL "));
}

static int after_head(const tl_tokens *list, int i) {
    return tl_token_is(&list->at[i + 1], "(") ? tl_after(list, i + 1) : i + 1;
}

static int after_statement(const tl_tokens *list, int i, int depth) { // NOLINT(misc-no-recursion): TL_MOST_NESTING
    while (i < list->count && depth < TL_MOST_NESTING) {
        const tl_token *token = &list->at[i];
        if (tl_token_is(token, "if")) {
            i = after_statement(list, after_head(list, i), depth + 1);
            if (!tl_token_is(&list->at[i], "else"))
                return i;
            i++;
        } else if (tl_token_is(token, "do")) {
            i = after_statement(list, i + 1, depth + 1);
        } else if (tl_opens_block(token) || tl_token_is_among(token, " for while switch TALUS_UNROLL ")) {
            i = after_head(list, i);
        } else {
            while (i < list->count && !strchr(";{}", list->at[i].start[0]))
                i = tl_after(list, i);
            return tl_token_is(&list->at[i], "}") ? i : tl_after(list, i);
        }
    }
    return i;
}

talus_status tl_vet_block(const tl_tokens *list, int head, int *end) {
    const int first = after_head(list, head);
    *end = after_statement(list, first, 0);
    for (int i = first, loop_end = 0; i < *end; i++) {
        const tl_token *token = &list->at[i];
        if (i >= loop_end && tl_token_is_among(token, " for while do switch "))
            loop_end = after_statement(list, i, 0);
        else if (i >= loop_end && token->kind == TL_TOKEN_NAME && tl_token_is(token + 1, "(") &&
                 tl_token_is(&list->at[tl_after(list, i + 1)], "{") && !tl_token_is(token, "if"))
            loop_end = tl_after(list, tl_after(list, i + 1)); /* a macro of the user's, which may be a loop */
        if (tl_token_is(token, "return") || (tl_token_is(token, "break") && i >= loop_end))
            return tl_refuse_at(token,
                                "`%.*s` would leave a block, whose items run together; end an item with `continue`",
                                TL_SPELT(token));
        if (tl_needs_group(token))
            return tl_refuse_at(token, "%.*s is for the whole group, and stands in a block; end the block first",
                                TL_SPELT(token));
    }
    return TALUS_OK;
}

/* Whether the text from `token` on begins so. */
static bool reads(const tl_token *token, const char *signs) {
    return strncmp(token->start, signs, strlen(signs)) == 0;
}

/* Whether a statement, or a part of a `for`, begins with an assignment to the name at `i`. */
static bool is_assigned(const tl_tokens *code, int i) {
    const tl_token *next = &code->at[i + 1];
    const bool is_prefixed = reads(&code->at[i - 2], "++") || reads(&code->at[i - 2], "--");
    const int before = is_prefixed ? i - 3 : i - 1;
    const tl_token *lead = &code->at[tl_token_is(&code->at[before], ")") ? code->partners[before] - 1 : before];
    if (lead == &code->at[before] ? !tl_token_is_among(lead, " ; { } else do talus_once talus_once_nosync ")
                                  : !tl_opens_block(lead) && !tl_token_is_among(lead, " if for while "))
        return false;
    if (is_prefixed)
        return tl_token_is_among(next, " ; ) , ");
    const size_t signs = strspn(next->start, "+-*/%&|^<>");
    return reads(next, "++") || reads(next, "--") ||
           (next->start[signs] == '=' && next->start[signs + 1] != '=' && !reads(next, "<=") && !reads(next, ">="));
}

/* Whether the name at `i` stands anywhere from `first` on where it might be being declared. */
static bool may_be_declared(const tl_tokens *code, int first, int i) {
    for (int k = first; k < i; k++) {
        const tl_token *before = &code->at[k - 1];
        if (tl_compare_tokens(&code->at[k], &code->at[i]) == 0 &&
            (before->kind == TL_TOKEN_NAME ? !tl_token_is_among(before, " else do ")
                                           : tl_token_is_among(before, " * , ")))
            return true;
    }
    return false;
}

static bool is_in_head(const tl_tokens *code, int head, int i) {
    for (int k = head; k < after_head(code, head); k++)
        if (tl_compare_tokens(&code->at[k], &code->at[i]) == 0 && tl_token_is(&code->at[k - 1], "("))
            return true;
    return false;
}

talus_status tl_vet_assignments(const tl_tokens *code, int body, int end) {
    enum { MOST_NAMES = 256, LONGEST_BLOCK = 20000 }; /* past which this rule would be slow, and is let go */
    const tl_token *names[MOST_NAMES];
    int count = 0;
    for (int i = body + 1, head = 0, block_end = 0; i < end; i++) {
        const tl_token *token = &code->at[i];
        if (i >= block_end && tl_opens_block(token))
            block_end = after_statement(code, head = i, 0);
        if (token->kind != TL_TOKEN_NAME)
            continue;
        int known = 0;
        while (known < count && tl_compare_tokens(names[known], token) != 0)
            known++;
        if (i >= block_end && known == count && count < MOST_NAMES && !tl_token_is_among(token - 1, " . > ( "))
            names[count++] = token;
        else if (i < block_end && known < count && i - head < LONGEST_BLOCK && is_assigned(code, i) &&
                 !may_be_declared(code, head, i) && !is_in_head(code, head, i))
            return tl_refuse_at(token,
                                "%.*s belongs to the whole group, so a block cannot assign it; declare it in the "
                                "block, or as TALUS_PER_ITEM, or use a TALUS_LOCAL array",
                                TL_SPELT(token));
    }
    return TALUS_OK;
}
