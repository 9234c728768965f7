/* JPEG, PNG and their EXIF, framed in each way. */
#include "data/photos/photo.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { HEIGHT = 5, WIDTH = 7 };
    tl_framing framing = {TL_SHAPE(size & 1 ? 1 : 3, HEIGHT, WIDTH),
                          {.resize = {.for_all = size & 2, .values = {8}}, .interpolation = (tl_filter)(size % 3)},
                          {.least_area = size & 4 ? 0.01 : 0},
                          size & 8};
    uint8_t bytes[3 * HEIGHT * WIDTH];
    fuzz_accepted(tl_photo_decode("input", (tl_bytes){data, size}, &framing, &(tl_draw){size, 0}, 0, bytes));
    tl_exif_orientation((tl_bytes){data, size});
    return 0;
}
