/* The public calls on events. The CPU works as it is called, so an event there is only a time. */
#include "core/calls.h"
#include "core/os/clock.h"
#include "kernel/launch/launch.h"

#include <stdlib.h>

struct talus_event {
    tl_device *device;
    tl_event *handle;
    double seconds;
};

talus_status talus_event_record(talus_context *context, talus_event **event) {
    TL_REQUIRE(event);
    *event = NULL;
    TL_REQUIRE(context);
    TL_TRY(tl_check_not_recording(context, __func__));
    talus_event *made = malloc(sizeof *made);
    if (!made)
        return tl_out_of_memory();
    *made = (talus_event){context->device, NULL, tl_seconds()};
    const tl_compute_calls *calls = context->device->backend->compute;
    talus_status status = calls ? calls->record_event(context->stream, &made->handle) : TALUS_OK;
    if (status == TALUS_OK)
        *event = made;
    else
        free(made);
    return status;
}

talus_status talus_event_wait(const talus_event *event) {
    TL_REQUIRE(event);
    return event->handle ? event->device->backend->compute->wait_for_event(event->device, event->handle) : TALUS_OK;
}

talus_status talus_context_follow(talus_context *context, const talus_event *event) {
    TL_REQUIRE(context);
    TL_REQUIRE(event);
    TL_TRY(tl_check_not_recording(context, __func__));
    tl_device *device = context->device;
    const bool device_can_wait = device == event->device || (device->kind == TL_CUDA && event->device->kind == TL_CUDA);
    return event->handle && device_can_wait ? device->backend->compute->follow_event(context->stream, event->handle)
                                            : talus_event_wait(event);
}

talus_status talus_event_seconds(const talus_event *start, const talus_event *end, double *seconds) {
    TL_REQUIRE(start);
    TL_REQUIRE(end);
    TL_REQUIRE(seconds);
    tl_device *device = start->device;
    if (device->backend != end->device->backend)
        return tl_fail(TALUS_BAD_INPUT, "the events are of %s and %s, whose clocks differ; time one device",
                       device->name, end->device->name);
    TL_TRY(talus_event_wait(start));
    TL_TRY(talus_event_wait(end));
    *seconds = end->seconds - start->seconds;
    return start->handle ? device->backend->compute->seconds_between(device, start->handle, end->handle, seconds)
                         : TALUS_OK;
}

void talus_event_destroy(talus_event *event) {
    if (event && event->handle)
        event->device->backend->compute->release_event(event->device, event->handle);
    free(event);
}
