/* The few things in C that CUDA or OpenCL spell otherwise, and that no macro can reach. Lines keep their numbers. */
#include "kernel/text/source.h"
#include "kernel/text/tokens.h"

#include <string.h>

/* Names that C leaves free. Those that a kernel's CUDA or OpenCL form might want as they are, are not here. */
static const char *const reserved[] = {
    [TL_CUDA] = " new delete class this private public protected friend virtual try catch throw export and or xor not ",
    [TL_OPENCL] = " local global constant private generic kernel half read_only write_only read_write pipe ",
};

/* OpenCL's printf knows `long` alone. */
static void append_format(const tl_token *token, tl_text *source) {
    for (int i = 0; i < token->length; i++) {
        const char *at = token->start + i;
        int flags = *at == '%' ? 1 + (int)strspn(at + 1, "-+ #.0123456789") : 0;
        int kept = !flags ? 1 : flags + (at[flags] == '%');
        tl_text_append(source, at, (size_t)kept);
        i += kept - 1 + (flags && strncmp(at + flags, "ll", 2) == 0);
    }
}

static void append_number(const tl_token *token, tl_text *source) {
    for (int i = 0; i < token->length; i++)
        if (i == 0 || (token->start[i] | 32) != 'l' || (token->start[i - 1] | 32) != 'l')
            tl_text_append(source, token->start + i, 1);
}

/* In OpenCL `long long` has 128 bits, and TALUS_KERNEL opens its body itself. NVIDIA's compiler, as any from a clang
 * before 8, refuses a macro's `...` unless that has a name. */
static void append_respelt(tl_device_kind kind, const char *flat, tl_text *source) {
    tl_lexer lexer = tl_lexer_start(flat, "");
    const bool opencl = kind == TL_OPENCL;
    int head_depth = -1; /* of brackets, after TALUS_KERNEL */
    tl_token last = {.start = flat};
    for (tl_token token; (token = tl_next_token(&lexer)).kind != TL_TOKEN_END; last = token) {
        const char *gap = last.start + last.length;
        tl_text_append(source, gap, (size_t)(token.start - gap));
        bool opens_body = head_depth == 0 && tl_token_is(&token, "{");
        if (tl_token_is(&token, "TALUS_KERNEL"))
            head_depth = 0;
        else if (head_depth >= 0)
            head_depth += tl_token_is(&token, "(") ? 1 : head_depth == 0 || tl_token_is(&token, ")") ? -1 : 0;
        if (opencl && (opens_body || (tl_token_is(&token, "long") && tl_token_is(&last, "long"))))
            continue;
        if (opencl && token.in_directive && strncmp(token.start, "...", 3) == 0 && tl_token_is_among(&last, " ( , "))
            tl_text_printf(source, "talus_rest_.");
        else if (opencl && tl_token_is(&token, "__VA_ARGS__"))
            tl_text_printf(source, "talus_rest_");
        else if (opencl && token.kind == TL_TOKEN_QUOTED)
            append_format(&token, source);
        else if (opencl && token.kind == TL_TOKEN_NUMBER)
            append_number(&token, source);
        else
            tl_text_append(source, token.start, (size_t)token.length);
        if (token.kind == TL_TOKEN_NAME && tl_token_is_among(&token, reserved[kind]))
            tl_text_printf(source, TL_RENAMED_SUFFIX);
    }
    tl_text_printf(source, "\n");
}

bool tl_mentions(const char *flat, const char *name, bool is_prefix) {
    if (!strstr(flat, name))
        return false;
    tl_lexer lexer = tl_lexer_start(flat, "");
    for (tl_token token; (token = tl_next_token(&lexer)).kind != TL_TOKEN_END;)
        if (is_prefix ? tl_token_starts_with(&token, name) : tl_token_is(&token, name))
            return true;
    return false;
}

talus_status tl_write_source(const tl_device *device, const char *flat, tl_text *source) {
    if (device->kind != TL_CPU && device->has_f64)
        tl_text_printf(source, "%s#define TALUS_HAS_F64\n",
                       device->kind == TL_OPENCL ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "");
    if (!tl_mentions(flat, "talus_atomic", true) && !tl_mentions(flat, "talus_local_add", false) &&
        !tl_mentions(flat, "talus_fence", false))
        tl_text_printf(source, "#define TALUS_NO_ATOMICS_\n");
    tl_text dialect = {0};
    talus_status status = tl_append_dialect(device->kind == TL_OPENCL ? &dialect : source);
    if (status == TALUS_OK && dialect.data)
        append_respelt(device->kind, dialect.data, source);
    tl_text_release(&dialect);
    if (device->kind == TL_CPU)
        tl_text_printf(source, "%s", flat);
    else
        append_respelt(device->kind, flat, source);
    return status == TALUS_OK && source->failed ? tl_out_of_memory() : status;
}
