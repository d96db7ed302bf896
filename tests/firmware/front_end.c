/* Runs the C front end on rows of numbers from standard input, and prints each vector on a line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ni1000_model.h"

static int8_t vector[NI1000_MODEL_INPUTS];

static void show(int code) {
    size_t n;
    printf("%s", ni1000_error_name(code));
    for (n = 0; !code && n < sizeof vector; n++) printf(" %d", vector[n]);
    putchar('\n');
}

#ifdef NI1000_NO_FLOAT
static int read_raw(int16_t *raw) {
    int n;
    for (n = 0; n < NI1000_MODEL_RAW_VALUES; n++)
        if (scanf("%hd", &raw[n]) != 1) return 0;
    return 1;
}
#else
static double features[NI1000_MODEL_FEATURES];

static int read_reals(uint32_t count) {
    uint32_t n;
    for (n = 0; n < count; n++)
        if (scanf("%lf", &features[n]) != 1) return 0;
    return 1;
}

static int read_raw(int16_t *raw) {
    const ni1000_windowing *cut = ni1000_model.windowing;
    return read_reals(cut ? cut->channels : ni1000_model.features) &&
           !ni1000_to_raw(&ni1000_model, features, raw);
}
#endif

int main(int count, char **arguments) {
    int16_t raw[NI1000_MODEL_RAW_VALUES] = {0};
    (void)count, (void)arguments;
#ifndef NI1000_NO_FLOAT
    while (count > 1 && read_reals(NI1000_MODEL_FEATURES))
        show(ni1000_scale(&ni1000_model, features, vector));
#endif
#ifdef NI1000_MODEL_STREAM_WORDS
    {
        int32_t memory[NI1000_MODEL_STREAM_WORDS];
        ni1000_stream stream;
        memset(memory, 0x5A, sizeof memory);
        if (ni1000_scale_raw(&ni1000_model, raw, vector) != NI1000_ERROR_ARGUMENT) return 2;
        if (ni1000_start(&stream, &ni1000_model, memory, vector)) return 2;
        while (read_raw(raw))
            if (ni1000_feed(&stream, raw) != NI1000_AGAIN) show(0);
    }
#else
    if (ni1000_start(NULL, &ni1000_model, NULL, vector) != NI1000_ERROR_ARGUMENT) return 2;
    while (read_raw(raw)) show(ni1000_scale_raw(&ni1000_model, raw, vector));
#endif
    return 0;
}
