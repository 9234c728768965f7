#include "data/fetch/http.h"

#include "core/numbers.h"
#include "core/on_demand.h"
#include "core/os/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libcurl's numbers, which it never changes. */
enum {
    OPTION_LOW_SPEED_LIMIT = 19,
    OPTION_LOW_SPEED_TIME = 20,
    OPTION_NOPROGRESS = 43,
    OPTION_NOBODY = 44,
    OPTION_FOLLOWLOCATION = 52,
    OPTION_MAXREDIRS = 68,
    OPTION_CONNECTTIMEOUT = 78,
    OPTION_NOSIGNAL = 99,
    OPTION_HTTPAUTH = 107,
    OPTION_PROTOCOLS = 181,
    OPTION_WRITEDATA = 10001,
    OPTION_URL = 10002,
    OPTION_RANGE = 10007,
    OPTION_ERRORBUFFER = 10010,
    OPTION_USERAGENT = 10018,
    OPTION_HEADERDATA = 10029,
    OPTION_XFERINFODATA = 10057,
    OPTION_CAINFO = 10065,
    OPTION_XOAUTH2_BEARER = 10220,
    OPTION_WRITEFUNCTION = 20011,
    OPTION_HEADERFUNCTION = 20079,
    OPTION_XFERINFOFUNCTION = 20219
};
enum { INFO_RESPONSE_CODE = 0x200002, HTTP_AND_HTTPS = 3, AUTH_BEARER = 1 << 6, ERROR_BYTES = 256 };
enum { UNSUPPORTED_PROTOCOL = 1, URL_MALFORMAT = 3 };

enum { MAX_REDIRECTIONS = 10, STALL_SECONDS = 30 };

struct tl_http {
    void *(*init)(void);
    int (*set)(void *handle, int option, ...), (*get)(void *handle, int info, ...), (*perform)(void *handle);
    void (*reset)(void *handle), (*cleanup)(void *handle);
    const char *(*describe)(int result);
    void *handle;

    const tl_http_request *request;
    talus_status status; /* of its callbacks */
    char error[ERROR_BYTES];
};

static bool bind(void *library, void *table) {
    tl_http *http = table;
    return tl_library_bind(library, "curl_easy_init", &http->init) &&
           tl_library_bind(library, "curl_easy_setopt", &http->set) &&
           tl_library_bind(library, "curl_easy_getinfo", &http->get) &&
           tl_library_bind(library, "curl_easy_perform", &http->perform) &&
           tl_library_bind(library, "curl_easy_reset", &http->reset) &&
           tl_library_bind(library, "curl_easy_cleanup", &http->cleanup) &&
           tl_library_bind(library, "curl_easy_strerror", &http->describe);
}

static const tl_on_demand wanted = {.variable = "TALUS_CURL",
                                    .sonames = (const char *const[]){"libcurl.so.4", "libcurl-gnutls.so.4", NULL},
                                    .pattern = "lib/libcurl.so.4",
                                    .bind = bind,
                                    .remedy = "install it (apt-get install libcurl4)"};

talus_status tl_http_open(tl_http **http) {
    tl_http opened = {0};
    *http = NULL;
    TL_TRY(tl_on_demand_open(&wanted, "libcurl", &opened));
    opened.handle = opened.init();
    *http = opened.handle ? malloc(sizeof opened) : NULL;
    if (!*http) {
        opened.cleanup(opened.handle);
        return tl_out_of_memory();
    }
    **http = opened;
    return TALUS_OK;
}

void tl_http_close(tl_http *http) {
    if (http)
        http->cleanup(http->handle);
    free(http);
}

static long response_code(const tl_http *http) {
    long code = 0;
    http->get(http->handle, INFO_RESPONSE_CODE, &code);
    return code;
}

static size_t take_header(const char *line, size_t one, size_t size, void *user) {
    const tl_http *http = user;
    tl_label copy;
    snprintf(copy.text, sizeof copy.text, "%.*s", (int)size, line);
    copy.text[strcspn(copy.text, "\r\n")] = '\0';
    char *colon = strchr(copy.text, ':');
    if (colon && http->request->on_header) {
        *colon = '\0';
        http->request->on_header(http->request->context, copy.text, colon + 1 + strspn(colon + 1, " \t"));
    }
    return one * size;
}

/* The page that comes with an error is not wanted, and might never end. */
static size_t take_body(const char *bytes, size_t one, size_t size, void *user) {
    tl_http *http = user;
    long code = response_code(http);
    if (code / 100 != 2)
        return 0;
    http->status = http->request->on_body(http->request->context, code, (tl_bytes){bytes, size});
    return http->status == TALUS_OK ? one * size : 0;
}

static int poll_waiter(void *user, int64_t to_get, int64_t got, int64_t to_send, int64_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    tl_http *http = user;
    if (http->status == TALUS_OK)
        http->status = http->request->poll(http->request->waiter);
    return http->status != TALUS_OK;
}

static void configure(tl_http *http, const tl_http_request *request) {
    const long numbers[][2] = {{OPTION_LOW_SPEED_LIMIT, 1},
                               {OPTION_LOW_SPEED_TIME, STALL_SECONDS},
                               {OPTION_CONNECTTIMEOUT, STALL_SECONDS},
                               {OPTION_NOPROGRESS, 0},
                               {OPTION_NOSIGNAL, 1},
                               {OPTION_FOLLOWLOCATION, 1},
                               {OPTION_MAXREDIRS, MAX_REDIRECTIONS},
                               {OPTION_PROTOCOLS, HTTP_AND_HTTPS},
                               {OPTION_NOBODY, request->on_header != NULL}};
    const char *bundle = tl_environment("CURL_CA_BUNDLE"),
               *certificates = bundle ? bundle : tl_environment("SSL_CERT_FILE");
    tl_label range;
    snprintf(range.text, sizeof range.text, "%lld-", (long long)request->from);
    const struct {
        int option;
        const void *value;
    } pointers[] = {{OPTION_URL, request->url},
                    {OPTION_USERAGENT, "talus/" TALUS_VERSION},
                    {OPTION_RANGE, request->from > 0 ? range.text : NULL},
                    {OPTION_CAINFO, certificates},
                    {OPTION_XOAUTH2_BEARER, request->token},
                    {OPTION_ERRORBUFFER, http->error},
                    {OPTION_WRITEDATA, http},
                    {OPTION_HEADERDATA, http},
                    {OPTION_XFERINFODATA, http}};
    http->reset(http->handle);
    for (int i = 0; i < TL_LENGTH(numbers); i++)
        http->set(http->handle, (int)numbers[i][0], numbers[i][1]);
    for (int i = 0; i < TL_LENGTH(pointers); i++)
        if (pointers[i].value)
            http->set(http->handle, pointers[i].option, pointers[i].value);
    if (request->token)
        http->set(http->handle, OPTION_HTTPAUTH, (long)AUTH_BEARER);
    http->set(http->handle, OPTION_WRITEFUNCTION, take_body);
    http->set(http->handle, OPTION_HEADERFUNCTION, take_header);
    http->set(http->handle, OPTION_XFERINFOFUNCTION, poll_waiter);
}

talus_status tl_http_perform(tl_http *http, const tl_http_request *request) {
    http->request = request;
    http->status = TALUS_OK;
    http->error[0] = '\0';
    configure(http, request);
    int result = http->perform(http->handle);
    long code = response_code(http);
    if (http->status != TALUS_OK || (code == TL_HTTP_BAD_RANGE && request->from > 0))
        return http->status;
    if (code >= 400 || (result == 0 && code / 100 != 2))
        return tl_fail(code == 408 || code == 429 || code >= 500 ? TALUS_FETCH_FAILED : TALUS_BAD_INPUT,
                       "the server answers %ld", code);
    if (result == 0)
        return TALUS_OK;
    return tl_fail(result == UNSUPPORTED_PROTOCOL || result == URL_MALFORMAT ? TALUS_BAD_INPUT : TALUS_FETCH_FAILED,
                   "%s", http->error[0] ? http->error : http->describe(result));
}
