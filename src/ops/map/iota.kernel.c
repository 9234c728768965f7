#include "ops/map/params.h"
#include "ops/operation.kernel.h"

TALUS_OPERATION(iota, tl_map_params, (TALUS_OUT(real, ramp))) {
    talus_each_element(item, p.count) {
        ramp[talus_element(item)] = (real)talus_element(item);
    }
}
