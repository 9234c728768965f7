/* A step of gravity between all pairs. A group brings the other bodies into local memory, a tile at a time. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(nbody_kernels);

/* The alignment lets a GPU load one at once. The fourth number of a position is the mass. */
typedef struct __attribute__((aligned(16))) vector {
    float x, y, z, w;
} vector;

TALUS_KERNEL(nbody, 256,
             (TALUS_VAL(int, count), TALUS_VAL(float, step), TALUS_VAL(float, softening), TALUS_IN(vector, positions),
              TALUS_OUT(vector, moved), TALUS_INOUT(vector, velocities))) {
    TALUS_LOCAL vector tile[TALUS_GROUP_SIZE];
    float TALUS_PER_ITEM(x), TALUS_PER_ITEM(y), TALUS_PER_ITEM(z), TALUS_PER_ITEM(ax), TALUS_PER_ITEM(ay),
        TALUS_PER_ITEM(az);
    vector TALUS_PER_ITEM(velocity);
    const int first = (int)talus_group(0) * TALUS_GROUP_SIZE;
    talus_each_item_nosync(i) {
        const vector own = positions[talus_min(first + i, count - 1)];
        talus_own(x, i) = own.x, talus_own(y, i) = own.y, talus_own(z, i) = own.z;
        talus_own(ax, i) = talus_own(ay, i) = talus_own(az, i) = 0;
        talus_own(velocity, i) = velocities[talus_min(first + i, count - 1)];
    }
    for (int start = 0; start < count; start += TALUS_GROUP_SIZE) {
        talus_each_item(i) {
            tile[i] = positions[talus_min(start + i, count - 1)];
            if (start + i >= count)
                tile[i].w = 0;
        }
        for (int j = 0; j < TALUS_GROUP_SIZE; j++) {
            const vector other = tile[j];
            talus_each_item_nosync(i) {
                const float dx = other.x - talus_own(x, i), dy = other.y - talus_own(y, i),
                            dz = other.z - talus_own(z, i);
                const float nearness = rsqrt(softening + dx * dx + dy * dy + dz * dz);
                const float pull = other.w * nearness * nearness * nearness;
                talus_own(ax, i) += pull * dx, talus_own(ay, i) += pull * dy, talus_own(az, i) += pull * dz;
            }
        }
    }
    talus_first_nosync(i, count - first) {
        vector at = {talus_own(x, i), talus_own(y, i), talus_own(z, i), positions[first + i].w},
               speed = talus_own(velocity, i);
        speed.x += step * talus_own(ax, i), speed.y += step * talus_own(ay, i), speed.z += step * talus_own(az, i);
        at.x += step * speed.x, at.y += step * speed.y, at.z += step * speed.z;
        velocities[first + i] = speed;
        moved[first + i] = at;
    }
}
