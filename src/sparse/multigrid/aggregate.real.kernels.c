/* Aggregates grow around roots, no two of which are within two strong links of each other (Bell, Dalton and Olson,
 * 2012). The roots are found in rounds, each of which takes the nodes whose keys are the largest around. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(tl_multigrid_aggregate);

/* A key is 0 for a node that is no root, and else one of these with a number that no other node has. */
#define UNDECIDED 0x40000000U
#define ROOT 0x80000000U

TALUS_HELPER uint32_t first_key(const int node) {
    uint32_t bits = (uint32_t)node * 0x9E3779B1U % UNDECIDED; /* each step is one to one */
    bits = (bits ^ bits >> 15) * 0x85EBCA6BU % UNDECIDED;
    return UNDECIDED | (bits ^ bits >> 13);
}

TALUS_ITEM_KERNEL(weigh_blocks, (TALUS_VAL(int, area), TALUS_IN(talus_real, values), TALUS_OUT(talus_real, weights))) {
    talus_real sum = 0;
    for (int64_t at = talus_id(0) * area; at < (talus_id(0) + 1) * area; at++)
        sum += values[at] * values[at];
    weights[talus_id(0)] = sqrt(sum);
}

/* Gives the square root of each node's heaviest link. */
TALUS_ITEM_KERNEL(find_heaviest, (TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, weights),
                                  TALUS_OUT(talus_real, heaviest))) {
    const int node = (int)talus_id(0);
    talus_real most = 0;
    for (int at = starts[node]; at < starts[node + 1]; at++) {
        const talus_real weight = fabs(weights[at]) * (indices[at] != node);
        most = talus_max(most, weight);
    }
    heaviest[node] = sqrt(most);
}

TALUS_ITEM_KERNEL(find_strong, (TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, weights),
                                TALUS_IN(talus_real, heaviest), TALUS_VAL(talus_real, threshold),
                                TALUS_OUT(int, strong), TALUS_OUT(uint32_t, keys), TALUS_OUT(uint32_t, nearby))) {
    const int node = (int)talus_id(0);
    const talus_real bar = threshold * heaviest[node];
    int is_linked = 0;
    for (int at = starts[node]; at < starts[node + 1]; at++) {
        const int column = indices[at], kept = fabs(weights[at]) > bar * heaviest[column] ? column : node;
        strong[at] = kept;
        is_linked |= kept != node;
    }
    keys[node] = nearby[node] = is_linked ? first_key(node) : 0;
}

TALUS_HELPER uint32_t largest_around(TALUS_GLOBAL const int *starts, TALUS_GLOBAL const int *strong, const int node,
                                     TALUS_GLOBAL const uint32_t *keys) {
    uint32_t largest = keys[node];
    for (int at = starts[node]; at < starts[node + 1]; at++) {
        const uint32_t key = keys[strong[at]];
        largest = talus_max(largest, key);
    }
    return largest;
}

/* Once a root is near, or nothing is, that stays so. */
TALUS_ITEM_KERNEL(look_around, (TALUS_IN(int, starts), TALUS_IN(int, strong), TALUS_IN(uint32_t, keys),
                                TALUS_INOUT(uint32_t, nearby))) {
    const int node = (int)talus_id(0);
    if (nearby[node] & UNDECIDED)
        nearby[node] = largest_around(starts, strong, node, keys);
}

/* `last_open` becomes `turn` if any node is still undecided. */
TALUS_ITEM_KERNEL(decide, (TALUS_IN(int, starts), TALUS_IN(int, strong), TALUS_INOUT(uint32_t, keys),
                           TALUS_IN(uint32_t, nearby), TALUS_VAL(int, turn), TALUS_INOUT(int, last_open))) {
    const int node = (int)talus_id(0);
    const uint32_t key = keys[node];
    if (key & UNDECIDED) {
        const uint32_t largest = largest_around(starts, strong, node, nearby);
        if (largest <= key || largest & ROOT)
            keys[node] = largest & ROOT ? 0 : key ^ UNDECIDED ^ ROOT;
        else if (talus_atomic_load(last_open) != turn)
            talus_atomic_exchange(last_open, turn);
    }
}

TALUS_ITEM_KERNEL(count_roots, (TALUS_IN(uint32_t, keys), TALUS_OUT(int, numbers))) {
    numbers[talus_id(0)] = keys[talus_id(0)] != 0;
}

TALUS_ITEM_KERNEL(join_roots, (TALUS_IN(int, starts), TALUS_IN(int, strong), TALUS_IN(uint32_t, keys),
                               TALUS_IN(int, numbers), TALUS_OUT(int, cores))) {
    const int node = (int)talus_id(0);
    int root = -1;
    for (int at = starts[node]; at < starts[node + 1]; at++) {
        const int other = strong[at];
        root = keys[other] ? other : root;
    }
    root = keys[node] ? node : root;
    cores[node] = root < 0 ? -1 : numbers[root];
}

/* A node that is beside no root follows its heaviest link into an aggregate. */
TALUS_ITEM_KERNEL(join_neighbours, (TALUS_IN(int, starts), TALUS_IN(int, strong), TALUS_IN(talus_real, weights),
                                    TALUS_IN(int, cores), TALUS_OUT(int, aggregates))) {
    const int node = (int)talus_id(0), own = cores[node];
    int chosen = own;
    talus_real most = 0;
    for (int at = starts[node]; own < 0 && at < starts[node + 1]; at++) {
        const int other = cores[strong[at]];
        if (other >= 0 && fabs(weights[at]) > most) {
            most = fabs(weights[at]);
            chosen = other;
        }
    }
    aggregates[node] = chosen;
}
