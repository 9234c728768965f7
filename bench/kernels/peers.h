/* The examples' work, written without talus: in openmp.c for the CPU, and in cuda.cu for a card. A program links one.
 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct peer_job {
    int size;        /* elements, bodies, or the side of a square */
    void *arrays[5]; /* the kernel's, in its order */
    void *stream;
} peer_job;

#define SAXPY_FACTOR 0.5F
#define MANDELBROT_LEFT (-2.0F)
#define MANDELBROT_TOP 1.25F
#define MANDELBROT_SPAN 2.5F
#define MANDELBROT_LIMIT 256
#define NBODY_STEP 0.001F
#define NBODY_SOFTENING 0.01F
#define OPTION_RATE 0.05F
#define OPTION_VOLATILITY 0.2F

extern const char peer_name[], peer_device[];
typedef void peer_fn(const peer_job *job);
peer_fn peer_saxpy, peer_mandelbrot, peer_life, peer_nbody, peer_black_scholes, peer_convolution, peer_matmul;

#ifdef __cplusplus
}
#endif
