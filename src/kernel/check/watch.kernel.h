/* What passes between the library and kernels that were compiled to be checked. `place` is a return address. */
#pragma once

typedef struct tl_watch {
    /* From the library. */
    void (*access)(struct tl_watch *watch, const char *address, unsigned long bytes, int writes, const char *place);
    void (*fault)(struct tl_watch *watch, const char *type, long index, const char *place); /* no type: a division */
    /* From the kernels. */
    const char *image, *image_end, *local, *local_end;
    long point[3];
    unsigned barriers; /* so far, and one more for each point */
    int item;          /* in its group; -1 in group-level code */
    int first_item;    /* what a point starts as */
    int has_begun, is_atomic, has_fenced;
} tl_watch;
