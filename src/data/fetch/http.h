/* One request over HTTP or HTTPS, through libcurl, which is opened when it is needed. Proxies and certificates follow
 * the usual variables. Requests borrow their strings. */
#pragma once

#include "core/os/file.h"

typedef struct tl_http tl_http;

talus_status tl_http_open(tl_http **http);
void tl_http_close(tl_http *http); /* accepts NULL */

enum { TL_HTTP_PARTIAL = 206, TL_HTTP_BAD_RANGE = 416 };

/* A callback that fails ends the request with its status and message. */
typedef struct tl_http_request {
    const char *url;
    const char *token; /* a bearer token, which no other host is shown; or NULL */
    int64_t from;      /* the first byte wanted; a server may ignore that */
    /* Either takes each line of the headers, of redirections too, and then no body is asked for; or takes the body. */
    void (*on_header)(void *context, const char *name, const char *value);
    talus_status (*on_body)(void *context, long code, tl_bytes piece);
    void *context;
    talus_status (*poll)(void *waiter); /* called at least each second */
    void *waiter;
} tl_http_request;

/* TALUS_FETCH_FAILED is worth trying again; a refusal is TALUS_BAD_INPUT. A `from` past the end is no failure. The
 * message gives the cause alone. */
talus_status tl_http_perform(tl_http *http, const tl_http_request *request);
