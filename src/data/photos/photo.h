/* A photo as a model's input: decoded, turned upright, resized and cropped to bytes of [channels, height, width].
 * Safe from any thread. */
#pragma once

#include "data/photos/decode.h"
#include "model/preprocess.h"

bool tl_photo_recognised(tl_bytes start);
/* Whether a file's name ends as a JPEG's or a PNG's does, in either case. */
bool tl_is_photo_name(const char *name, size_t length);

/* Reads only the first bytes, to find a file that is unreadable, empty or of another format. */
talus_status tl_photo_check(const char *path);
/* [1 or 3, height, width], upright. */
talus_status tl_photo_shape(const char *path, tl_shape *shape);

typedef struct tl_framing {
    tl_shape shape; /* [1 or 3, height, width] */
    tl_preprocessing preprocessing;
    tl_augmentation augmentation; /* only its crop and resize apply here */
    bool is_channels_last;        /* of the bytes */
} tl_framing;

/* What random choices depend on. */
typedef struct tl_draw {
    uint64_t seed;
    int64_t epoch;
} tl_draw;

bool tl_framing_is_random(const tl_framing *framing);

/* With a NULL `draw` nothing is random, and the bytes are within 2 of Pillow's. */
talus_status tl_photo_read(const char *path, const tl_framing *framing, const tl_draw *draw, int64_t item,
                           uint8_t *bytes);
/* The same for a file that is in memory; `name` is for messages. */
talus_status tl_photo_decode(const char *name, tl_bytes file, const tl_framing *framing, const tl_draw *draw,
                             int64_t item, uint8_t *bytes);
