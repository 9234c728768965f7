/* Runs bound programs over tiles. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/kernels.h"
#include "ops/cpu/program.h"

static int64_t real_size(const tl_cpu_program *program) {
    return program->epilogue->real == TALUS_F32 ? sizeof(float) : sizeof(double);
}

static void *real_at(const tl_cpu_program *program, const void *data, int64_t index) {
    return (char *)data + index * real_size(program);
}

static tl_rows rows_at(const tl_cpu_program *program, const void *data, int64_t index, int64_t pitch) {
    return (tl_rows){real_at(program, data, index), pitch, false};
}

/* A division of 64 bits takes longer than a routine on a whole tile, on many processors. */
static int64_t remainder_of(int64_t index, int64_t extent) {
    if ((extent & (extent - 1)) == 0)
        return index & (extent - 1);
    return (index | extent) >> 32 ? index % extent : (uint32_t)index % (uint32_t)extent;
}

/* Points `place` at the tile's elements in `data`, if they lie there in rows. */
static bool find_in_place(const tl_cpu_program *program, const tl_access *access, const void *data, const tl_tile *tile,
                          tl_rows *place) {
    const struct tl_access_axis *axis = &access->axes[0];
    if (access->axis_count != 1 || axis->divisor != 1 || axis->stride != 1)
        return false;
    int64_t start = tile->first < axis->extent ? tile->first : remainder_of(tile->first, axis->extent);
    if (start + (tile->rows - 1) * tile->pitch + tile->columns <= axis->extent)
        *place = rows_at(program, data, start, tile->pitch);
    else if (start + tile->columns <= axis->extent &&
             (tile->pitch == axis->extent || remainder_of(tile->pitch, axis->extent) == 0))
        *place = rows_at(program, data, start, 0);
    else
        return false;
    return true;
}

/* Loads elements in runs that have one stride. A run ends where any axis but the fastest moves, or that one wraps. */
static void gather(const tl_cpu_program *program, const tl_input *input, const char *data, int64_t first, int64_t count,
                   void *to) {
    int64_t element_size = (int64_t)tl_dtype_size(input->value->dtype);
    for (int64_t done = 0; done < count;) {
        int64_t index = first + done, length = count - done, offset = 0, stride = 0;
        for (int i = 0; i < input->access.axis_count; i++) {
            const struct tl_access_axis *axis = &input->access.axes[i];
            int64_t position = axis->divisor == 1 ? index : index / axis->divisor;
            if (position >= axis->extent)
                position %= axis->extent;
            offset += position * axis->stride;
            stride += axis->divisor == 1 ? axis->stride : 0;
            length =
                tl_min(length, axis->divisor == 1 ? axis->extent - position : axis->divisor - index % axis->divisor);
        }
        program->epilogue->routines->load(real_at(program, to, done), data + offset * element_size,
                                          (int)input->value->dtype, stride, length);
        done += length;
    }
}

/* Where the fastest axis is short, as when a photo's channels are put last, it is quicker to load the places along it
 * one by one, and to interleave them. Gives whether that applies. */
static bool interleave(const tl_cpu_program *program, const tl_input *input, const char *data, int64_t first,
                       int64_t count, float *to) {
    enum { MOST = 512 };
    tl_input outer = *input;
    struct tl_access_axis fastest = {0};
    for (int i = 0; i < outer.access.axis_count; i++)
        fastest = outer.access.axes[i].divisor == 1 ? outer.access.axes[i] : fastest;
    int64_t ways = fastest.extent;
    if (program->epilogue->real != TALUS_F32 || ways < 2 || ways >= TL_ROUTINE_LANES ||
        count < ways * TL_ROUTINE_LANES || count / ways >= MOST)
        return false;
    outer.access.axis_count = 0;
    for (const struct tl_access_axis *axis = input->access.axes; axis < input->access.axes + input->access.axis_count;
         axis++) {
        if (axis->divisor > 1 && axis->divisor % ways != 0)
            return false;
        if (axis->divisor > 1)
            outer.access.axes[outer.access.axis_count++] =
                (struct tl_access_axis){axis->divisor / ways, axis->extent, axis->stride};
    }
    for (int64_t way = 0; way < ways; way++) {
        float loaded[MOST];
        int64_t offset = (first + way) % ways * fastest.stride, length = tl_ceil_div(count - way, ways);
        gather(program, &outer, data + offset * (int64_t)tl_dtype_size(input->value->dtype), (first + way) / ways,
               length, loaded);
        for (int64_t i = 0; i < length; i++)
            to[way + i * ways] = loaded[i];
    }
    return true;
}

/* Gives a term that has no arguments its place, which is a temporary to begin with. */
static void fetch(const tl_cpu_program *program, const tl_instruction *instruction, tl_tile tile, tl_rows *place) {
    const tl_term *term = &program->epilogue->node->terms[instruction->term];
    const tl_input *input = &program->epilogue->node->inputs[term->operand];
    const void *data = program->buffers[term->operand];
    if (instruction->may_stay && find_in_place(program, &input->access, data, &tile, place))
        return;
    if (tile.columns == tile.pitch) {
        tile.columns *= tile.rows;
        tile.rows = 1;
    }
    for (int64_t row = 0; row < tile.rows; row++) {
        void *to = real_at(program, place->data, row * place->pitch);
        int64_t first = tile.first + row * tile.pitch;
        if (term->code == TL_RANDOM)
            program->epilogue->routines->random(to, data, (uint32_t)term->number, term->first + first, tile.columns);
        else if (!interleave(program, input, data, first, tile.columns, to))
            gather(program, input, data, first, tile.columns, to);
    }
}

/* The tile's pitch is a multiple of the sums' width. */
static void add_to_sums(const tl_cpu_program *program, struct tl_store what, tl_tile tile) {
    int64_t width = program->epilogue->node->outputs[what.output].value->shape.dims[1];
    tl_rows from = program->places[what.term];
    for (int64_t column = remainder_of(tile.first, width), left = tile.columns; left > 0; column = 0) {
        int64_t count = tl_min(left, width - column);
        program->epilogue->routines->add_rows(program->sums + what.sum + column, &from, tile.rows, count);
        from.data = real_at(program, from.data, from.is_scalar ? 0 : count);
        left -= count;
    }
}

static void store(const tl_cpu_program *program, struct tl_store what, tl_tile tile) {
    const tl_routines *routines = program->epilogue->routines;
    const tl_rows *from = &program->places[what.term];
    talus_dtype dtype = program->epilogue->node->outputs[what.output].value->dtype;
    char *data = program->buffers[program->epilogue->node->input_count + what.output];
    if (dtype == program->epilogue->real) {
        tl_rows to = rows_at(program, data, tile.first, tile.pitch);
        routines->of_code[TL_COPY](&to, from, from, from, tile.rows, tile.columns);
        return;
    }
    if (tile.columns == tile.pitch && from->pitch == tile.pitch) {
        tile.columns *= tile.rows;
        tile.rows = 1;
    }
    int64_t size = (int64_t)tl_dtype_size(dtype), run = from->is_scalar ? TL_ROUTINE_LANES : tile.columns;
    for (int64_t row = 0; row < tile.rows; row++)
        for (int64_t column = 0; column < tile.columns; column += run)
            routines->store(data + (tile.first + row * tile.pitch + column) * size, (int)dtype,
                            real_at(program, from->data, row * from->pitch), tl_min(run, tile.columns - column));
}

static void prefetch(const tl_cpu_program *program, int64_t first, int64_t count) {
    for (int i = 0; i < program->stream_count; i++) {
        tl_element_stream stream = program->streams[i];
        for (int64_t byte = 0; byte < count * stream.element_size; byte += TL_CACHE_LINE)
            __builtin_prefetch(stream.data + first * stream.element_size + byte, 0, 2);
    }
}

/* The tile fits in a temporary. */
static void run_part(tl_cpu_program *program, tl_tile tile, tl_rows result) {
    const tl_cpu_epilogue *epilogue = program->epilogue;
    tl_rows *places = program->places;
    /* A share before each routine, so that memory is at work while that is. */
    int64_t wanted = tile.first + program->lookahead, end = program->lookahead ? wanted + tile.rows * tile.columns : 0;
    int64_t share =
        end ? tl_round_up((uint32_t)(end - wanted) / (uint32_t)program->pass_count + 1, TL_ROUTINE_LANES) : 0;
    for (int i = 0; i < program->instruction_count; i++) {
        const tl_instruction *instruction = &program->instructions[i];
        tl_rows *place = &places[instruction->term];
        if (instruction->code == TL_RESULT) {
            *place = result;
            continue;
        }
        if (instruction->code != TL_LOAD && wanted < end) {
            prefetch(program, wanted, tl_min(share, end - wanted));
            wanted += share;
        }
        if (instruction->output >= 0)
            *place = rows_at(program, program->buffers[epilogue->node->input_count + instruction->output], tile.first,
                             tile.pitch);
        else
            *place = rows_at(program, program->temporaries, instruction->temporary * program->capacity, tile.columns);
        if (instruction->code == TL_LOAD || instruction->code == TL_RANDOM)
            fetch(program, instruction, tile, place);
        else
            epilogue->routines->of_code[instruction->code](place, &places[instruction->arguments[0]],
                                                           &places[instruction->arguments[1]],
                                                           &places[instruction->arguments[2]], tile.rows, tile.columns);
    }
    if (wanted < end)
        prefetch(program, wanted, end - wanted);
    for (int i = 0; i < program->store_count; i++)
        if (epilogue->node->outputs[program->stores[i].output].is_summed)
            add_to_sums(program, program->stores[i], tile);
        else
            store(program, program->stores[i], tile);
}

void tl_cpu_program_run(tl_cpu_program *program, tl_tile tile, const void *result, int64_t result_pitch) {
    if (tile.columns <= 0)
        return;
    int64_t width = tl_min(tile.columns, program->capacity);
    int64_t height = tile.rows * width <= program->capacity ? tile.rows : (uint32_t)program->capacity / (uint32_t)width;
    for (int64_t row = 0; row < tile.rows; row += height) {
        for (int64_t column = 0; column < tile.columns; column += width) {
            tl_tile part = {tile.first + row * tile.pitch + column, tile.pitch, tl_min(height, tile.rows - row),
                            tl_min(width, tile.columns - column)};
            run_part(program, part,
                     result ? rows_at(program, result, row * result_pitch + column, result_pitch) : (tl_rows){0});
        }
    }
}

const tl_cpu_epilogue *tl_cpu_epilogue_prepare(const tl_site *site) {
    const tl_routines *routines =
        site->real == TALUS_F64 ? &tl_routines_f64 : TL_FOR_ISA(tl_routines, site->device->isa);
    return tl_arena_copy(site->arena, &(tl_cpu_epilogue){site->node, routines, site->real}, sizeof(tl_cpu_epilogue));
}

void tl_cpu_epilogue_apply(const tl_cpu_epilogue *epilogue, void *const *buffers, int64_t first, int64_t count,
                           const void *result) {
    if (count <= 0)
        return;
    tl_cpu_program program;
    tl_cpu_program_bind(&program, epilogue, buffers);
    tl_cpu_program_run(&program, (tl_tile){first, count, 1, count}, result, count);
}
