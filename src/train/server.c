#include "train/server.h"

#include "model/parameters.h"

#include <stdlib.h>

/* Each holds a workspace, so a caller with ever new batch sizes must not keep them all. */
enum { MOST_SERVICES = 32 };

struct tl_service {
    tl_request request;
    tl_device *device;
    tl_program program;
    tl_worker *idle;
    int busy;
    tl_service *next;
};

talus_status tl_require_weights(const tl_model *network) {
    for (int i = 1; i < network->layer_count && !network->resolved && network->waiting_count == 0; i++)
        if (network->layers[i].width != 0)
            return tl_fail(TALUS_BAD_INPUT,
                           "%s: it has no weights; train the model and use its .talus, or give weights",
                           network->source);
    const tl_parameter *missing = network->resolved ? tl_model_missing_parameter(network) : NULL;
    if (missing)
        return tl_fail(TALUS_BAD_INPUT, "%s: \"%s\" has no values; train the model and use its .talus, or give weights",
                       network->source, missing->name);
    return TALUS_OK;
}

static void destroy_worker(tl_worker *worker) {
    const tl_backend *backend = worker->service->device->backend;
    tl_runner_destroy(worker->runner);
    backend->close_stream(worker->stream);
    tl_store_release(&worker->store);
    free(worker);
}

static void destroy_service(tl_service *service) {
    while (service->idle) {
        tl_worker *worker = service->idle;
        service->idle = worker->next_idle;
        destroy_worker(worker);
    }
    tl_program_release(&service->program);
    free(service);
}

/* Keeps the `kept` services that were used last, and any that are in use. */
static void drop_services(tl_server *server, int kept) {
    tl_service **link = &server->services;
    for (int place = 0; *link; place++) {
        tl_service *service = *link;
        if (place < kept || service->busy > 0) {
            link = &service->next;
        } else {
            *link = service->next;
            destroy_service(service);
        }
    }
}

void tl_server_release(tl_server *server) {
    drop_services(server, 0);
    tl_store_release(&server->parameters);
    while (server->left) {
        tl_server *left = server->left;
        server->left = left->left;
        tl_store_release(&left->parameters);
        free(left);
    }
}

static talus_status leave_device(tl_server *server) {
    drop_services(server, 0);
    if (!server->services) {
        tl_server_release(server);
        return TALUS_OK;
    }
    tl_server *left = malloc(sizeof *left);
    if (!left)
        return tl_out_of_memory();
    *left = (tl_server){.parameters = server->parameters, .left = server->left};
    *server = (tl_server){.services = server->services, .left = left};
    return TALUS_OK;
}

static bool same_column(const tl_request *a, const tl_request *b, int column) {
    const tl_feed_column *ours = &a->feed.columns[column], *theirs = &b->feed.columns[column];
    return ours->type == theirs->type && ours->framed == theirs->framed &&
           ours->channels_last == theirs->channels_last && tl_shape_equal(&ours->stored, &theirs->stored) &&
           a->preprocessing[column].stated == b->preprocessing[column].stated;
}

static bool same_request(const tl_request *a, const tl_request *b) {
    bool same = a->work == b->work && a->training == b->training && a->tap.layer == b->tap.layer &&
                a->tap.point == b->tap.point && a->feed.batch == b->feed.batch;
    for (int column = 0; same && column < TL_MAX_COLUMNS; column++)
        same = same_column(a, b, column);
    return same;
}

static talus_status lower_every_layer(const tl_model *network, const tl_feed *feed, bool training,
                                      tl_lowered *lowered) {
    tl_tap *taps = calloc((size_t)network->layer_count, sizeof *taps);
    if (!taps)
        return tl_out_of_memory();
    int count = 0;
    for (int layer = 0; layer < network->layer_count; layer++)
        if (tl_layer_is_available(network, layer, training))
            taps[count++] = (tl_tap){layer, TL_AFTER_ACTIVATION};
    talus_status status = tl_lower_prediction(network, feed, training, taps, count, lowered);
    free(taps);
    return status;
}

static talus_status lower(const tl_model *network, const tl_feed *feed, const tl_request *request,
                          tl_lowered *lowered) {
    switch (request->work) {
    case TL_EVALUATE: return tl_lower_evaluation(network, feed, request->training, lowered);
    case TL_TAP_EVERY_LAYER: return lower_every_layer(network, feed, request->training, lowered);
    default: return tl_lower_prediction(network, feed, request->training, &request->tap, 1, lowered);
    }
}

static talus_status make_program(const tl_target *target, const tl_model *network, const tl_request *request,
                                 tl_program *program) {
    tl_model view = *network;
    for (int input = 0; input < network->input_count; input++)
        if (request->preprocessing[input].stated)
            view.columns[input].preprocessing = request->preprocessing[input];
    tl_feed feed = request->feed;
    feed.dtype = target->dtype;
    feed.items = feed.batch;
    feed.staged = true;
    tl_lowered lowered;
    TL_TRY(lower(&view, &feed, request, &lowered));
    for (int i = 0; request->is_at_rest && i < lowered.graph->value_count; i++) {
        tl_value *value = lowered.graph->values[i];
        value->is_fixed = value->slot != TL_NO_SLOT && lowered.slots[value->slot].parameter >= 0 && !value->producer &&
                          !value->successor;
    }
    return tl_program_create(target, &lowered, feed.batch, program);
}

/* Makes the request's service the first of the list. */
static talus_status bring_forward(tl_server *server, const tl_target *target, const tl_model *network,
                                  const tl_request *request) {
    tl_service **link = &server->services;
    while (*link && ((*link)->device != target->device || !same_request(&(*link)->request, request)))
        link = &(*link)->next;
    tl_service *service = *link;
    if (service) {
        *link = service->next;
    } else {
        tl_program program;
        TL_TRY(make_program(target, network, request, &program));
        service = malloc(sizeof *service);
        if (!service) {
            tl_program_release(&program);
            return tl_out_of_memory();
        }
        *service = (tl_service){.request = *request, .device = target->device, .program = program};
    }
    service->next = server->services;
    server->services = service;
    return TALUS_OK;
}

static talus_status add_worker(tl_server *server, const tl_target *target, const tl_model *network) {
    tl_service *service = server->services;
    tl_worker *worker = malloc(sizeof *worker);
    if (!worker)
        return tl_out_of_memory();
    *worker = (tl_worker){.program = &service->program, .service = service};
    talus_status status = target->device->backend->open_stream(target->device, &worker->stream);
    tl_binding binding = {target, network, worker->stream, &server->parameters, &worker->store};
    if (status == TALUS_OK)
        status = tl_program_bind(&service->program, &binding, &worker->runner);
    if (status == TALUS_OK)
        service->idle = worker;
    else
        destroy_worker(worker);
    return status;
}

talus_status tl_server_take(tl_server *server, const tl_target *target, const tl_model *network,
                            const tl_request *request, tl_worker **worker) {
    if (server->parameters.device && server->parameters.device != target->device)
        TL_TRY(leave_device(server));
    TL_TRY(bring_forward(server, target, network, request));
    tl_service *service = server->services;
    talus_status status = service->idle ? TALUS_OK : add_worker(server, target, network);
    if (status == TALUS_OUT_OF_MEMORY && service->next) {
        drop_services(server, 1);
        status = add_worker(server, target, network);
    }
    TL_TRY(status);
    *worker = service->idle;
    service->idle = (*worker)->next_idle;
    service->busy++;
    return TALUS_OK;
}

void tl_server_give_back(tl_server *server, tl_worker *worker) {
    worker->next_idle = worker->service->idle;
    worker->service->idle = worker;
    worker->service->busy--;
    drop_services(server, MOST_SERVICES);
}

talus_status tl_worker_write(tl_worker *worker, tl_slot_role role, int index, const void *host) {
    const tl_slot *slot = tl_program_slot(worker->program, role, index);
    const tl_backend *backend = worker->service->device->backend;
    return slot ? backend->upload(worker->stream, tl_store_buffer(&worker->store, slot), 0, host, slot->bytes)
                : TALUS_OK;
}

talus_status tl_worker_read(tl_worker *worker, const tl_slot *slot, void *host) {
    return worker->service->device->backend->download(worker->stream, host, tl_store_buffer(&worker->store, slot), 0,
                                                      slot->bytes);
}
