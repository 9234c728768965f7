/* LSTM. Each direction is an lstm layer; the reverse one reads and writes its steps backwards. */
#include "formats/onnx/import/import.h"

#include <string.h>

enum { X, INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES, LENGTHS, FIRST_STATE, FIRST_CELL, PEEPHOLES };
enum { GATES = 4 };

/* One direction's rows, of `width` each, from ONNX's gates i, o, f, g to PyTorch's i, f, g, o. The `parts` of a bias
 * are added. */
static tl_onnx_value gates_of(tl_onnx_import *in, int input, int direction, int directions, int64_t width, int parts) {
    static const int sources[GATES] = {0, 2, 3, 1};
    tl_onnx_value stored = tl_onnx_constant_input(in, input), made;
    int64_t gate = tl_onnx_count(&stored) / ((int64_t)directions * parts * GATES);
    if (gate * directions * parts * GATES != tl_onnx_count(&stored) ||
        gate / width != tl_onnx_integer(in, "hidden_size", 0))
        return tl_onnx_invalid(in, "its weights do not suit its input and its hidden size");
    double *elements = tl_onnx_new_constant(in, TALUS_F64, TL_SHAPE(GATES * gate), &made);
    for (int64_t i = 0; elements && i < GATES * gate; i++)
        for (int part = 0; part < parts; part++)
            elements[i] +=
                tl_onnx_element(&stored, ((direction * parts + part) * GATES + sources[i / gate]) * gate + i % gate);
    /* talus's own exports name the table after the parameter. */
    const char *suffix = stored.stored_name ? strstr(stored.stored_name, "_iofg") : NULL;
    if (suffix && suffix - stored.stored_name < 2 * TL_MAX_NAME)
        made.stored_name =
            tl_arena_format(&in->file->arena, "%.*s", (int)(suffix - stored.stored_name), stored.stored_name);
    return made;
}

static void check_is_plain(tl_onnx_import *in, int64_t steps) {
    static const char *const usual[] = {"Sigmoid", "Tanh", "Tanh"};
    const TlPb__Attribute *activations = tl_onnx_attribute(in, "activations");
    bool is_usual = !tl_onnx_attribute(in, "clip") && !tl_onnx_integer(in, "input_forget", 0);
    for (size_t i = 0; activations && i < activations->n_texts; i++)
        is_usual = is_usual && strcmp(activations->texts[i], usual[i % 3]) == 0;
    if (!is_usual)
        tl_onnx_lacks(in, "an LSTM with clipping, coupled gates or other activations");
    for (int input = LENGTHS; input <= PEEPHOLES; input++) {
        tl_onnx_value given = tl_onnx_has_input(in, input) ? tl_onnx_input(in, input) : (tl_onnx_value){0};
        if (tl_onnx_has_input(in, input) && !tl_onnx_is_all(in, &given, input == LENGTHS ? (double)steps : 0))
            tl_onnx_lacks(in,
                          "an LSTM with peepholes, sequences of several lengths, or a first state other than zeros");
    }
}

/* From [batch, features, steps] to [batch, units, steps]. */
static tl_onnx_value run_forwards(tl_onnx_import *in, tl_onnx_value x, int direction, int directions) {
    int64_t units = tl_onnx_integer(in, "hidden_size", 0), features = x.shape.dims[1];
    bool has_bias = tl_onnx_has_input(in, BIASES);
    json_t *keys = json_pack("{s:s, s:I, s:b}", "type", "lstm", "units", (json_int_t)units, "bias", has_bias);
    x = tl_onnx_apply_to_image(in, x, keys, TL_SHAPE(units, x.shape.dims[2]));
    if (in->status != TALUS_OK)
        return x;
    tl_onnx_store(in, x.layer, "weight_ih", gates_of(in, INPUT_WEIGHTS, direction, directions, features, 1),
                  TL_SHAPE(GATES * units, features));
    tl_onnx_store(in, x.layer, "weight_hh", gates_of(in, RECURRENT_WEIGHTS, direction, directions, units, 1),
                  TL_SHAPE(GATES * units, units));
    if (has_bias)
        tl_onnx_store(in, x.layer, "bias", gates_of(in, BIASES, direction, directions, 1, 2), TL_SHAPE(GATES * units));
    x.is_learned = true;
    return x;
}

/* From parts of [batch, units, steps] to [batch, directions, units, steps]. */
static tl_onnx_value by_direction(tl_onnx_import *in, const tl_onnx_value *parts, int directions) {
    tl_onnx_value x = directions > 1 ? tl_onnx_joined(in, parts, directions, 1) : parts[0];
    x.shape = TL_SHAPE(1, directions, parts[0].shape.dims[1], parts[0].shape.dims[2]);
    return x;
}

static tl_onnx_value import_lstm(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, X), all[2], last[2];
    if (x.shape.rank != 3)
        return tl_onnx_invalid(in, "its input has not 3 axes");
    bool batch_first = tl_onnx_integer(in, "layout", 0);
    const char *way = tl_onnx_word(in, "direction", "forward");
    int directions = strcmp(way, "bidirectional") == 0 ? 2 : 1;
    x = tl_onnx_transposed(in, x, batch_first ? (int[]){0, 2, 1} : (int[]){1, 2, 0});
    int64_t steps = x.shape.dims[2];
    check_is_plain(in, steps);
    tl_span backwards = {steps - 1, steps, -1};
    for (int i = 0; i < directions; i++) {
        bool reverses = i == 1 || strcmp(way, "reverse") == 0;
        all[i] = run_forwards(in, reverses ? tl_onnx_sliced(in, x, 2, backwards) : x, i, directions);
        last[i] = tl_onnx_sliced(in, all[i], 2, (tl_span){steps - 1, 1, 1});
        all[i] = reverses ? tl_onnx_sliced(in, all[i], 2, backwards) : all[i];
    }
    tl_onnx_value state = by_direction(in, last, directions);
    state.shape.rank = 3;
    tl_onnx_set_output(in, 1, tl_onnx_moved(in, state, 0, !batch_first));
    return tl_onnx_transposed(in, by_direction(in, all, directions),
                              batch_first ? (int[]){0, 3, 1, 2} : (int[]){3, 1, 0, 2});
}

const tl_onnx_operation tl_onnx_sequences[] = {{"LSTM", import_lstm, NULL}, {0}};
