/* The ways in which a step's sums travel between ranks: the tables that its exchange nodes call. Each borrows the ranks
 * and the device, and is closed after the plans that call it. */
#pragma once

#include "dist/ranks.h"
#include "ops/exchange/exchange.h"

typedef struct tl_carrier {
    tl_exchange exchange;
    const char *name;                           /* "NCCL" */
    void (*settle)(struct tl_carrier *carrier); /* waits for the sums of a run that failed half way; may be NULL */
    void (*close)(struct tl_carrier *carrier);
} tl_carrier;

/* host.c. By the ranks' own sums, on a thread of its own. A failure is left for tl_ranks_check. */
talus_status tl_host_carrier_open(talus_ranks *ranks, tl_device *device, tl_carrier **carrier);

/* nccl.c. Every rank calls it, and all get one or none: TALUS_NO_DEVICE then says why. */
talus_status tl_nccl_carrier_open(talus_ranks *ranks, tl_device *device, tl_carrier **carrier);
