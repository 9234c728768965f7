/* Numbers as spreadsheets and people write them. */
#include "core/csv/number.h"

#include "core/csv/cells.h"
#include "core/numbers.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400 };

/* Each in UTF-8, and then in Windows-1252. */
static const char *const minus_signs[] = {"-", "\xE2\x88\x92", NULL};
static const char *const spaces[] = {" ", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xA0", NULL};
static const char *const apostrophes[] = {"'", "\xE2\x80\x99", "\x92", NULL};
static const char *const currencies[] = {"$", "\xE2\x82\xAC", "\xC2\xA3", "\xC2\xA5", "\x80", "\xA3", NULL};

/* Works in long double, whose extra bits settle the rounding of all but about one number in a hundred. */
static bool round_by_wider(uint64_t digits, int exponent, double *number) {
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                         1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                         1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L}; /* all exact */
    if (LDBL_MANT_DIG < 64 || abs(exponent) > DBL_MAX_10_EXP - TL_MOST_DIGITS - 1)
        return false;
    long double wide = (long double)digits, error = LDBL_EPSILON;
    for (int left = abs(exponent); left > 0; left -= TL_LENGTH(powers) - 1) {
        long double power = powers[tl_min(left, TL_LENGTH(powers) - 1)];
        wide = exponent < 0 ? wide / power : wide * power;
        error += LDBL_EPSILON;
    }
    *number = (double)(wide - wide * error);
    return *number == (double)(wide + wide * error);
}

/* With no decimal mark in it, the text means the same in every locale. */
double tl_decimal_exactly(uint64_t digits, int exponent) {
    double number;
    if (round_by_wider(digits, exponent, &number))
        return number;
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
    return strtod(text, NULL);
}

static bool accept(const char **at, const char *const *words) {
    for (; *words; words++)
        if (strncmp(*at, *words, strlen(*words)) == 0) {
            *at += strlen(*words);
            return true;
        }
    return false;
}

typedef struct decimal {
    uint64_t digits;
    int count, exponent;
} decimal;

/* Gives how many digits there were. Those beyond what 64 bits hold count as zeros. */
static int take_digits(const char **at, decimal *number, bool is_fraction) {
    const char *first = *at;
    for (; isdigit((unsigned char)**at); ++*at) {
        bool is_kept = number->count < TL_MOST_DIGITS;
        if (is_kept) {
            number->digits = number->digits * 10 + (uint64_t)(**at - '0');
            number->count += number->digits > 0;
        }
        number->exponent += !is_kept - is_fraction;
    }
    return (int)(*at - first);
}

static bool take_group(const char **at, const tl_dialect *dialect, decimal *number) {
    const char *next = *at, *const mark[] = {dialect->decimal == '.' ? "," : ".", NULL};
    if (!accept(&next, spaces) && !accept(&next, apostrophes) && !(dialect->has_grouping && accept(&next, mark)))
        return false;
    if (strspn(next, "0123456789") != 3)
        return false;
    *at = next;
    return take_digits(at, number, false);
}

static double read_amount(const char *at, const tl_dialect *dialect) {
    bool in_brackets = *at == '('; /* an accountant's minus */
    at += in_brackets || *at == '+';
    bool negative = in_brackets || accept(&at, minus_signs);
    if (accept(&at, currencies)) {
        accept(&at, spaces);
        negative = negative || accept(&at, minus_signs);
    }
    decimal number = {0};
    int whole = take_digits(&at, &number, false), fraction = 0;
    while (whole <= 3 && number.digits > 0 && take_group(&at, dialect, &number))
        ;
    if (*at == dialect->decimal) {
        at++;
        fraction = take_digits(&at, &number, true);
    }
    if (whole + fraction == 0 || !(at = tl_scan_exponent(at, &number.exponent)))
        return NAN;
    accept(&at, spaces);
    if (accept(&at, (const char *[]){"%", NULL}))
        number.exponent -= 2;
    else
        accept(&at, currencies);
    if (strcmp(at, in_brackets ? ")" : "") != 0)
        return NAN;
    return (negative ? -1 : 1) * tl_decimal(number.digits, number.exponent, dialect->exact);
}

double tl_cell_number(const char *text, size_t length, const tl_dialect *dialect) {
    char copy[LONGEST_NUMBER + TL_SCAN_SLACK];
    if (length == 0 || length > LONGEST_NUMBER || (unsigned)((*text | ' ') - 'a') < 26 || memchr(text, '\0', length))
        return NAN;
    memcpy(copy, text, length);
    memset(copy + length, 0, TL_SCAN_SLACK);
    return read_amount(copy, dialect);
}

bool tl_cell_any_number(const tl_cell *cell, double *number) {
    static const tl_cell words[] = {
        {"nan", 3, NAN}, {"inf", 3, INFINITY}, {"-inf", 4, -INFINITY}, {"true", 4, 1}, {"false", 5, 0}};
    *number = cell->number;
    for (int i = 0; !isfinite(*number) && i < TL_LENGTH(words); i++)
        if (cell->length == words[i].length && strncasecmp(cell->text, words[i].text, cell->length) == 0) {
            *number = words[i].number;
            return true;
        }
    return isfinite(*number);
}

double tl_text_number(const char *text) {
    return tl_cell_number(text, strlen(text), &(tl_dialect){.decimal = '.', .exact = true});
}

bool tl_cell_is_missing(const tl_cell *cell) {
    static const char *const words[] = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-"};
    for (int i = 0; i < TL_LENGTH(words); i++)
        if (cell->length == strlen(words[i]) && strncasecmp(cell->text, words[i], cell->length) == 0)
            return true;
    return false;
}

void tl_cell_write_number(tl_text *table, double number, bool is_f32) {
    if (!isfinite(number)) {
        tl_text_printf(table, "%s", isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[48];
    for (int digits = is_f32 ? 7 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        double read = strtod(text, NULL);
        if (is_f32 ? (float)read == (float)number : read == number)
            break;
    }
    char *comma = strchr(text, ','); /* from the host program's locale */
    if (comma)
        *comma = '.';
    tl_text_append(table, text, strlen(text));
}
