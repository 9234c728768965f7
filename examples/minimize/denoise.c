/* Removes the noise from a picture, with a kernel as the objective and each pixel bounded by 0 and 1. It runs on any
 * device, and writes the picture before and after: example_denoise [FILE.png] */
#include <math.h>
#include <stdio.h>
#include <talus/compute.h>
#include <talus/talus.h>

extern const talus_kernel_file denoise_kernels;

enum { SIDE = 192, PIXELS = SIDE * SIDE };

typedef struct problem {
    const talus_kernel *kernel;
    talus_buffer *noisy;
} problem;

static float clean[PIXELS], noisy[PIXELS], restored[PIXELS], black[PIXELS], white[PIXELS];

/* Two mountains under a moon. */
static float scene(double x, double y) {
    if (y > 0.55 + 0.9 * fabs(x - 0.7))
        return 0;
    if (y > 0.3 + 1.2 * fabs(x - 0.35))
        return y < 0.45 ? 0.9F : 0.25F;
    return hypot(x - 0.76, y - 0.22) < 0.11 ? 1 : (float)(0.45 + 0.3 * y);
}

static void make_pictures(void) {
    uint32_t state = 1;
    for (int y = 0, at = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, at++) {
            state = state * 1664525U + 1013904223U;
            clean[at] = scene((double)x / SIDE, (double)y / SIDE);
            restored[at] = noisy[at] = clean[at] + 0.5F * ((float)(state >> 8) * 0x1p-24F - 0.5F);
            white[at] = 1;
        }
}

static int objective(talus_evaluation *at, void *user) {
    const problem *given = user;
    return TALUS_LAUNCH(at->context, given->kernel, (SIDE, SIDE), talus_number(0.15), talus_whole(given->noisy),
                        talus_whole(at->x_buffer), talus_whole(at->gradient_buffer), talus_whole(at->terms_buffer));
}

/* The peak signal-to-noise ratio. */
static double decibels(const float *picture) {
    double squares = 0;
    for (int at = 0; at < PIXELS; at++)
        squares += pow(picture[at] - clean[at], 2);
    return -10 * log10(squares / PIXELS);
}

static talus_status write_both(const char *path) {
    static uint8_t both[SIDE][2][SIDE];
    for (int at = 0; at < PIXELS; at++) {
        both[at / SIDE][0][at % SIDE] = (uint8_t)lroundf(255 * fminf(fmaxf(noisy[at], 0), 1));
        both[at / SIDE][1][at % SIDE] = (uint8_t)lroundf(255 * restored[at]);
    }
    talus_array *pixels = NULL;
    talus_status status = talus_array_wrap(both, TALUS_U8, 2, (int64_t[]){SIDE, 2 * SIDE}, &pixels);
    if (status == TALUS_OK)
        status = talus_image_write(pixels, path);
    talus_array_destroy(pixels);
    return status;
}

int main(int count, char **words) {
    make_pictures();
    problem given = {0};
    talus_program *program = NULL;
    talus_minimize_result result = {sizeof result};
    talus_minimize_options options = {sizeof options, .objective_on_device = 1,   .term_count = PIXELS, .lower = black,
                                      .upper = white, .gradient_tolerance = 1e-3, .user = &given};
    int failed = talus_context_open(NULL, &options.context) ||
                 talus_program_open(options.context, &denoise_kernels, &program) ||
                 talus_program_find(program, "total_variation", &given.kernel) ||
                 talus_buffer_create(options.context, TALUS_F32, PIXELS, &given.noisy) ||
                 talus_buffer_write(options.context, given.noisy, 0, PIXELS, noisy) ||
                 talus_minimize(objective, restored, PIXELS, TALUS_F32, &options, &result) ||
                 write_both(count > 1 ? words[1] : "denoised.png");
    if (failed)
        fprintf(stderr, "%s\n", talus_error());
    else
        printf("%s on %s after %lld iterations: from %.1f dB to %.1f dB\n", talus_minimize_status_name(result.status),
               result.device, (long long)result.iterations, decibels(noisy), decibels(restored));
    talus_context_destroy(options.context);
    talus_buffer_destroy(given.noisy);
    talus_program_destroy(program);
    return failed;
}
