/* Winds a bar of stars round a heavy centre into a spiral. The bodies stay on the device between steps. */
#include "example.h"

#include <math.h>

extern const talus_kernel_file nbody_kernels;

enum { COUNT = 1500, FLOATS = 4 * COUNT, STEPS = 40, WIDTH = 480, HEIGHT = 320 };
static float bodies[2][COUNT][4]; /* positions, then velocities */
static uint8_t picture[HEIGHT][WIDTH];

static void place_bodies(void) {
    uint32_t seed = 1;
    bodies[0][0][3] = 1;
    for (int i = 1; i < COUNT; i++) {
        float radius = 0.2F + next_random(&seed), angle = 3.14159F * (float)(i % 2) + 0.5F * next_random(&seed);
        float *at = bodies[0][i], *velocity = bodies[1][i], speed = radius * powf(radius * radius + 0.01F, -0.75F);
        at[0] = radius * cosf(angle), at[1] = radius * sinf(angle), at[2] = 0.02F * next_random(&seed);
        at[3] = 0.02F / COUNT;
        velocity[0] = -speed * sinf(angle), velocity[1] = speed * cosf(angle);
    }
}

static void draw(void) {
    for (int i = 0; i < COUNT; i++) {
        int x = (int)(0.5F * WIDTH + 125 * bodies[0][i][0]), y = (int)(0.5F * HEIGHT - 125 * bodies[0][i][1]);
        if (x >= 0 && x < WIDTH - 1 && y >= 0 && y < HEIGHT - 1)
            picture[y][x] = picture[y][x + 1] = picture[y + 1][x] = picture[y + 1][x + 1] = 255;
    }
    save(talus_image_write, "nbody.png", picture, TALUS_U8, 1, HEIGHT, WIDTH);
}

int main(void) {
    place_bodies();
    save(talus_array_write, "nbody-start.npy", bodies, TALUS_F32, 2, COUNT, 4);
    example it = open_example(&nbody_kernels, "nbody");
    talus_buffer *buffers[3]; /* positions, which take turns, and velocities */
    for (int i = 0; i < 3; i++) {
        check(talus_buffer_create(it.context, TALUS_F32, FLOATS, &buffers[i]));
        check(talus_buffer_write(it.context, buffers[i], 0, FLOATS, bodies[i / 2]));
    }
    int64_t group = talus_kernel_get_signature(it.kernel)->group_size;
    for (int step = 0; step < STEPS; step++)
        check(TALUS_LAUNCH(it.context, it.kernel, ((COUNT + group - 1) / group), talus_integer(COUNT),
                           talus_number(0.025), talus_number(0.01), talus_whole(buffers[step % 2]),
                           talus_whole(buffers[1 - step % 2]), talus_whole(buffers[2])));
    check(talus_buffer_read(it.context, buffers[STEPS % 2], 0, FLOATS, bodies[0]));
    save(talus_array_write, "nbody.npy", bodies[0], TALUS_F32, 1, COUNT, 4);
    draw();
    for (int i = 0; i < 3; i++)
        talus_buffer_destroy(buffers[i]);
    close_example(it);
    return 0;
}
