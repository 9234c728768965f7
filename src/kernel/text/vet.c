/* What some device could not run is refused on all of them. The text is not preprocessed, so each rule refuses only
 * what it is sure of, and leaves the rest, faulty syntax too, to the compilers. */
#include "kernel/text/outline.h"
#include "kernel/text/source.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 200 };

#define NAME(token) (token)->length > 80 ? 80 : (token)->length, (token)->start

static const char callable[] =
    " if for while switch return else do case sizeof _Generic _Alignas _Alignof _Static_assert _Pragma __attribute__ "
    "aligned packed void char short int long float double unsigned signed const int8_t uint8_t int16_t uint16_t "
    "int32_t "
    "uint32_t int64_t uint64_t printf abs isnan isinf isfinite signbit __builtin_expect __typeof__ ";

static bool opens_block(const tl_token *token) {
    return tl_token_starts_with(token, "talus_each_item") ||
           tl_token_is_among(token, " talus_first talus_first_nosync talus_once talus_once_nosync ");
}

static bool needs_group(const tl_token *token) {
    return token->kind == TL_TOKEN_NAME &&
           (opens_block(token) ||
            tl_token_is_among(token, " talus_barrier talus_group_sum talus_group_fold TALUS_LOCAL "));
}

/* The index after the token at `i`, or after all that it brackets. */
static int after(const tl_tokens *list, int i) {
    return i >= list->count ? list->count : strchr("([{", list->at[i].start[0]) ? list->partners[i] + 1 : i + 1;
}

static int after_head(const tl_tokens *list, int i) {
    return tl_token_is(&list->at[i + 1], "(") ? after(list, i + 1) : i + 1;
}

static int after_statement(const tl_tokens *list, int i, int depth) { // NOLINT(misc-no-recursion): MOST_NESTING
    while (i < list->count && depth < MOST_NESTING) {
        const tl_token *token = &list->at[i];
        if (tl_token_is(token, "if")) {
            i = after_statement(list, after_head(list, i), depth + 1);
            if (!tl_token_is(&list->at[i], "else"))
                return i;
            i++;
        } else if (tl_token_is(token, "do")) {
            i = after_statement(list, i + 1, depth + 1);
        } else if (opens_block(token) || tl_token_is_among(token, " for while switch TALUS_UNROLL ")) {
            i = after_head(list, i);
        } else {
            while (i < list->count && !strchr(";{}", list->at[i].start[0]))
                i = after(list, i);
            return tl_token_is(&list->at[i], "}") ? i : after(list, i);
        }
    }
    return i;
}

static talus_status vet_block(const tl_tokens *list, int head, int *end) {
    const int first = after_head(list, head);
    *end = after_statement(list, first, 0);
    for (int i = first, loop_end = 0; i < *end; i++) {
        const tl_token *token = &list->at[i];
        if (i >= loop_end && tl_token_is_among(token, " for while do switch "))
            loop_end = after_statement(list, i, 0);
        else if (i >= loop_end && token->kind == TL_TOKEN_NAME && tl_token_is(token + 1, "(") &&
                 tl_token_is(&list->at[after(list, i + 1)], "{") && !tl_token_is(token, "if"))
            loop_end = after(list, after(list, i + 1)); /* a macro of the user's, which may be a loop */
        if (tl_token_is(token, "return") || (tl_token_is(token, "break") && i >= loop_end))
            return tl_refuse_at(token,
                                "`%.*s` would leave a block, whose items run together; end an item with `continue`",
                                NAME(token));
        if (needs_group(token))
            return tl_refuse_at(token, "%.*s is for the whole group, and stands in a block; end the block first",
                                NAME(token));
    }
    return TALUS_OK;
}

/* Names from the C library are plain lower case, and those that macros paste together seldom are. */
static bool may_call(const tl_outline *outline, const tl_token *name) {
    return tl_token_is_among(name, callable) || tl_tokens_hold(&outline->known, name) ||
           (outline->pastes && (int)strspn(name->start, "abcdefghijklmnopqrstuvwxyz") < name->length);
}

/* The rules that hold anywhere, in a macro too. */
static talus_status vet_tokens(const tl_outline *outline, const tl_tokens *list) {
    for (int i = 0, block_end = 0; i < list->count; i++) {
        const tl_token *token = &list->at[i], *next = token + 1;
        if (tl_token_is_among(token, " extern asm __asm__ _Thread_local _Atomic _Complex __int128 __COUNTER__ "))
            return tl_refuse_at(token, "kernels cannot use %.*s, since not every GPU can", NAME(token));
        if (tl_token_is(token, "long") && tl_token_is(next, "double"))
            return tl_refuse_at(token, "no GPU has long double; use double");
        if (token->kind == TL_TOKEN_NAME && tl_token_is(next, "(") && !may_call(outline, token))
            return tl_refuse_at(token,
                                "kernels cannot call %.*s; they have the math library, printf, and the helpers that "
                                "their file defines",
                                NAME(token));
        if (!list->partners)
            continue;
        if (tl_token_is(token, "(") && tl_token_is(next, "*") && list->partners[i] == i + 3 &&
            tl_token_is(token + 4, "(") &&
            (i == 0 || !(tl_token_is_among(token - 1, " if while ") || opens_block(token - 1))))
            return tl_refuse_at(token, "not every GPU has pointers to functions; use a switch, or a macro");
        if (tl_token_is(token, "TALUS_KERNEL") && tl_token_is(next, "(") &&
            !tl_token_is(&list->at[after(list, i + 1)], "{"))
            return tl_refuse_at(token, "the body's { must follow TALUS_KERNEL(...) in the same text");
        if (i >= block_end && opens_block(token))
            TL_TRY(vet_block(list, i, &block_end));
    }
    return TALUS_OK;
}

typedef struct function {
    tl_token name;
    int body, end;
    enum { UNSEEN, OPEN, CLEARED } state;
} function;

static talus_status vet_body(const tl_tokens *code, const function *owner) {
    const bool is_group = tl_token_is(&owner->name, "TALUS_KERNEL");
    for (int i = owner->body, depth = 0; i < owner->end; i++) {
        const tl_token *token = &code->at[i];
        depth += tl_token_is(token, "{") - tl_token_is(token, "}");
        if (tl_token_is_among(token, " static TALUS_CONSTANT "))
            return tl_refuse_at(
                token,
                "not every GPU has static variables in a function; make it a TALUS_CONSTANT outside, or an argument");
        if (!is_group && needs_group(token))
            return tl_refuse_at(token, "%.*s needs a group; use it in the body of a TALUS_KERNEL", NAME(token));
        if (depth > 1 && tl_token_is(token, "TALUS_LOCAL"))
            return tl_refuse_at(token, "local arrays belong to the kernel's outermost scope; move this one there");
    }
    return TALUS_OK;
}

/* A declaration outside any function, without its semicolon. */
static talus_status vet_declaration(const tl_outline *outline, int first, int end) {
    const tl_tokens *code = &outline->code;
    if (end - first < 2 || tl_tokens_hold(&outline->macro_names, &code->at[first]))
        return TALUS_OK;
    bool is_variable = !strchr(")}", code->at[end - 1].start[0]) &&
                       !(end - first == 2 && tl_token_is_among(&code->at[first], " struct union enum "));
    for (int i = first; i < end; i = after(code, i)) {
        if (tl_token_is_among(&code->at[i], " typedef TALUS_CONSTANT "))
            return TALUS_OK;
        is_variable |= tl_token_is(&code->at[i], "=");
    }
    return is_variable
               ? tl_refuse_at(&code->at[first], "not every GPU has variables outside functions; begin a constant "
                                                "with TALUS_CONSTANT alone, and pass the rest as arguments")
               : TALUS_OK;
}

static talus_status find_functions(tl_outline *outline, function **functions, int *count) {
    const tl_tokens *code = &outline->code;
    for (int i = 0, first = 0; i < code->count; i = after(code, i)) {
        const tl_token *token = &code->at[i];
        if (tl_token_is(token, ";")) {
            TL_TRY(vet_declaration(outline, first, i));
            first = i + 1;
        } else if (i > 0 && tl_token_is(token, "(") && !tl_token_is(token - 1, "__attribute__")) {
            const int body = after(code, i);
            if (!tl_token_is(&code->at[body], "{")) {
                first = i == first + 1 ? body : first; /* a macro, which needs no semicolon */
                continue;
            }
            if (!(*functions = tl_arena_grow(&outline->arena, *functions, (size_t)*count, sizeof **functions)))
                return tl_out_of_memory();
            (*functions)[*count] = (function){token[-1], body, first = after(code, body), UNSEEN};
            TL_TRY(vet_body(code, &(*functions)[(*count)++]));
        }
    }
    return TALUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): MOST_NESTING
static talus_status vet_calls(const tl_tokens *code, function *all, int count, function *caller, int depth) {
    caller->state = OPEN;
    for (int i = caller->body; i < caller->end; i++) {
        const tl_token *token = &code->at[i];
        function *callee =
            tl_token_is(token + 1, "(") ? bsearch(token, all, (size_t)count, sizeof *all, tl_compare_tokens) : NULL;
        if (callee && callee->state == OPEN)
            return tl_refuse_at(token, "%.*s is called within itself, and not every GPU has recursion; use a loop",
                                NAME(token));
        if (callee && depth == MOST_NESTING)
            return tl_refuse_at(token, "helpers call each other more than %d deep; use a loop", MOST_NESTING);
        if (callee && callee->state == UNSEEN)
            TL_TRY(vet_calls(code, all, count, callee, depth + 1));
    }
    caller->state = CLEARED;
    return TALUS_OK;
}

static talus_status vet_outline(tl_outline *outline) {
    for (int i = 0; i < outline->macro_count; i++)
        TL_TRY(vet_tokens(outline, &outline->macros[i]));
    TL_TRY(vet_tokens(outline, &outline->code));
    function *functions = NULL;
    int count = 0;
    if (outline->code.partners)
        TL_TRY(find_functions(outline, &functions, &count));
    if (count > 0)
        qsort(functions, (size_t)count, sizeof *functions, tl_compare_tokens);
    for (int i = 0; i < count; i++)
        if (functions[i].state == UNSEEN)
            TL_TRY(vet_calls(&outline->code, functions, count, &functions[i], 0));
    return TALUS_OK;
}

talus_status tl_vet(const char *flat) {
    tl_text dialect = {0};
    tl_outline outline = {0};
    talus_status status = tl_append_dialect(&dialect);
    status = status ? status : tl_outline_make(dialect.data, flat, &outline);
    status = status ? status : vet_outline(&outline);
    tl_arena_release(&outline.arena);
    tl_text_release(&dialect);
    return status;
}
