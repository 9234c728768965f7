/* What some device could not run is refused on all of them. The text is not preprocessed, so each rule refuses only
 * what it is sure of, and leaves the rest, faulty syntax too, to the compilers. */
#include "kernel/text/blocks.h"
#include "kernel/text/source.h"

#include <stdlib.h>
#include <string.h>

static const char callable[] =
    " if for while switch return else do case sizeof _Generic _Alignas _Alignof _Static_assert _Pragma __attribute__ "
    "aligned packed void char short int long float double unsigned signed const int8_t uint8_t int16_t uint16_t "
    "int32_t "
    "uint32_t int64_t uint64_t printf abs isnan isinf isfinite signbit __builtin_expect __typeof__ ";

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
            return tl_refuse_at(token, "kernels cannot use %.*s, since not every GPU can", TL_SPELT(token));
        if (tl_token_is(token, "long") && tl_token_is(next, "double"))
            return tl_refuse_at(token, "no GPU has long double; use double");
        if (token->kind == TL_TOKEN_NAME && tl_token_is(next, "(") && !may_call(outline, token))
            return tl_refuse_at(token,
                                "kernels cannot call %.*s; they have the math library, printf, and the helpers that "
                                "their file defines",
                                TL_SPELT(token));
        if (!list->partners)
            continue;
        if (tl_token_is(token, "(") && tl_token_is(next, "*") && list->partners[i] == i + 3 &&
            tl_token_is(token + 4, "(") &&
            (i == 0 || !(tl_token_is_among(token - 1, " if while ") || tl_opens_block(token - 1))))
            return tl_refuse_at(token, "not every GPU has pointers to functions; use a switch, or a macro");
        if (tl_token_is(token, "TALUS_KERNEL") && tl_token_is(next, "(") &&
            !tl_token_is(&list->at[tl_after(list, i + 1)], "{"))
            return tl_refuse_at(token, "the body's { must follow TALUS_KERNEL(...) in the same text");
        if (i >= block_end && tl_opens_block(token))
            TL_TRY(tl_vet_block(list, i, &block_end));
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
        if (!is_group && tl_needs_group(token))
            return tl_refuse_at(token, "%.*s needs a group; use it in the body of a TALUS_KERNEL", TL_SPELT(token));
        if (depth > 1 && tl_token_is(token, "TALUS_LOCAL"))
            return tl_refuse_at(token, "local arrays belong to the kernel's outermost scope; move this one there");
    }
    return is_group ? tl_vet_assignments(code, owner->body, owner->end) : TALUS_OK;
}

/* A declaration outside any function, without its semicolon. */
static talus_status vet_declaration(const tl_outline *outline, int first, int end) {
    const tl_tokens *code = &outline->code;
    if (end - first < 2 || tl_tokens_hold(&outline->macro_names, &code->at[first]))
        return TALUS_OK;
    bool is_variable = !strchr(")}", code->at[end - 1].start[0]) &&
                       !(end - first == 2 && tl_token_is_among(&code->at[first], " struct union enum "));
    for (int i = first; i < end; i = tl_after(code, i)) {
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
    for (int i = 0, first = 0; i < code->count; i = tl_after(code, i)) {
        const tl_token *token = &code->at[i];
        if (tl_token_is(token, ";")) {
            TL_TRY(vet_declaration(outline, first, i));
            first = i + 1;
        } else if (i > 0 && tl_token_is(token, "(") && !tl_token_is(token - 1, "__attribute__")) {
            const int body = tl_after(code, i);
            if (!tl_token_is(&code->at[body], "{")) {
                first = i == first + 1 ? body : first; /* a macro, which needs no semicolon */
                continue;
            }
            if (!(*functions = tl_arena_grow(&outline->arena, *functions, (size_t)*count, sizeof **functions)))
                return tl_out_of_memory();
            (*functions)[*count] = (function){token[-1], body, first = tl_after(code, body), UNSEEN};
            TL_TRY(vet_body(code, &(*functions)[(*count)++]));
        }
    }
    return TALUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): TL_MOST_NESTING
static talus_status vet_calls(const tl_tokens *code, function *all, int count, function *caller, int depth) {
    caller->state = OPEN;
    for (int i = caller->body; i < caller->end; i++) {
        const tl_token *token = &code->at[i];
        function *callee =
            tl_token_is(token + 1, "(") ? bsearch(token, all, (size_t)count, sizeof *all, tl_compare_tokens) : NULL;
        if (callee && callee->state == OPEN)
            return tl_refuse_at(token, "%.*s is called within itself, and not every GPU has recursion; use a loop",
                                TL_SPELT(token));
        if (callee && depth == TL_MOST_NESTING)
            return tl_refuse_at(token, "helpers call each other more than %d deep; use a loop", TL_MOST_NESTING);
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
