// Floating-point numbers of every format, to and from text. Quadruple precision holds them all.
#include "cli/call.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#if LDBL_MANT_DIG == 113
typedef long double Quad;
#else
__extension__ typedef __float128 Quad;
#endif

// The C library declares these only for some compilers.
Quad quad_from_text(const char *text, char **end) __asm__("strtof128");
int quad_to_text(char *text, size_t size, const char *format, Quad value) __asm__("strfromf128");

enum { MOST_DIGITS = 36 };

// ---- The two formats of 16 bits, for which not every compiler has a type ----

enum { HALF_SIGN = 0x8000 };

typedef struct HalfFormat {
    uint32_t fraction_bits;
    uint32_t infinity; // its encoding
    double least;      // above zero
} HalfFormat;

static HalfFormat format_of(const Type *type) {
    return type->is_bfloat ? (HalfFormat){7, 0x7f80, 0x1p-133} : (HalfFormat){10, 0x7c00, 0x1p-24};
}

// Infinity comes out as the power of two after the largest number.
static double half_magnitude(HalfFormat format, uint32_t bits) {
    const uint32_t leading_one = 1U << format.fraction_bits;
    const uint32_t exponent = bits / leading_one, fraction = bits % leading_one;
    double magnitude = (exponent ? leading_one + fraction : fraction) * format.least;
    for (uint32_t i = 1; i < exponent; i++)
        magnitude *= 2;
    return magnitude;
}

static double from_half(HalfFormat format, uint16_t bits) {
    const uint32_t rest = bits & ~(uint32_t)HALF_SIGN;
    if (rest > format.infinity)
        return __builtin_nan("");
    const double magnitude =
        rest == format.infinity ? __builtin_inf() : half_magnitude(format, rest);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

// The encodings are in the order of their values, so this is a search. A tie goes to the even one.
static uint16_t to_half(HalfFormat format, Quad value) {
    const uint32_t sign = __builtin_signbit((double)value) ? HALF_SIGN : 0;
    if (__builtin_isnan((double)value))
        return (uint16_t)(sign | format.infinity | 1U << (format.fraction_bits - 1));
    const Quad magnitude = sign ? -value : value;
    uint32_t bits = 0;
    for (uint32_t step = HALF_SIGN / 2; step; step /= 2)
        if (bits + step <= format.infinity && half_magnitude(format, bits + step) <= magnitude)
            bits += step;
    const Quad middle = (half_magnitude(format, bits) + half_magnitude(format, bits + 1)) / 2;
    if (bits < format.infinity && (magnitude > middle || (magnitude == middle && bits % 2)))
        bits++;
    return (uint16_t)(sign | bits);
}

// ---- Any format ----

typedef union Real {
    uint16_t half;
    float single;
    double twice;
    long double extended;
    Quad quad;
} Real;

static Quad value_of(const Type *type, const void *bytes) {
    Real real;
    memcpy(&real, bytes, type->size);
    if (type->kind == ABIDE_KIND_EXTENDED)
        return real.extended;
    switch (type->size) {
    case 2: return from_half(format_of(type), real.half);
    case 4: return real.single;
    case 8: return real.twice;
    default: return real.quad;
    }
}

double call_real_as_double(const Type *type, const void *bytes) {
    return (double)value_of(type, bytes);
}

const char *call_read_real(const Type *type, const char *text, void *bytes, bool *is_in_range) {
    char *end;
    errno = 0;
    const Quad exact = quad_from_text(text, &end);
    const bool is_extreme = errno == ERANGE;
    Real real = {.quad = exact};
    if (type->kind == ABIDE_KIND_EXTENDED)
        real.extended = strtold(text, NULL);
    else if (type->size == 8)
        real.twice = strtod(text, NULL);
    else if (type->size == 4)
        real.single = strtof(text, NULL);
    else if (type->size == 2)
        real.half = to_half(format_of(type), exact);
    memcpy(bytes, &real, type->size);
    const Quad value = value_of(type, bytes);
    const bool is_zero_or_infinite = value == 2 * value;
    *is_in_range = !is_zero_or_infinite || (value == exact && !is_extreme);
    return end;
}

// `scientific` is as "-1.25e+02". Like %g, this keeps the exponent only if it is far from 0.
static void print_digits(Buffer *out, const char *scientific) {
    const char *mark = strchr(scientific, 'e');
    const long exponent = mark ? strtol(mark + 1, NULL, 10) : 0;
    if (!mark || exponent < -4 || exponent > 15) {
        ab_append_string(out, scientific);
        return;
    }
    const char *digit = scientific + (*scientific == '-');
    ab_append(out, scientific, (size_t)(digit - scientific));
    for (long place = AB_MAX(exponent, 0); place >= 0 || digit < mark; place--) {
        if (place == -1)
            ab_append_string(out, ".");
        digit += *digit == '.';
        ab_append(out, place <= exponent && digit < mark ? digit++ : "0", 1);
    }
}

void call_print_real(Buffer *out, const Type *type, const void *bytes) {
    const Quad value = value_of(type, bytes);
    char text[MOST_DIGITS + 16], format[16];
    for (int decimals = 0; decimals < MOST_DIGITS; decimals++) {
        Real again;
        bool is_in_range;
        snprintf(format, sizeof format, "%%.%de", decimals);
        quad_to_text(text, sizeof text, format, value);
        call_read_real(type, text, &again, &is_in_range);
        if (value_of(type, &again) == value)
            break;
    }
    print_digits(out, strcmp(text, "-nan") == 0 ? "nan" : text);
}
