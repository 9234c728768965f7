#include "kernel/text/tokens.h"

#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c) {
    return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z') || (unsigned char)c >= 128;
}

/* The length of a backslash and the line's end that it hides, or 0. */
static int splice_length(const char *at) {
    return at[0] != '\\' ? 0 : at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

static void advance(tl_lexer *lexer, const char *to) {
    for (; lexer->at < to; lexer->at++)
        lexer->line += *lexer->at == '\n';
}

static const char *end_of_line(const char *at) {
    while (*at && *at != '\n')
        at += splice_length(at) ? splice_length(at) : 1;
    return at;
}

static void skip_space(tl_lexer *lexer) {
    for (const char *at = lexer->at;; at = lexer->at) {
        if (*at == '\n') {
            lexer->line_is_fresh = true;
            lexer->in_directive = false;
            advance(lexer, at + 1);
        } else if (*at && strchr(" \t\r\f\v", *at)) {
            lexer->at++;
        } else if (splice_length(at)) {
            advance(lexer, at + splice_length(at));
        } else if (at[0] == '/' && at[1] == '/') {
            advance(lexer, end_of_line(at));
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            advance(lexer, end ? end + 2 : at + strlen(at));
        } else {
            return;
        }
    }
}

static const char *end_of_quoted(const char *at) {
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += splice_length(at) ? splice_length(at) : at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *end_of_number(const char *at) {
    while (is_in_name(*at) || *at == '.' || ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

static bool obey_line_directive(tl_lexer *lexer) {
    const char *at = lexer->at + 1;
    at += strspn(at, " \t");
    if (strncmp(at, "line", 4) != 0 || !is_digit(at[4 + strspn(at + 4, " \t")]))
        return false;
    char *rest;
    long line = strtol(at + 4, &rest, 10);
    at = rest + strspn(rest, " \t");
    if (*at == '"') {
        const char *end = end_of_quoted(at);
        lexer->file = at + 1;
        lexer->file_length = end - at < 2 ? 0 : (int)(end - at - 2);
    }
    lexer->at = end_of_line(at);
    lexer->line = (int)(line % 1000000000) - 1;
    return true;
}

tl_lexer tl_lexer_start(const char *text, const char *file) {
    return (tl_lexer){text, file, (int)strlen(file), 1, true, false};
}

tl_token tl_next_token(tl_lexer *lexer) {
    do
        skip_space(lexer);
    while (lexer->line_is_fresh && *lexer->at == '#' && obey_line_directive(lexer));
    const char *at = lexer->at, *end = at + 1;
    bool opens = lexer->line_is_fresh && *at == '#';
    lexer->in_directive |= opens;
    lexer->line_is_fresh = false;
    tl_token token = {TL_TOKEN_SIGN, at, 0, lexer->file, lexer->file_length, lexer->line, opens, lexer->in_directive};
    if (!*at) {
        token.kind = TL_TOKEN_END, token.in_directive = false, end = at;
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token.kind = TL_TOKEN_NUMBER, end = end_of_number(at);
    } else if (is_in_name(*at)) {
        for (token.kind = TL_TOKEN_NAME; is_in_name(*end);)
            end++;
    } else if (*at == '"' || *at == '\'') {
        token.kind = TL_TOKEN_QUOTED, end = end_of_quoted(at);
    }
    token.length = (int)(end - at);
    advance(lexer, end);
    return token;
}

bool tl_token_starts_with(const tl_token *token, const char *prefix) {
    size_t length = strlen(prefix);
    return length <= (size_t)token->length && memcmp(token->start, prefix, length) == 0;
}

bool tl_token_is(const tl_token *token, const char *text) {
    return token->start[0] == text[0] && strlen(text) == (size_t)token->length && tl_token_starts_with(token, text);
}

bool tl_token_is_among(const tl_token *token, const char *words) {
    for (const char *word = words + 1; *word; word += strcspn(word, " ") + 1)
        if (strncmp(word, token->start, (size_t)token->length) == 0 && word[token->length] == ' ')
            return true;
    return false;
}
