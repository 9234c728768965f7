#include "core/arrays/mtx_scan.h"

#include "core/csv/number.h"
#include "core/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { WINDOW_BYTES = 128 << 10, LONGEST_LINE = 256 << 20, LONGEST_NUMBER = 1100 };

static const char title[] = "MatrixMarket", byte_order_mark[] = "\xEF\xBB\xBF";

/* The last two are the bytes of a no-break space, as text from a web page has. */
static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\xC2' || c == '\xA0';
}

static bool is_break(char c) {
    return c == '\n' || c == '\r';
}

/* Where the banner's first word ends, or 0. */
static size_t title_end(tl_bytes start) {
    const char *text = start.data;
    size_t at = tl_bytes_begin_with(start, byte_order_mark) ? strlen(byte_order_mark) : 0, marks = 0;
    for (; at < start.size && (is_blank(text[at]) || is_break(text[at]) || text[at] == '%'); at++)
        marks += text[at] == '%';
    size_t end = at + strlen(title);
    return marks && end <= start.size && strncasecmp(text + at, title, strlen(title)) == 0 ? end : 0;
}

bool tl_mtx_recognise(tl_bytes start) {
    return title_end(start) > 0;
}

static talus_status pad_window(tl_mtx *file) {
    tl_text_append(&file->window, (const char[TL_SCAN_SLACK]){0}, TL_SCAN_SLACK);
    if (file->window.failed)
        return tl_out_of_memory();
    file->window.length -= TL_SCAN_SLACK;
    file->word = file->end = file->window.data;
    file->limit = file->window.data + file->window.length;
    return TALUS_OK;
}

static void drop_what_was_read(tl_mtx *file) {
    tl_text *window = &file->window;
    if (window->data) {
        window->length -= (size_t)(file->end - window->data);
        memmove(window->data, file->end, window->length);
    }
}

talus_status tl_mtx_take_rest(tl_mtx *file) {
    drop_what_was_read(file);
    if (!file->has_all)
        TL_TRY(tl_source_take_rest(file->source, &file->window));
    file->has_all = true;
    return pad_window(file);
}

static talus_status refill(tl_mtx *file) {
    drop_what_was_read(file);
    while (file->window.length < LONGEST_LINE) {
        size_t got;
        char *piece = tl_text_extend(&file->window, WINDOW_BYTES);
        TL_TRY(piece ? tl_source_read_some(file->source, piece, WINDOW_BYTES, &got) : tl_out_of_memory());
        file->window.length -= WINDOW_BYTES - got;
        TL_TRY(pad_window(file));
        file->has_all = got < WINDOW_BYTES;
        if (file->has_all)
            return tl_source_finish(file->source);
        const char *first = file->limit - got;
        for (file->limit -= file->limit[-1] == '\r'; file->limit > first; file->limit--) /* its \n may be to come */
            if (is_break(file->limit[-1]))
                return TALUS_OK;
    }
    return tl_fail(TALUS_BAD_INPUT, "%s: line %lld is longer than the limit of %s; check that it is the right file",
                   file->source->name, file->line, tl_bytes_label(LONGEST_LINE).text);
}

void tl_mtx_advance_in_line(tl_mtx *file) {
    const char *at = file->end;
    while (at < file->limit && is_blank(*at))
        at++;
    if (at < file->limit && *at == '%')
        while (at < file->limit && !is_break(*at))
            at++;
    for (file->word = at; at < file->limit && !is_blank(*at) && !is_break(*at);)
        at++;
    file->end = at;
}

talus_status tl_mtx_advance(tl_mtx *file) {
    for (tl_mtx_advance_in_line(file); file->word == file->end; tl_mtx_advance_in_line(file)) {
        if (file->end < file->limit) {
            file->end += file->end[0] == '\r' && file->end[1] == '\n' ? 2 : 1;
            file->line++;
        } else if (file->has_all) {
            break;
        } else {
            TL_TRY(refill(file));
        }
    }
    return TALUS_OK;
}

static bool spells(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

static bool is_word(const tl_mtx *file, const char *word) {
    return spells(file->word, file->end, word);
}

talus_status tl_mtx_refuse_word(const tl_mtx *file, const char *wanted) {
    const char *name = file->source->name;
    if (file->word == file->limit)
        return tl_fail(TALUS_BAD_INPUT, "%s: is cut short: line %lld lacks %s; copy or fetch it again", name,
                       file->line, wanted);
    if (file->word == file->end)
        return tl_fail(TALUS_BAD_INPUT, "%s: line %lld ends where talus needs %s; correct it", name, file->line,
                       wanted);
    return tl_fail(TALUS_BAD_INPUT, "%s: line %lld: \"%.*s\" stands where talus needs %s; correct it", name, file->line,
                   (int)tl_min(file->end - file->word, 60), file->word, wanted);
}

/* Fortran writes D for E, and no letter at all before a signed exponent of three digits. */
static bool read_exponent(const char *at, const char *end, long *exponent) {
    *exponent = 0;
    if (at == end)
        return true;
    bool has_letter = (*at | ' ') == 'e' || (*at | ' ') == 'd', negative = at[has_letter] == '-';
    const char *digits = at + has_letter + (negative || at[has_letter] == '+');
    if (digits == at || digits >= end || (!has_letter && end - digits != 3))
        return false;
    for (at = digits; at < end && isdigit((unsigned char)*at); at++)
        *exponent = tl_min(*exponent * 10 + (*at - '0'), 100000);
    *exponent *= negative ? -1 : 1;
    return at == end;
}

/* strtod gets it without a decimal mark, so that the locale does not matter. */
static bool read_magnitude(const char *at, const char *end, double *magnitude) {
    char text[LONGEST_NUMBER + 32];
    int length = 0, whole = -1;
    for (; at < end && length < LONGEST_NUMBER; at++)
        if (isdigit((unsigned char)*at))
            text[length++] = *at;
        else if (*at == '.' && whole < 0)
            whole = length;
        else
            break;
    long exponent;
    if (length == 0 || !read_exponent(at, end, &exponent))
        return false;
    snprintf(text + length, sizeof text - (size_t)length, "e%ld", exponent - (whole < 0 ? 0 : length - whole));
    *magnitude = strtod(text, NULL);
    return true;
}

static bool read_number(const tl_mtx *file, double *real) {
    if (file->word == file->end)
        return false;
    if (tl_scan_number(file->word, '.', true, real) == file->end)
        return true;
    const char *at = file->word + (*file->word == '-' || *file->word == '+');
    if (spells(at, file->end, "inf") || spells(at, file->end, "infinity"))
        *real = INFINITY;
    else if (spells(at, file->end, "nan"))
        *real = NAN;
    else if (!read_magnitude(at, file->end, real))
        return false;
    *real = *file->word == '-' ? -*real : *real;
    return true;
}

talus_status tl_mtx_real(const tl_mtx *file, double *real) {
    return read_number(file, real) ? TALUS_OK : tl_mtx_refuse_word(file, "a number");
}

talus_status tl_mtx_integer(const tl_mtx *file, int64_t least, const char *wanted, int64_t *integer) {
    int sign = *file->word == '-' ? -1 : 1;
    const char *digit = file->word + (*file->word == '-' || *file->word == '+');
    bool is_valid = digit < file->end;
    for (*integer = 0; is_valid && digit < file->end; digit++)
        is_valid = *digit >= '0' && *digit <= '9' && !__builtin_mul_overflow(*integer, 10, integer) &&
                   !__builtin_add_overflow(*integer, sign * (*digit - '0'), integer);
    double real; /* numpy.savetxt and MATLAB write 3 as 3.0e+00 */
    if (!is_valid && read_number(file, &real) && fabs(real) < 0x1p53 && real == floor(real)) {
        *integer = (int64_t)real;
        is_valid = true;
    }
    return is_valid && *integer >= least ? TALUS_OK : tl_mtx_refuse_word(file, wanted);
}

talus_status tl_mtx_end_line(tl_mtx *file) {
    tl_mtx_advance_in_line(file);
    return file->word == file->end ? TALUS_OK : tl_mtx_refuse_word(file, "the end of the line");
}

static talus_status refuse_complex(const tl_mtx *file) {
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: line %lld: \"%.*s\" stands where talus needs a real matrix; write A + iB as the real "
                   "[A -B; B A]",
                   file->source->name, file->line, (int)(file->end - file->word), file->word);
}

static talus_status read_keyword(tl_mtx *file, const char *const *words, const char *wanted, int *index) {
    tl_mtx_advance_in_line(file);
    for (*index = 0; words[*index]; ++*index)
        if (is_word(file, words[*index]))
            return TALUS_OK;
    bool is_complex = is_word(file, "complex") || is_word(file, "hermitian");
    return is_complex ? refuse_complex(file) : tl_mtx_refuse_word(file, wanted);
}

static talus_status read_banner(tl_mtx *file) {
    static const char *const objects[] = {"matrix", NULL}, *const forms[] = {"array", "coordinate", NULL};
    static const char *const fields[] = {"real", "integer", "pattern", "double", "unsigned-integer", NULL};
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", NULL};
    for (size_t i = 0, end = title_end(file->source->start); i < end; i++)
        file->line += *file->end++ == '\n';
    int object, form, field, symmetry;
    TL_TRY(read_keyword(file, objects, "\"matrix\"", &object));
    TL_TRY(read_keyword(file, forms, "\"coordinate\" or \"array\"", &form));
    TL_TRY(read_keyword(file, fields, "\"real\", \"integer\" or \"pattern\"", &field));
    file->is_sparse = form == 1;
    file->field = (tl_mtx_field)(field % 3);
    if (!file->is_sparse && file->field == TL_MTX_PATTERN)
        return tl_mtx_refuse_word(file, "\"real\" or \"integer\"");
    TL_TRY(read_keyword(file, symmetries, "\"general\", \"symmetric\" or \"skew-symmetric\"", &symmetry));
    file->symmetry = (tl_mtx_symmetry)symmetry;
    return tl_mtx_end_line(file);
}

static talus_status read_sizes(tl_mtx *file) {
    TL_TRY(tl_mtx_advance(file));
    TL_TRY(tl_mtx_integer(file, 0, "the number of rows", &file->rows));
    TL_TRY(tl_mtx_advance(file));
    TL_TRY(tl_mtx_integer(file, 0, "the number of columns", &file->columns));
    if (file->is_sparse) {
        tl_mtx_advance_in_line(file);
        TL_TRY(tl_mtx_integer(file, 0, "the number of entries", &file->entries));
    }
    if (file->symmetry != TL_MTX_GENERAL && file->rows != file->columns)
        return tl_damaged(file->source, "it is said to have a symmetry, but line %lld makes it %lldx%lld", file->line,
                          (long long)file->rows, (long long)file->columns);
    return TALUS_OK;
}

/* The third line of such a file begins with a code such as RSA. */
static bool is_harwell_boeing(tl_bytes start) {
    const char *at = start.data, *end = at + start.size;
    for (int line = 1; line < 3 && at; line++)
        if ((at = memchr(at, '\n', (size_t)(end - at))))
            at++;
    return at && end - at > 3 && strchr("rcipq", at[0] | ' ') && strchr("suhzr", at[1] | ' ') &&
           strchr("ae", at[2] | ' ') && at[3] == ' ';
}

static talus_status refuse_start(const tl_source *source) {
    if (is_harwell_boeing(source->start))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: line 3 shows a Harwell-Boeing or Rutherford-Boeing file; fetch its Matrix Market form, or "
                       "convert it with scipy.io.hb_read and mmwrite",
                       source->name);
    if (tl_bytes_begin_with(source->start, "\xFF\xFE") || tl_bytes_begin_with(source->start, "\xFE\xFF"))
        return tl_fail(TALUS_BAD_INPUT, "%s: is UTF-16 text; save it as ASCII or UTF-8", source->name);
    if (memchr(source->start.data, 0, source->start.size))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: is not text, as a Matrix Market file is; unpack it if it is an archive, or save the "
                       "matrix with scipy.io.mmwrite",
                       source->name);
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: line 1 is no Matrix Market banner, and only that tells whether one triangle or both are "
                   "stored; begin with \"%%%%MatrixMarket matrix coordinate real general\", or \"symmetric\" for the "
                   "last word",
                   source->name);
}

talus_status tl_mtx_open(tl_source *source, tl_mtx *file) {
    *file = (tl_mtx){.source = source, .line = 1};
    if (!tl_mtx_recognise(source->start))
        return refuse_start(source);
    TL_TRY(refill(file));
    while (!file->has_all && (size_t)(file->limit - file->end) < title_end(source->start))
        TL_TRY(refill(file));
    TL_TRY(read_banner(file));
    return read_sizes(file);
}

void tl_mtx_close(tl_mtx *file) {
    tl_text_release(&file->window);
}
