#include "core/embedded.h"
#include "core/numbers.h"
#include "core/os/file.h"
#include "train/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_PAGE = 1 << 28, DIGITS = 6 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'\">\n<title>talus</title>\n";
static const char before_facts[] = "<script id=\"facts\" type=\"application/json\">";

talus_status tl_page_check(const char *path) {
    const char *dot = strrchr(path, '.');
    if (!dot || (strcasecmp(dot, ".html") != 0 && strcasecmp(dot, ".htm") != 0))
        return tl_fail(TALUS_BAD_INPUT, "%s: a report is a web page; end its name with .html", path);
    return tl_file_check_writable(path);
}

json_t *tl_page_read(const char *path) {
    tl_text page = {0};
    bool is_read = tl_file_is_regular(path) && tl_file_read(path, LARGEST_PAGE, &page) == TALUS_OK;
    const char *start = is_read ? strstr(tl_text_string(&page), before_facts) : NULL;
    json_t *facts = start ? json_loads(start + strlen(before_facts), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    tl_text_release(&page);
    return facts;
}

static void add_file(tl_text *page, const char *path) {
    const char *text = tl_embedded_find(path, strlen(path));
    tl_text_printf(page, "%s", text ? text : "");
}

/* Only "<" could end the script early, and JSON has it nowhere but in strings. */
static void add_facts(tl_text *page, const char *json) {
    tl_text_printf(page, "%s", before_facts);
    while (*json) {
        size_t plain = strcspn(json, "<");
        tl_text_append(page, json, plain);
        json += plain;
        for (; *json == '<'; json++)
            tl_text_printf(page, "\\u003c");
    }
    tl_text_printf(page, "</script>\n");
}

talus_status tl_page_write(const char *path, json_t *facts, bool is_final) {
    static const char *const scripts[] = {"train/report/elements.js", "train/report/charts.js",
                                          "train/report/classes.js",  "train/report/items.js",
                                          "train/report/graph.js",    "train/report/page.js"};
    char *json = json_dumps(facts, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    json_decref(facts);
    if (!json)
        return tl_out_of_memory();
    tl_text page = {0};
    tl_text_printf(&page, "%s<style>\n", head);
    add_file(&page, "train/report/page.css");
    tl_text_printf(&page, "</style>\n<body>\n<noscript>This report draws itself with JavaScript.</noscript>\n");
    add_facts(&page, json);
    tl_text_printf(&page, "<script>\n\"use strict\";\n");
    for (int i = 0; i < TL_LENGTH(scripts); i++)
        add_file(&page, scripts[i]);
    tl_text_printf(&page, "</script>\n</body>\n</html>\n");
    tl_bytes bytes = {page.data, page.length};
    talus_status status =
        page.failed ? tl_out_of_memory() : (is_final ? tl_file_write : tl_file_write_unsynced)(path, &bytes, 1);
    tl_text_release(&page);
    free(json);
    return status;
}
