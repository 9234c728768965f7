#include "core/arena.h"
#include "core/embedded.h"
#include "core/os/file.h"
#include "kernel/text/source.h"
#include "kernel/text/tokens.h"

#include <string.h>

enum { MOST_BYTES = 8 << 20, MOST_DEPTH = 32, MOST_HEADERS = 256 };

static const char stood_for[] = " talus/kernel.h math.h tgmath.h float.h limits.h stdint.h stdbool.h stddef.h stdio.h "
                                "stdlib.h string.h ";

typedef struct header {
    const char *path, *text;
    bool is_open, is_spent; /* it is being flattened; it may be included no more */
} header;

typedef struct flattener {
    const tl_origin *origin;
    bool is_dialect;
    tl_text *flat;
    tl_arena arena;
    header headers[MOST_HEADERS];
    int header_count, depth;
} flattener;

/* A path as #line can carry it. */
static const char *quotable(tl_arena *arena, const char *path) {
    char *copy = tl_arena_format(arena, "%s", path);
    for (char *at = copy; at && *at; at++)
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ')
            *at = '_';
    return copy ? copy : "kernel";
}

static const char *read_beside(flattener *work, const char *includer, const char *name, const char **path) {
    const char *slash = strrchr(includer, '/');
    *path = tl_arena_format(&work->arena, "%.*s%s", slash && name[0] != '/' ? (int)(slash + 1 - includer) : 0, includer,
                            name);
    tl_text contents = {0};
    bool found = *path && tl_file_is_regular(*path) && tl_file_read(*path, MOST_BYTES, &contents) == TALUS_OK;
    const char *text = found ? tl_arena_format(&work->arena, "%s", tl_text_string(&contents)) : NULL;
    tl_text_release(&contents);
    return text;
}

static const char *find_text(flattener *work, const char *includer, const char *name, bool is_quoted,
                             const char **path) {
    *path = name;
    for (const talus_compiled_ *kept = work->origin->kept; kept; kept = kept->next)
        if (!kept->parameters && strcmp(kept->name, name) == 0)
            return kept->text;
    if (work->origin->is_own || strncmp(name, "talus/", strlen("talus/")) == 0)
        return tl_embedded_find(name, strlen(name));
    return work->origin->is_string && is_quoted ? read_beside(work, includer, name, path) : NULL;
}

static header *header_at(flattener *work, const char *path, const char *text) {
    for (int i = 0; i < work->header_count; i++)
        if (strcmp(work->headers[i].path, path) == 0)
            return &work->headers[i];
    if (work->header_count == MOST_HEADERS)
        return NULL;
    work->headers[work->header_count] = (header){path, text, false, false};
    return &work->headers[work->header_count++];
}

static talus_status flatten_file(flattener *work, header *file);

/* `rest` follows the word "include". Says through `replaced` whether the line has been dealt with. */
// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH
static talus_status include(flattener *work, const header *includer, const tl_token *at, const char *rest,
                            bool *replaced) {
    rest += strspn(rest, " \t");
    if (*rest != '"' && *rest != '<')
        return TALUS_OK;
    const tl_token named = {.start = rest + 1, .length = (int)strcspn(rest + 1, "\">\n")};
    if (!work->is_dialect && tl_token_is_among(&named, stood_for)) {
        *replaced = true;
        return TALUS_OK;
    }
    const char *name = tl_arena_format(&work->arena, "%.*s", named.length, named.start), *path;
    if (!name)
        return tl_out_of_memory();
    const char *text = find_text(work, includer->path, name, *rest == '"', &path);
    if (!text)
        return TALUS_OK;
    header *file = header_at(work, path, text);
    if (!file || work->depth == MOST_DEPTH || work->flat->length > MOST_BYTES)
        return tl_refuse_at(at, "kernels may include %d files, %d deep, of %d MiB in all; include less", MOST_HEADERS,
                            MOST_DEPTH, MOST_BYTES >> 20);
    *replaced = true;
    return file->is_open || file->is_spent ? TALUS_OK : flatten_file(work, file);
}

/* Moves on to the end of the directive's last token. */
static void skip_directive(tl_lexer *lexer) {
    for (tl_lexer ahead = *lexer;; *lexer = ahead) {
        tl_token token = tl_next_token(&ahead);
        if (!token.in_directive || token.opens_directive)
            return;
    }
}

/* A #line in a branch that is not taken does nothing, so one follows the end of every branch too. */
static talus_status flatten_file(flattener *work, header *file) { // NOLINT(misc-no-recursion): MOST_DEPTH
    const char *copied = file->text + (strncmp(file->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    tl_lexer lexer = tl_lexer_start(copied, quotable(&work->arena, file->path));
    const int number = (int)(file - work->headers) + (work->origin->is_own ? MOST_HEADERS : 0); /* the two may meet */
    bool is_guarded = false;
    file->is_open = true, file->is_spent = work->is_dialect, work->depth++;
    tl_text_printf(work->flat, "\n#line 1 \"%s\"\n", lexer.file);
    for (tl_token token; (token = tl_next_token(&lexer)).kind != TL_TOKEN_END;) {
        if (!token.opens_directive)
            continue;
        tl_lexer ahead = lexer;
        const tl_token word = tl_next_token(&ahead), next = tl_next_token(&ahead);
        const bool once = tl_token_is(&word, "pragma") && tl_token_is(&next, "once") && !is_guarded;
        if (!word.in_directive || !(once || tl_token_is_among(&word, " include else elif endif ")))
            continue;
        tl_text_append(work->flat, copied, (size_t)(token.start - copied));
        skip_directive(&lexer);
        copied = lexer.at;
        bool replaced = once;
        if (once)
            tl_text_printf(work->flat, "#ifndef TALUS_ONCE_%d_\n#define TALUS_ONCE_%d_", number, number);
        else if (tl_token_is(&word, "include"))
            TL_TRY(include(work, file, &token, word.start + word.length, &replaced));
        if (!replaced)
            tl_text_append(work->flat, token.start, (size_t)(copied - token.start));
        is_guarded |= once;
        tl_text_printf(work->flat, "\n#line %d \"%.*s\"\n", lexer.line, lexer.file_length, lexer.file);
    }
    tl_text_printf(work->flat, "%s\n%s", copied, is_guarded ? "\n#endif\n" : "");
    file->is_open = false, work->depth--;
    return TALUS_OK;
}

static talus_status flatten(const tl_origin *origin, bool is_dialect, tl_text *flat) {
    flattener work = {.origin = origin, .is_dialect = is_dialect, .flat = flat};
    if (strlen(origin->text) > MOST_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "%s: a file of kernels may have %d MiB; split it, or pass its data as arrays",
                       origin->path, MOST_BYTES >> 20);
    talus_status status = flatten_file(&work, header_at(&work, origin->path, origin->text));
    tl_arena_release(&work.arena);
    return status == TALUS_OK && flat->failed ? tl_out_of_memory() : status;
}

talus_status tl_flatten(const tl_origin *origin, tl_text *flat) {
    return flatten(origin, false, flat);
}

talus_status tl_append_dialect(tl_text *source) {
    static const char path[] = "talus/kernel.h";
    return flatten(&(tl_origin){.path = path, .text = tl_embedded_find(path, strlen(path))}, true, source);
}
