#include "dist/devices.h"

#include "core/os/file.h"
#include "device/probe/probe.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *stated(const char *name) {
    const char *usual = tl_environment("TALUS_DEVICE");
    return name ? name : usual ? usual : "auto";
}

int tl_listed_devices(const char *name) {
    int count = 1;
    for (const char *at = stated(name); *at; at++)
        count += *at == ',';
    return count;
}

/* A bare number is of the kind before it. */
static talus_status take_listed(const char *list, int place, tl_label *chosen) {
    const char *kind = "", *at = list;
    int count = tl_listed_devices(list);
    if (count > TL_MOST_LISTED)
        return tl_fail(TALUS_BAD_INPUT, "%d devices are listed, and the limit is %d; use mpirun", count,
                       TL_MOST_LISTED);
    for (int i = 0; i < count; i++, at += strcspn(at, ",") + 1) {
        at += strspn(at, " ");
        size_t length = strcspn(at, ", ");
        bool is_number = isdigit((unsigned char)*at);
        kind = is_number ? kind : at;
        size_t kind_length = strcspn(kind, ":, ");
        bool is_named = kind[kind_length] == ':' || (!is_number && length == 3 && strncmp(at, "cpu", 3) == 0);
        if (!is_named || length + strspn(at + length, " ") != strcspn(at, ","))
            return tl_fail(TALUS_BAD_INPUT, "device \"%.80s\" is no list of devices; name each, as in cuda:0,1", list);
        if (i == place % count)
            (void)snprintf(chosen->text, sizeof chosen->text, "%.*s%.*s", is_number ? (int)kind_length + 1 : 0, kind,
                           (int)length, at);
    }
    return TALUS_OK;
}

static void take_card(int place, tl_label *chosen) {
    tl_probe probe = {0};
    tl_listing cards;
    tl_probe_list(&probe, TL_CUDA, &cards);
    if (cards.count > 1 && place % cards.count > 0)
        (void)snprintf(chosen->text, sizeof chosen->text, "%s", cards.devices[place % cards.count].device.name);
    tl_probe_finish(&probe);
}

talus_status tl_device_for_place(const char *name, int place, tl_label *chosen) {
    name = stated(name);
    *chosen = (tl_label){""};
    if (tl_listed_devices(name) > 1)
        return take_listed(name, place, chosen);
    if (place > 0 && (strcmp(name, "auto") == 0 || strcmp(name, "cuda") == 0))
        take_card(place, chosen);
    return TALUS_OK;
}
