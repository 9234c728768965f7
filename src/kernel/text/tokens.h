/* C text as tokens, before preprocessing. Tokens point into the text, which the caller keeps. */
#pragma once

#include "core/text.h"

typedef enum tl_token_kind {
    TL_TOKEN_END,
    TL_TOKEN_NAME,
    TL_TOKEN_NUMBER,
    TL_TOKEN_QUOTED,
    TL_TOKEN_SIGN
} tl_token_kind;

typedef struct tl_token {
    tl_token_kind kind;
    const char *start;
    int length;       /* a sign is one character */
    const char *file; /* as a #line has it, between its quotes */
    int file_length, line;
    bool opens_directive, in_directive;
} tl_token;

typedef struct tl_lexer {
    const char *at;
    const char *file;
    int file_length, line;
    bool line_is_fresh, in_directive;
} tl_lexer;

tl_lexer tl_lexer_start(const char *text, const char *file);
/* Skips comments, and obeys and skips each #line. */
tl_token tl_next_token(tl_lexer *lexer);

bool tl_token_is(const tl_token *token, const char *text);
bool tl_token_starts_with(const tl_token *token, const char *prefix);
/* `words` has a space before and after each. */
bool tl_token_is_among(const tl_token *token, const char *words);

/* The two arguments of a %.*s that prints the token. */
#define TL_SPELT(token) (token)->length > 80 ? 80 : (token)->length, (token)->start

/* Sets the message, with the token's file and line in front, and gives TALUS_BAD_INPUT. */
#define tl_refuse_at(token, ...)                                                                                       \
    (tl_set_message(__VA_ARGS__),                                                                                      \
     tl_fail_at(TALUS_BAD_INPUT, "%.*s:%d", (token)->file_length, (token)->file, (token)->line))
