#include "train/bench_data.h"

#include "core/os/team.h"
#include "core/random.h"

#include <math.h>
#include <string.h>

enum { MOST_BATCHES = 16, DATA_BYTES = 8 << 20, DATA_STREAM = 0x7A105 };

typedef struct generating {
    const tl_model_column *column;
    uint64_t index;
    void *data;
} generating;

/* Uniform labels; 0 or 1 for other targets and for indices; and otherwise normal numbers (Box and Muller). */
static void generate(tl_range range, void *context) {
    const generating *job = context;
    for (int64_t i = range.begin; i < range.end; i++) {
        talus_random_block block = tl_random_words(0, DATA_STREAM, job->index, (uint64_t)i);
        if (job->column->has_classes)
            ((int32_t *)job->data)[i] = (int32_t)(block.word[0] % job->column->classes);
        else if (job->column->is_exact || job->column->measure >= 0)
            ((float *)job->data)[i] = (float)(block.word[0] % 2);
        else
            ((float *)job->data)[i] = sqrtf(-2 * logf(1 - talus_unit_interval(block.word[0]))) *
                                      cosf(2 * (float)M_PI * talus_unit_interval(block.word[1]));
    }
}

talus_status tl_generate_items(const tl_target *target, const tl_model *network, int64_t batch, bool trains,
                               tl_items *items) {
    int columns = trains ? network->column_count : network->input_count;
    double batch_bytes = 0;
    for (int i = 0; i < columns; i++)
        batch_bytes += (double)batch * (double)tl_shape_count(&network->columns[i].shape) * sizeof(float);
    TL_TRY(tl_target_check_bytes(target, network, batch, batch_bytes));
    int64_t count = batch * (trains ? (int64_t)fmax(1, fmin(MOST_BATCHES, DATA_BYTES / batch_bytes)) : 1);
    *items = (tl_items){.count = count, .column_count = columns, .resident = true};
    for (int i = 0; i < columns; i++) {
        const tl_model_column *column = &network->columns[i];
        tl_shape shape = {column->shape.rank + 1, {count}};
        memcpy(shape.dims + 1, column->shape.dims, (size_t)column->shape.rank * sizeof *shape.dims);
        items->framed[i] = true;
        TL_TRY(tl_array_create(column->has_classes ? TALUS_I32 : TALUS_F32, &shape, &items->columns[i]));
        tl_share_out(tl_shape_count(&shape), 1, generate, &(generating){column, (uint64_t)i, items->columns[i].data});
    }
    return TALUS_OK;
}
