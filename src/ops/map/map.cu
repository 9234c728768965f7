/* A large map on CUDA. */
#include "ops/cuda/walk.cuh"

TALUS_KERNEL(map, (TALUS_IN(void, unused))) {
    walk(talus_group(), [](talus_index, talus_index, int, real(&)[V]) {} TALUS_SPLICED_ARGUMENTS);
}
