#include "core/dtype.h"

#include "core/portable.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[TL_DTYPE_COUNT] = {
    [TALUS_F32] = {"f32", 4}, [TALUS_F64] = {"f64", 8}, [TALUS_BF16] = {"bf16", 2}, [TALUS_F16] = {"f16", 2},
    [TALUS_U8] = {"u8", 1},   [TALUS_I8] = {"i8", 1},   [TALUS_U16] = {"u16", 2},   [TALUS_I16] = {"i16", 2},
    [TALUS_U32] = {"u32", 4}, [TALUS_I32] = {"i32", 4}, [TALUS_U64] = {"u64", 8},   [TALUS_I64] = {"i64", 8},
};

size_t tl_dtype_size(talus_dtype dtype) {
    return types[dtype].size;
}

const char *tl_dtype_name(talus_dtype dtype) {
    return types[dtype].name;
}

bool tl_dtype_is_float(talus_dtype dtype) {
    return dtype == TALUS_F32 || dtype == TALUS_F64 || dtype == TALUS_BF16 || dtype == TALUS_F16;
}

/* Rounds once, to a 16-bit float with that many fraction bits; going through f32 would round twice. */
static uint16_t to_16_bits(double value, int fraction_bits) {
    int infinity = 0x7FFF >> fraction_bits << fraction_bits, lowest_exponent = 2 - (1 << (14 - fraction_bits));
    if (isnan(value))
        return 0x7FFF;
    int sign = signbit(value) ? 0x8000 : 0;
    if (isinf(value))
        return (uint16_t)(sign | infinity);
    int exponent = value == 0 || ilogb(value) < lowest_exponent ? lowest_exponent : ilogb(value);
    /* The significand's leading one, and any carry from rounding, add themselves to the exponent field. */
    int bits =
        ((exponent - lowest_exponent) << fraction_bits) + (int)rint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

static int64_t to_integer(double value, int64_t low, int64_t high) {
    if (isnan(value))
        return 0;
    if (value >= (double)high)
        return high;
    return value <= (double)low ? low : (int64_t)rint(value);
}

static uint64_t to_u64(double value) {
    if (value >= 0x1p64)
        return UINT64_MAX;
    return value > 0 ? (uint64_t)rint(value) : 0;
}

double tl_element_get(const void *data, talus_dtype dtype, int64_t index) {
    switch (dtype) {
    case TALUS_F32: return ((const float *)data)[index];
    case TALUS_F64: return ((const double *)data)[index];
    case TALUS_BF16: return tl_from_bf16(((const uint16_t *)data)[index]);
    case TALUS_F16: return tl_from_f16(((const uint16_t *)data)[index]);
    case TALUS_U8: return ((const uint8_t *)data)[index];
    case TALUS_I8: return ((const int8_t *)data)[index];
    case TALUS_U16: return ((const uint16_t *)data)[index];
    case TALUS_I16: return ((const int16_t *)data)[index];
    case TALUS_U32: return ((const uint32_t *)data)[index];
    case TALUS_I32: return ((const int32_t *)data)[index];
    case TALUS_U64: return (double)((const uint64_t *)data)[index];
    case TALUS_I64: return (double)((const int64_t *)data)[index];
    }
    return NAN;
}

void tl_element_set(void *data, talus_dtype dtype, int64_t index, double value) {
    switch (dtype) {
    case TALUS_F32: ((float *)data)[index] = (float)value; break;
    case TALUS_F64: ((double *)data)[index] = value; break;
    case TALUS_BF16: ((uint16_t *)data)[index] = to_16_bits(value, 7); break;
    case TALUS_F16: ((uint16_t *)data)[index] = to_16_bits(value, 10); break;
    case TALUS_U8: ((uint8_t *)data)[index] = (uint8_t)to_integer(value, 0, UINT8_MAX); break;
    case TALUS_I8: ((int8_t *)data)[index] = (int8_t)to_integer(value, INT8_MIN, INT8_MAX); break;
    case TALUS_U16: ((uint16_t *)data)[index] = (uint16_t)to_integer(value, 0, UINT16_MAX); break;
    case TALUS_I16: ((int16_t *)data)[index] = (int16_t)to_integer(value, INT16_MIN, INT16_MAX); break;
    case TALUS_U32: ((uint32_t *)data)[index] = (uint32_t)to_integer(value, 0, UINT32_MAX); break;
    case TALUS_I32: ((int32_t *)data)[index] = (int32_t)to_integer(value, INT32_MIN, INT32_MAX); break;
    case TALUS_U64: ((uint64_t *)data)[index] = to_u64(value); break;
    case TALUS_I64: ((int64_t *)data)[index] = to_integer(value, INT64_MIN, INT64_MAX); break;
    }
}

void tl_convert(void *to, talus_dtype to_type, const void *from, talus_dtype from_type, int64_t count) {
    if (to_type == from_type && count > 0) {
        memmove(to, from, (size_t)count * tl_dtype_size(to_type));
    } else if (to_type == TALUS_BF16 && from_type == TALUS_F32) { /* a model's weights, at every start */
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = tl_to_bf16(((const float *)from)[i]);
    } else if (to_type == TALUS_F16 && from_type == TALUS_F32) {
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = tl_to_f16(((const float *)from)[i]);
    } else {
        for (int64_t i = 0; i < count; i++)
            tl_element_set(to, to_type, i, tl_element_get(from, from_type, i));
    }
}
