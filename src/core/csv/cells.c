#include "core/csv/cells.h"

#include "core/csv/number.h"
#include "core/numbers.h"

#include <iconv.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK = 32 };

talus_status tl_record_reserve(tl_record *record, int cells) {
    if (cells <= record->capacity)
        return TALUS_OK;
    if (cells > TL_CSV_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "has more than the limit of %d cells; save such data as .npy",
                       TL_CSV_MAX_COLUMNS);
    int capacity = (int)tl_min(2 * (int64_t)cells + BLOCK, TL_CSV_MAX_COLUMNS);
    tl_cell *larger = realloc(record->cells, (size_t)capacity * sizeof *larger);
    if (!larger)
        return tl_out_of_memory();
    record->cells = larger;
    record->capacity = capacity;
    return TALUS_OK;
}

static inline bool ends_cell(char byte, char delimiter) {
    return byte == delimiter ||
           ((unsigned char)byte <= '\r' && (byte == '\n' || byte == '\r' || (byte == '\t' && delimiter == ' ')));
}

static inline bool is_padding(char byte, char delimiter) {
    return byte == ' ' || (byte == '\t' && delimiter != '\t');
}

/* The length of the space, no-break space or invisible character at `at`, or 0. */
static size_t blank_at(const char *at, size_t room) {
    static const char *const blanks[] = {"\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};
    if (room > 0 && (unsigned char)*at < 0x80)
        return (unsigned char)*at <= ' ';
    for (int i = 0; i < TL_LENGTH(blanks); i++)
        if (room >= strlen(blanks[i]) && memcmp(at, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

static void trim(tl_cell *cell) {
    if (cell->length > 0 && (signed char)cell->text[0] > ' ' && (signed char)cell->text[cell->length - 1] > ' ')
        return;
    for (size_t size; (size = blank_at(cell->text, cell->length)) > 0; cell->length -= size)
        cell->text += size;
    for (size_t size = 1; size <= 3 && size <= cell->length; size++)
        if (blank_at(cell->text + cell->length - size, size) == size) {
            cell->length -= size;
            size = 0;
        }
}

static const char *closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at[1] == '"')
        at += 2;
    return at;
}

/* Any cell but a plain number. Gives the byte that ends it, or NULL if its quote is never closed. */
static const char *split_cell(const char *at, const char *end, const tl_dialect *dialect, tl_cell *cell) {
    const char *start = at, *quote = *at == '"' ? closing_quote(at + 1, end) : NULL;
    if (*at == '"' && !quote)
        return NULL;
    bool is_quoted = quote != NULL;
    for (at = quote ? quote + 1 : at; is_quoted && !ends_cell(*at, dialect->delimiter); at++)
        is_quoted = is_padding(*at, dialect->delimiter);
    while (!ends_cell(*at, dialect->delimiter))
        at++;
    *cell = is_quoted ? (tl_cell){start + 1, (size_t)(quote - start - 1), NAN}
                      : (tl_cell){start, (size_t)(at - start), NAN};
    trim(cell);
    cell->number = tl_cell_number(cell->text, cell->length, dialect);
    return at;
}

/* A bit for each of BLOCK bytes that is the delimiter. */
static inline uint32_t find_delimiters(const char *at, char delimiter) {
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi8(delimiter), low = _mm_loadu_si128((const __m128i *)at),
            high = _mm_loadu_si128((const __m128i *)at + 1);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(low, wanted)) |
           (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(high, wanted)) << 16;
#else
    const uint64_t low_bits = 0x7F * TL_EACH_BYTE, gatherer = 0x0002040810204081U;
    uint32_t found = 0;
    for (int i = 0; i < BLOCK; i += 8) {
        uint64_t word = tl_digit_word(at + i) ^ (unsigned char)(delimiter ^ '0') * TL_EACH_BYTE;
        found |= (uint32_t)(~(((word & low_bits) + low_bits) | word | low_bits) * gatherer >> 56) << i;
    }
    return found;
#endif
}

/* Takes up to `room` short numbers that a delimiter ends, and gives how many. With the delimiters found first, no cell
 * waits for the one before it. */
static int split_short_numbers(const char **start, const char *end, tl_dialect dialect, tl_cell *cells, int room) {
    const char *at = *start;
    int count = 0;
    bool is_short = true;
    for (const char *block = at; is_short && end - block >= BLOCK && room - count > BLOCK / 2; block += BLOCK) {
        uint32_t delimiters = find_delimiters(block, dialect.delimiter);
        for (is_short = delimiters != 0; delimiters; delimiters &= delimiters - 1) {
            size_t length = (size_t)(block + __builtin_ctz(delimiters) - at);
            double number;
            if (!(is_short = tl_read_short_number(at, length, dialect.decimal, &number)))
                break;
            cells[count++] = (tl_cell){at, length, number};
            at += length + 1;
        }
    }
    *start = at;
    return count;
}

talus_status tl_record_split(tl_record *record, const tl_dialect *dialect, const char *start, const char *end) {
    const char delimiter = dialect->delimiter, decimal = dialect->decimal;
    const bool exact = dialect->exact, is_quick = decimal != delimiter;
    const char *at = start;
    int count = 0;
    bool tries_short = is_quick;
    do {
        if (tries_short && record->cells) {
            int taken = split_short_numbers(&at, end, *dialect, record->cells + count, record->capacity - count);
            tries_short = taken > 0 || count == 0; /* a row may begin with its name */
            count += taken;
        }
        if (count == record->capacity)
            TL_TRY(tl_record_reserve(record, count + 1));
        while (is_padding(*at, delimiter))
            at++;
        tl_cell *cell = &record->cells[count++];
        const char *after = is_quick ? tl_scan_number(at, decimal, exact, &cell->number) : NULL;
        if (after && ends_cell(*after, delimiter)) {
            cell->text = at;
            cell->length = (size_t)(after - at);
        } else if (!(after = split_cell(at, end, dialect, cell))) {
            *record = (tl_record){record->cells, 0, record->capacity, end + 1, true};
            return TALUS_OK;
        }
        at = after + 1;
    } while (at[-1] != '\n' && at[-1] != '\r');
    while (count > 0 && record->cells[count - 1].length == 0)
        count--;
    *record = (tl_record){record->cells, count, record->capacity, at + (at[-1] == '\r' && *at == '\n'), false};
    return TALUS_OK;
}

static bool is_utf8(const char *text, size_t length) {
    json_t *string = json_stringn(text, length);
    json_decref(string);
    return string != NULL;
}

static void append_windows_text(tl_text *text, const char *bytes, size_t length) {
    iconv_t decoder = iconv_open("UTF-8", "CP1252");
    bool has_decoder = (intptr_t)decoder != -1;
    for (size_t i = 0; i < length; i++) {
        char decoded[4], *from = (char *)bytes + i, *to = decoded;
        size_t left = 1, room = sizeof decoded;
        if (has_decoder && iconv(decoder, &from, &left, &to, &room) != (size_t)-1)
            tl_text_append(text, decoded, sizeof decoded - room);
        else
            tl_text_append(text, (unsigned char)bytes[i] < 0x80 ? bytes + i : "?", 1);
    }
    if (has_decoder)
        iconv_close(decoder);
}

void tl_cell_text(const tl_cell *cell, tl_text *text) {
    text->length = 0;
    if (is_utf8(cell->text, cell->length))
        tl_text_append(text, cell->text, cell->length);
    else
        append_windows_text(text, cell->text, cell->length);
    if (text->failed)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->data[i];
        i += (byte == '"' && text->data[i + 1] == '"') || (byte == '\r' && text->data[i + 1] == '\n');
        text->data[kept++] = (unsigned char)byte < ' ' || byte == 0x7F ? ' ' : byte;
    }
    text->data[kept] = '\0';
    text->length = kept;
}

void tl_cell_write(tl_text *table, const char *cell) {
    const char *first = cell + strspn(cell, " ");
    bool is_formula = *first && strchr("=+-@\t\r\n", *first) && isnan(tl_text_number(cell));
    bool is_quoted = is_formula || strpbrk(cell, ",;\"\t\r\n");
    tl_text_printf(table, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *cell; cell++)
        tl_text_append(table, *cell == '"' ? "\"\"" : cell, 1 + (*cell == '"'));
    tl_text_append(table, "\"", is_quoted);
}
