/* Calls the C driver for commands on standard input. Python plays the core: see harness.py.
 *
 * Each buffer is a heap block of exactly the size that ni1000.h asks for, so that the sanitizer sees
 * any access past it. Numbers are unsigned decimals, and a list begins with its length.
 */
#define _XOPEN_SOURCE 700
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "ni1000.h"

#define ABSENT 0xFFFFFFFFFull /* in place of a register's value */
#define IS(name) !strcmp(command, name)
#define EACH(n, count) for (n = 0; n < (count); n++)

static unsigned long long registers[32];
static uint32_t *image, *reply;
static size_t image_words, reply_words, received;
static ni1000_core core;
static const ni1000_model_data *model;

static unsigned long long number(void) {
    unsigned long long value;
    if (scanf("%llu", &value) != 1) exit(2);
    return value;
}

static void show(long long value) { printf(" %lld", value); }

/* The sanitizer's block of no bytes has one, so an empty buffer is the end of another block. */
static void *block(size_t bytes) {
    static char *empty;
    if (!empty) empty = malloc(8);
    return bytes ? memset(malloc(bytes), 0x5A, bytes) : empty + 8;
}

static void drop(void *buffer) {
    if (buffer != block(0)) free(buffer);
}

/* A list of items of 1, 2, 4 or 8 bytes. */
static void *list(size_t size, size_t *count) {
    const size_t length = (size_t)number();
    void *items = block(length * size);
    size_t n;
    EACH(n, length) {
        const uint64_t value = number();
        if (size == 1) ((uint8_t *)items)[n] = (uint8_t)value;
        else if (size == 2) ((uint16_t *)items)[n] = (uint16_t)value;
        else if (size == 4) ((uint32_t *)items)[n] = (uint32_t)value;
        else memcpy((double *)items + n, &value, 8);
    }
    if (count) *count = length;
    return items;
}

static void take_registers(void) {
    size_t n;
    EACH(n, 32) registers[n] = number();
}

static int send(void *context, uint32_t word, int last) {
    (void)context;
    show(word);
    if (!last) return 0;
    puts(" ?");
    fflush(stdout);
    drop(reply);
    reply = list(4, &reply_words);
    received = 0;
    take_registers();
    return 0;
}

static int receive(void *context, uint32_t *word, int *last) {
    (void)context;
    if (received == reply_words) return NI1000_AGAIN;
    *word = reply[received++];
    *last = received == reply_words;
    return 0;
}

static int read_register(void *context, uint32_t address, uint32_t *value) {
    const uint32_t left = (uint32_t)(reply_words - received), waiting = left < 16 ? left : 16;
    int last;
    if (address == NI1000_REGISTER_WINDOW_RECEIVE) return receive(context, value, &last);
    if (address == NI1000_REGISTER_WINDOW_STATUS) {
        *value = 16 | waiting << 8 | (uint32_t)(left && left == waiting) << 16;
        return 0;
    }
    *value = (uint32_t)registers[address / 4];
    return registers[address / 4] == ABSENT;
}

static int write_register(void *context, uint32_t address, uint32_t value) {
    const int last = address == NI1000_REGISTER_WINDOW_SEND_LAST;
    return last || address == NI1000_REGISTER_WINDOW_SEND ? send(context, value, last) : 0;
}

/* End the line of a packet that was never finished, and begin that of the result. */
static int result(int code) {
    printf("\n= %s", ni1000_error_name(code));
    return !code;
}

static void show_answer(const ni1000_answer *answer) {
    uint32_t n;
    show(answer->class_index), show(answer->verdict), show(answer->margin);
    EACH(n, answer->neighbours) {
        const ni1000_neighbour *each = &answer->neighbour[n];
        show(each->class_index), show(each->prototype), show(each->distance);
    }
}

static void show_model(int code) {
    if (result(code)) show(core.kind), show(core.inputs), show(core.classes), show(core.neighbours);
}

static void show_vector(const int8_t *vector) {
    uint32_t n;
    EACH(n, model->inputs) show(vector[n]);
}

/* One command with an image or a core. */
static void drive(const char *command) {
    ni1000_answer *answer = block(sizeof *answer);
    void *given = NULL;
    uint32_t *words = NULL;
    size_t count, n;
    if (IS("registers")) {
        take_registers();
        result(0);
    } else if (IS("open")) {
        ni1000_bus bus = {read_register, write_register, NULL, NULL, NULL, NULL};
        if (number()) bus.send = send, bus.receive = receive;
        received = reply_words;
        result(ni1000_open(&core, &bus));
    } else if (IS("image")) {
        drop(image);
        image = list(4, &image_words);
        result(0);
    } else if (IS("fit")) {
        ni1000_misfit misfit;
        result(ni1000_check_fit(&core, image, image_words, &misfit));
        show(misfit.layer), show(misfit.needs), show(misfit.has);
    } else if (IS("load")) {
        show_model(ni1000_load(&core, image, image_words));
    } else if (IS("attach")) {
        show_model(ni1000_attach(&core, image, image_words));
    } else if (IS("classify")) {
        given = list(1, NULL);
        if ((count = (size_t)number())) words = block(4 * count);
        if (result(ni1000_classify(&core, given, answer, words, count))) {
            show_answer(answer);
            EACH(n, words ? core.classes : 0) show(words[n]);
        }
    } else if (IS("raw")) {
        given = list(2, NULL);
        if (result(ni1000_classify_raw(&core, given, (uint32_t)number(), 1, answer)))
            show_answer(answer);
    } else if (IS("learn")) {
        ni1000_lesson lesson;
        given = list(1, NULL);
        if (result(ni1000_learn(&core, given, (int32_t)number(), &lesson)))
            show(lesson.shrunk), show(lesson.committed), show(lesson.full);
    } else if (IS("count")) {
        given = list(1, NULL);
        result(ni1000_count(&core, given, (int32_t)number(), 0));
    } else if (IS("save")) {
        words = block(4 * (count = (size_t)number()));
        if (result(ni1000_save(&core, words, count, &count))) EACH(n, count) show(words[n]);
    } else if (IS("decode")) {
        ni1000_model_data own = {0};
        own.image = image, own.image_words = image_words, own.classes = (uint32_t)number();
        words = list(4, &count);
        if (result(ni1000_decode(&own, words, count, answer))) show_answer(answer);
    } else {
        exit(2);
    }
    drop(answer), drop(given), drop(words);
}

/* One command with the exported model: rows of features, or one recording, to vectors. */
static void scale(const char *command) {
    const ni1000_windowing *const cut = model->windowing;
    const size_t raw_values = (size_t)number(), memory_words = (size_t)number();
    int8_t *vector = block(model->inputs);
    int16_t *raw = block(2 * raw_values);
    int32_t *memory = block(4 * memory_words);
    size_t rows = (size_t)number();
    ni1000_stream stream;
    result(cut ? ni1000_start(&stream, model, memory, vector) : 0);
    while (rows--) {
        double *features = list(8, NULL);
        int code = IS("scale") ? ni1000_scale(model, features, vector)
                               : ni1000_to_raw(model, features, raw);
        if (!code && !IS("scale"))
            code = cut ? ni1000_feed(&stream, raw) : ni1000_scale_raw(model, raw, vector);
        if (!code) show_vector(vector);
        drop(features);
    }
    drop(vector), drop(raw), drop(memory);
}

int main(void) {
    const struct itimerval limit = {{0, 0}, {SECONDS, 0}}; /* its signal ends a hang */
    char command[16], path[4096];
    void *library = NULL;
    while (scanf("%15s", command) == 1) {
        setitimer(ITIMER_PROF, &limit, NULL);
        if (IS("model")) {
            if (library) dlclose(library);
            if (scanf(" %4095[^\n]", path) != 1 || !(library = dlopen(path, RTLD_NOW))) return 2;
            model = dlsym(library, "own_model");
            result(0);
        } else if (IS("category")) {
            char *name = list(1, NULL);
            result(0);
            show((long long)ni1000_category(model, (uint32_t)number(), name));
            drop(name);
        } else if (IS("scale") || IS("integers")) {
            scale(command);
        } else {
            drive(command);
        }
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}
