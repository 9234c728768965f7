/* The plain numbers that fill most tables, read inline: this is where the time of reading one goes. The text
 * must have TL_SCAN_SLACK readable bytes after its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TL_MOST_DIGITS = 19, TL_LARGEST_EXACT_POWER = 22, TL_SCAN_SLACK = 8 };

/* digits * 10 ^ exponent, correctly rounded. */
double tl_decimal_exactly(uint64_t digits, int exponent);

/* Appends the digits at `at` to `*digits`. */
static inline const char *tl_scan_digits(const char *at, uint64_t *digits) {
    for (unsigned digit; (digit = (unsigned)(unsigned char)*at - '0') < 10; at++)
        *digits = *digits * 10 + digit;
    return at;
}

#define TL_EACH_BYTE UINT64_C(0x0101010101010101)

/* Eight bytes, with each digit's value in its place. */
static inline uint64_t tl_digit_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word ^ '0' * TL_EACH_BYTE;
}

/* The top bit of the first byte that is no digit, and of others after it. */
static inline uint64_t tl_other_than_digits(uint64_t word) {
    return ((word + (0x80 - 10) * TL_EACH_BYTE) | word) & 0x80 * TL_EACH_BYTE;
}

static inline uint32_t tl_eight_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU; /* pairs, then fours, then all eight */
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* As tl_scan_digits, eight at a time, which is faster for the many of a fraction. */
static inline const char *tl_scan_many_digits(const char *at, uint64_t *digits) {
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; at += count) {
        uint64_t word = tl_digit_word(at), others = tl_other_than_digits(word);
        count = others ? __builtin_ctzll(others) / 8 : 8;
        *digits = *digits * powers[count] + tl_eight_digits(word << (32 - 4 * count) << (32 - 4 * count));
    }
    return at;
}

static inline double tl_decimal(uint64_t digits, int exponent, bool exact) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (exponent < -2 * TL_LARGEST_EXACT_POWER || exponent > TL_LARGEST_EXACT_POWER ||
        (exact && (digits >> 53 || exponent < -TL_LARGEST_EXACT_POWER)))
        return tl_decimal_exactly(digits, exponent);
    if (exponent < -TL_LARGEST_EXACT_POWER)
        return (double)digits / powers[TL_LARGEST_EXACT_POWER] / powers[-exponent - TL_LARGEST_EXACT_POWER];
    return exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
}

static inline double tl_with_sign(double magnitude, bool negative) {
    static const double signs[] = {1, -1}; /* a branch would be mispredicted half the time */
    return signs[negative] * magnitude;
}

/* Gives the end of the exponent at `at`, or NULL if it is malformed. */
static inline const char *tl_scan_exponent(const char *at, int *exponent) {
    if ((*at | ' ') != 'e')
        return at;
    uint64_t power = 0;
    const char *first = at + 1 + (at[1] == '-' || at[1] == '+'), *end = tl_scan_digits(first, &power);
    if (end == first || end - first > 4)
        return NULL;
    *exponent += at[1] == '-' ? -(int)power : (int)power;
    return end;
}

/* Whether `length` bytes are a number of up to 8 digits and marks, such as -12.5. No branch depends on its length. */
static inline bool tl_read_short_number(const char *at, size_t length, char decimal, double *number) {
    static const double divisors[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
    bool negative = *at == '-';
    length -= (size_t)negative;
    if (length - 1 >= sizeof(uint64_t))
        return false;
    uint64_t word = tl_digit_word(at + negative) << (64 - 8 * length), others = tl_other_than_digits(word);
    if (!others) {
        *number = tl_with_sign(tl_eight_digits(word), negative);
        return true;
    }
    unsigned mark = (unsigned)__builtin_ctzll(others) / 8;
    if ((others & (others - 1)) || (char)(word >> 8 * mark ^ '0') != decimal || length == 1)
        return false;
    uint64_t before = (others >> 7) - 1, after = ~(others | (others - 1));
    *number = tl_with_sign(tl_eight_digits((word & before) << 8 | (word & after)), negative) / divisors[mark];
    return true;
}

/* Reads a number such as -12.5e3 of up to TL_MOST_DIGITS digits. Gives its end, or NULL. */
__attribute__((always_inline)) static inline const char *tl_scan_number(const char *at, char decimal, bool exact,
                                                                        double *number) {
    bool negative = *at == '-';
    uint64_t digits = 0;
    const char *first = at + negative;
    at = tl_scan_digits(first, &digits);
    ptrdiff_t count = at - first;
    int exponent = 0;
    if (*at == decimal) {
        const char *fraction = at + 1;
        at = tl_scan_many_digits(fraction, &digits);
        count += at - fraction;
        exponent = (int)(fraction - at);
    }
    if (count == 0 || count > TL_MOST_DIGITS || !(at = tl_scan_exponent(at, &exponent)))
        return NULL;
    *number = tl_with_sign(exponent == 0 ? (double)digits : tl_decimal(digits, exponent, exact), negative);
    return at;
}
