/* Evaluation and prediction for any number of threads. The server owns one copy of the weights on the device, a program
 * for each kind of request that it has seen lately, and workers; a worker is one thread's at a time. */
#pragma once

#include "train/program.h"

typedef enum tl_work { TL_PREDICT, TL_EVALUATE, TL_TAP_EVERY_LAYER /* that is available, in order */ } tl_work;

/* All that decides a program. */
typedef struct tl_request {
    tl_work work;
    bool training;   /* the phase */
    bool is_at_rest; /* no trainer shares the weights, so kernels may keep what they make of them */
    tl_tap tap;      /* what is predicted */
    tl_feed feed;    /* the server sets its `dtype` and `items`, and stages it */
    /* For each input. Only where the network states none may it differ from the network's. */
    tl_preprocessing preprocessing[TL_MAX_COLUMNS];
} tl_request;

typedef struct tl_service tl_service;

typedef struct tl_worker {
    const tl_program *program;
    tl_stream *stream;
    tl_runner *runner;
    tl_store store; /* its batch and its results */
    tl_service *service;
    struct tl_worker *next_idle;
} tl_worker;

/* A zeroed server is ready. Release it whenever the weights change. */
typedef struct tl_server {
    tl_store parameters;
    tl_service *services;   /* the last used comes first */
    struct tl_server *left; /* the parameters on an earlier device, where other threads were still at work */
} tl_server;

/* The caller holds a lock around each of these two, but not while it uses the worker. The target may change
 * between calls, but never back to an earlier device. */
talus_status tl_server_take(tl_server *server, const tl_target *target, const tl_model *network,
                            const tl_request *request, tl_worker **worker);
void tl_server_give_back(tl_server *server, tl_worker *worker);
void tl_server_release(tl_server *server);

/* Each moves a whole slot. Writing to one that the program does not have does nothing. */
talus_status tl_worker_write(tl_worker *worker, tl_slot_role role, int index, const void *host);
talus_status tl_worker_read(tl_worker *worker, const tl_slot *slot, void *host);

/* Refuses a network that has been neither trained nor given weights. */
talus_status tl_require_weights(const tl_model *network);
