/* Runs the C driver by commands from standard input. Each prints its result, and then its values. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ni1000_model.h"

int board_read(void *context, uint32_t address, uint32_t *value);
int board_write(void *context, uint32_t address, uint32_t value);
int board_wait(void *context);
int board_send(uint32_t word, int last);
int board_receive(uint32_t *word, int *last);

#define ROOM 4096

static long fuse = -1; /* the accesses until one fails */

static int blown(void) { return fuse >= 0 && fuse-- == 0; }

static ni1000_core core, other;
static int racing; /* the other host loads the model just after this one has checked it */

static int bus_read(void *context, uint32_t address, uint32_t *value) {
    if (racing && address == NI1000_REGISTER_MODEL_CLASSES) {
        racing = 0;
        return board_read(context, address, value) ||
               ni1000_load(&other, ni1000_model.image, ni1000_model.image_words);
    }
    return board_read(context, address, value) || blown();
}

static int bus_write(void *context, uint32_t address, uint32_t value) {
    return blown() || board_write(context, address, value);
}

static int bus_send(void *context, uint32_t word, int last) {
    (void)context;
    return blown() ? 1 : board_send(word, last) ? 0 : NI1000_AGAIN;
}

static int bus_receive(void *context, uint32_t *word, int *last) {
    (void)context;
    return blown() ? 1 : board_receive(word, last) ? 0 : NI1000_AGAIN;
}

static double number(void) {
    double value;
    if (scanf("%lf", &value) != 1) exit(2);
    return value;
}

static void show_answer(const ni1000_answer *answer) {
    uint32_t n;
    printf(" %u %u %u", answer->class_index, answer->verdict, answer->margin);
    for (n = 0; n < answer->neighbours; n++) {
        const ni1000_neighbour *near = &answer->neighbour[n];
        printf(" %d %d %d", near->class_index, near->prototype, near->distance);
    }
}

static int show(int code) {
    printf("%s", ni1000_error_name(code));
    return code == 0;
}

int main(void) {
    static uint32_t image[ROOM], scores[ROOM];
    static int8_t vector[NI1000_MODEL_INPUTS];
    const ni1000_model_data *model = &ni1000_model;
    char command[16];
    size_t n, words = 0;
    while (scanf("%15s", command) == 1) {
#define IS(name) (strcmp(command, name) == 0)
        if (IS("polling") || IS("sleeping") || IS("streams")) {
            ni1000_bus bus = {bus_read, bus_write, NULL, NULL, NULL, NULL};
            if (IS("sleeping")) bus.wait = board_wait;
            if (IS("streams")) bus.send = bus_send, bus.receive = bus_receive;
            show(ni1000_open(&core, &bus));
        } else if (IS("fuse")) {
            fuse = (long)number();
            show(0);
        } else if (IS("race")) {
            racing = 1;
            show(0);
        } else if (IS("attach")) {
            show(ni1000_attach(&core, model->image, model->image_words));
        } else if (IS("load")) {
            show(ni1000_load(&core, model->image, model->image_words));
        } else if (IS("image")) {
            words = (size_t)number();
            for (n = 0; n < words; n++) image[n] = (uint32_t)number();
            show(ni1000_load(&core, image, words));
        } else if (IS("misfit")) { /* of the last image */
            ni1000_misfit misfit;
            if (show(ni1000_check_fit(&core, image, words, &misfit) != NI1000_STATUS_BAD_SHAPE))
                printf(" %u %u %u", misfit.layer, misfit.needs, misfit.has);
        } else if (IS("swap")) { /* to a second host's driver, on the same core */
            ni1000_core first = core;
            core = other, other = first;
            show(0);
        } else if (IS("save")) {
            if (show(ni1000_save(&core, image, (size_t)number(), &words)))
                for (n = 0; n < words; n++) printf(" %lu", (unsigned long)image[n]);
        } else if (IS("scale")) {
            double features[NI1000_MODEL_FEATURES];
            for (n = 0; n < model->features; n++) features[n] = number();
            if (show(ni1000_scale(model, features, vector)))
                for (n = 0; n < model->inputs; n++) printf(" %d", vector[n]);
        } else if (IS("cells")) { /* a word that begins with an apostrophe is a category */
            double features[NI1000_MODEL_FEATURES];
            char cell[99];
            for (n = 0; n < model->features && scanf("%98s", cell) == 1; n++)
                features[n] = *cell == '\'' ? ni1000_category(model, (uint32_t)n, cell + 1)
                                            : strtod(cell, NULL);
            if (show(ni1000_scale(model, features, vector)))
                for (n = 0; n < model->inputs; n++) printf(" %d", vector[n]);
        } else if (IS("poke")) {
            vector[0] = (int8_t)number();
            show(0);
        } else if (IS("classify")) {
            size_t room = (size_t)number();
            ni1000_answer answer;
            if (show(ni1000_classify(&core, vector, &answer, room ? scores : NULL, room))) {
                show_answer(&answer);
                for (n = 0; room && n < core.classes; n++) printf(" %u", scores[n]);
            }
        } else if (IS("raw")) {
            static int16_t raw[ROOM];
            const uint32_t readings = (uint32_t)number();
            const int restart = (int)number();
            ni1000_answer answer;
            words = (size_t)number();
            for (n = 0; n < words; n++) raw[n] = (int16_t)number();
            if (show(ni1000_classify_raw(&core, raw, readings, restart, &answer))) show_answer(&answer);
        } else if (IS("dma")) { /* a request and its answer, moved with no driver */
            ni1000_answer answer;
            int last = 0;
            words = (size_t)number();
            for (n = 0; n < words; n++) image[n] = (uint32_t)number();
            for (n = 0; n < words;) n += (size_t)board_send(image[n], n == words - 1);
            for (n = 0; !n || !last;) {
                int ends;
                if (board_receive(&image[n], &ends)) n++, last = ends;
            }
            if (show(ni1000_decode(model, image, n - 1, &answer))) show_answer(&answer);
        } else if (IS("learn")) {
            ni1000_lesson lesson;
            if (show(ni1000_learn(&core, vector, (int32_t)number(), &lesson)))
                printf(" %u %d %d", lesson.shrunk, lesson.committed, lesson.full);
        } else if (IS("count") || IS("restart")) {
            show(ni1000_count(&core, vector, (int32_t)number(), IS("restart")));
        } else if (IS("name")) {
            const char *name = model->class_names[(size_t)number()];
            for (show(0); *name; name++) printf(" %d", *name & 255);
        } else {
            return 2;
        }
        putchar('\n');
    }
    return 0;
}
