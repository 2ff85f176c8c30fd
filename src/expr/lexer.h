/* The tokens of an expression. */
#pragma once

#include "core/scope.h"

typedef enum lf_token_kind {
    LF_TOKEN_END,
    LF_TOKEN_WORD, /* a keyword or a name */
    LF_TOKEN_NUMBER,
    LF_TOKEN_SYMBOL,
    LF_TOKEN_NAME, /* in double quotes or backticks */
    LF_TOKEN_STRING,
    LF_TOKEN_UNCLOSED /* a quote with no partner */
} lf_token_kind;

typedef struct lf_token {
    lf_token_kind kind;
    size_t start, end;   /* in the source */
    const char *content; /* without its quotes; for a symbol, its usual spelling */
    size_t size;
    const char *quote; /* the closing one */
} lf_token;

/* The first token at or after byte `at`. */
lf_token lf_token_at(const char *source, size_t at);

/* Whether `token` is this symbol, or this word in any letter case. */
bool lf_token_is(const lf_token *token, const char *spelling);

/* Its content as a C string, with each doubled quote made single. */
char *lf_token_text(lf_scope *s, const lf_token *token);
