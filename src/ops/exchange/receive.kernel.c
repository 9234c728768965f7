/* `terms` and `turn` are not read. They keep the bucket's memory, and this node, until its sums have arrived. */
#include "ops/exchange/params.h"
#include "ops/operation.kernel.h"

TALUS_OPERATION(receive, tl_receive_params, (TALUS_IN(real, sums), TALUS_IN(void, terms), TALUS_IN(void, turn))) {
    (void)terms;
    (void)turn;
    talus_each_element(i, p.count) {
        talus_emit(talus_element(i), sums[p.first + talus_element(i)]);
    }
}
