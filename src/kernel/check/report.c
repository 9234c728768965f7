/* A checked launch's fault, in words. */
#include "core/os/command.h"
#include "core/os/file.h"
#include "kernel/check/shadow.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The first of addr2line's lines, innermost first, that is not the dialect's own. */
static void append_user_line(const char *lines, const char *path, tl_text *to) {
    for (const char *line = lines; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *end = line + strcspn(line, "\n"), *colon = end, *own = strstr(line, "talus/kernel/");
        while (colon > line && *colon != ':')
            colon--;
        if ((own && own < end) || colon == line || colon[1] < '1' || colon[1] > '9')
            continue;
        const size_t length = strlen(path);
        const char *name =
            (size_t)(colon - line) >= length && strncmp(colon - length, path, length) == 0 ? colon - length : line;
        tl_text_printf(to, "%.*s", (int)(colon - name + 1 + (int)strspn(colon + 1, "0123456789")), name);
        return;
    }
    tl_text_printf(to, "%s (addr2line, of binutils, would find the line)", path);
}

static void append_line(const tl_text *image, const char *path, tl_touch touch, tl_text *to) {
    tl_scratch tool, folder;
    tl_text lines = {0};
    if ((tl_command_find("addr2line", &tool) || tl_command_find("llvm-addr2line", &tool)) &&
        tl_scratch_open(&folder) == TALUS_OK) {
        const tl_scratch file = tl_scratch_path(&folder, "kernels.so");
        char address[16];
        (void)snprintf(address, sizeof address, "%" PRIx32, touch.place - 1);
        if (tl_file_write_unsynced(file.path, &(tl_bytes){image->data, image->length}, 1) == TALUS_OK)
            (void)tl_command_run((const char *[]){tool.path, "-i", "-e", file.path, address, NULL}, 60, &lines);
        tl_scratch_close(&folder);
    }
    append_user_line(tl_text_string(&lines), path, to);
    tl_text_release(&lines);
}

static void append_who(const tl_bound *bound, tl_touch touch, tl_text *to) {
    const int64_t point = (int64_t)touch.point - 1, *range = bound->range;
    const bool in_group = bound->kernel->signature.group_size > 0;
    if (in_group && touch.item)
        tl_text_printf(to, "item %d of ", (int)touch.item - 1);
    tl_text_printf(to, "%s %s%" PRId64, in_group ? "group" : "item", bound->points > range[0] ? "(" : "",
                   point % range[0]);
    if (bound->points > range[0])
        tl_text_printf(to, ", %" PRId64, point / range[0] % range[1]);
    if (range[2] > 1)
        tl_text_printf(to, ", %" PRId64, point / range[0] / range[1]);
    tl_text_printf(to, "%s", bound->points > range[0] ? ")" : "");
}

/* Of the arguments that share the region, names the one that starts nearest below the access. */
static void append_element(const tl_shadow *shadow, tl_text *to) {
    const tl_fault *fault = &shadow->fault;
    const tl_bound *bound = shadow->bound;
    int chosen = -1;
    int64_t from = 0;
    for (int i = 0; i < bound->kernel->signature.parameter_count; i++) {
        if (bound->kernel->parameters[i].mark == TALUS_MARK_VAL ||
            &shadow->regions[shadow->region_of[i]] != fault->region)
            continue;
        const int64_t start = (int64_t)(bound->places[i].offset - fault->region->offset);
        if (chosen < 0 || (start <= fault->at ? start >= from || from > fault->at : start < from))
            chosen = i, from = start;
    }
    if (chosen < 0) {
        tl_text_printf(to, "%s", fault->region ? "a local array's element" : "memory that is in none of its arrays");
        return;
    }
    const talus_kernel_parameter *parameter = &bound->kernel->parameters[chosen];
    const int64_t at = fault->at - from, size = parameter->bytes;
    tl_text_printf(to, "%s[%" PRId64 "]", parameter->name, (at < 0 ? at - size + 1 : at) / size);
    if (fault->kind == TL_OUT_OF_RANGE)
        tl_text_printf(to, ", and %s has %" PRId64 " elements", parameter->name,
                       (int64_t)bound->places[chosen].bytes / size);
}

talus_status tl_report_fault(const tl_shadow *shadow, const tl_text *image) {
    static const char *const verdicts[] = {
        [TL_OUT_OF_RANGE] = "out of range", [TL_OUT_OF_ARRAY] = "out of range",
        [TL_BY_ZERO] = "division by zero",  [TL_RACE] = "race",
        [TL_READ_ONLY] = "read-only array", [TL_GROUP_WRITES] = "write outside a block"};
    const tl_fault *fault = &shadow->fault;
    const talus_kernel *kernel = shadow->bound->kernel;
    tl_text words = {0};
    append_line(image, kernel->program->path, fault->touch, &words);
    tl_text_printf(&words, ": kernel %s: %s: ", kernel->signature.name, verdicts[fault->kind]);
    append_who(shadow->bound, fault->touch, &words);
    if (fault->kind == TL_OUT_OF_ARRAY) {
        tl_text_printf(&words, " uses element %" PRId64 " of a %s", fault->at, fault->type);
    } else if (fault->kind != TL_BY_ZERO) {
        tl_text_printf(&words, " %s ", fault->touch.writes ? "writes" : "reads");
        append_element(shadow, &words);
    }
    if (fault->kind == TL_RACE) {
        tl_text_printf(&words, ", which ");
        append_who(shadow->bound, fault->other, &words);
        tl_text_printf(&words, " %s at ", fault->other.writes ? "writes" : "reads");
        append_line(image, kernel->program->path, fault->other, &words);
        tl_text_printf(&words, "; %s",
                       fault->other.point == fault->touch.point ? "put a barrier between them, or use an atomic"
                                                                : "use another array, or an atomic");
    }
    tl_set_message("%s%s", tl_text_string(&words),
                   fault->kind == TL_GROUP_WRITES ? "; put it in talus_once"
                   : fault->kind == TL_READ_ONLY  ? "; mark it TALUS_INOUT"
                                                  : "");
    tl_text_release(&words);
    return TALUS_BAD_INPUT;
}
