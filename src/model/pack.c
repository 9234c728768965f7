/* Between a parameter's canonical layout and a device's. */
#include "model/lower.h"

#include "core/dtype.h"
#include "core/os/team.h"

#include <string.h>

static void *tensor_of(const tl_parameter *parameter, const tl_slot *slot) {
    return slot->role == TL_SLOT_STATE ? parameter->states[slot->state] : parameter->values;
}

typedef struct turning {
    void *to;
    talus_dtype to_type;
    const void *from;
    talus_dtype from_type;
    int64_t height, width;
} turning;

static void turn_matrices(tl_range matrices, void *context) {
    const turning t = *(const turning *)context;
    bool is_f32 = t.to_type == TALUS_F32 && t.from_type == TALUS_F32;
    int64_t size = t.height * t.width;
    for (int64_t start = matrices.begin * size, out = start; start < matrices.end * size; start += size)
        for (int64_t column = 0; column < t.width; column++)
            for (int64_t row = 0, in = start + column; row < t.height; row++, in += t.width, out++)
                if (is_f32)
                    ((float *)t.to)[out] = ((const float *)t.from)[in];
                else
                    tl_element_set(t.to, t.to_type, out, tl_element_get(t.from, t.from_type, in));
}

/* Turns each [height, width] matrix among `count` elements into [width, height]. */
static void transpose(void *to, talus_dtype to_type, const void *from, talus_dtype from_type, int64_t count,
                      int64_t height, int64_t width) {
    if (height == 1 || width == 1)
        tl_convert(to, to_type, from, from_type, count);
    else
        tl_share_out(count / (height * width), height * width, turn_matrices,
                     &(turning){to, to_type, from, from_type, height, width});
}

void tl_slot_pack(const tl_model *model, const tl_slot *slot, void *packed) {
    if (slot->role == TL_SLOT_TABLE) {
        for (int64_t i = tl_shape_count(&slot->shape) - 1; i >= 0; i--)
            tl_element_set(packed, slot->dtype, i, slot->table.values[i % slot->table.count]);
        return;
    }
    if (slot->role == TL_SLOT_GRADIENT) {
        memset(packed, 0, slot->bytes);
        return;
    }
    const tl_parameter *parameter = &model->parameters[slot->parameter];
    transpose(packed, slot->dtype, tensor_of(parameter, slot), model->dtype, parameter->count, parameter->channels,
              parameter->positions);
}

void tl_slot_unpack(tl_model *model, const tl_slot *slot, const void *packed) {
    const tl_parameter *parameter = &model->parameters[slot->parameter];
    transpose(tensor_of(parameter, slot), model->dtype, packed, slot->dtype, parameter->count, parameter->positions,
              parameter->channels);
}
