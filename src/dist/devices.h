/* Lists of devices, such as "cuda:0,1", and which device a rank takes. */
#pragma once

#include "core/text.h"
#include "dist/ranks.h"

enum { TL_MOST_LISTED = 64 };

/* `name` is as talus_model_options has it. Gives 1 unless it is a list. */
int tl_listed_devices(const char *name);

/* The name of the device for the rank at `place` on its machine, or "" if `name` itself will do. Ranks take a list's
 * devices in turn; processes take the machine's cards in turn if `name` leaves the choice open. */
talus_status tl_device_for_place(const char *name, int place, tl_label *chosen);
