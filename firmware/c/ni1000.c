/* The C99 driver of the ni1000 classifier core. ni1000.h describes it. */
#include "ni1000.h"

#include <string.h>

#ifndef NI1000_POLLS
#define NI1000_POLLS 10000000ul
#endif

#define GET(word, field) ((word) >> NI1000_##field##_SHIFT & NI1000_##field##_MASK)
#define PUT(value, field) (((uint32_t)(value) & NI1000_##field##_MASK) << NI1000_##field##_SHIFT)
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int failure = (call);                                                                      \
        if (failure) return failure;                                                               \
    } while (0)

/* Moving single words: register accesses, and the window or the user's stream callbacks. */

static int get(ni1000_core *core, uint32_t address, uint32_t *value) {
    return core->bus.read(core->bus.context, address, value) ? NI1000_ERROR_BUS : 0;
}

static int set(ni1000_core *core, uint32_t address, uint32_t value) {
    return core->bus.write(core->bus.context, address, value) ? NI1000_ERROR_BUS : 0;
}

/* Refresh the cached copy of the window's status. */
static int look(ni1000_core *core) {
    uint32_t status;
    TRY(get(core, NI1000_REGISTER_WINDOW_STATUS, &status));
    core->room = GET(status, WINDOW_STATUS_ROOM);
    core->waiting = GET(status, WINDOW_STATUS_WAITING);
    core->ends = (int)GET(status, WINDOW_STATUS_ENDS);
    return 0;
}

/* Map a stream callback's result to 0, NI1000_AGAIN or NI1000_ERROR_BUS. */
static int moved(int result) { return result && result != NI1000_AGAIN ? NI1000_ERROR_BUS : result; }

static int try_send(ni1000_core *core, uint32_t word, int last) {
    if (core->bus.send) return moved(core->bus.send(core->bus.context, word, last));
    if (!core->room) TRY(look(core));
    if (!core->room) return NI1000_AGAIN;
    core->room--;
    return set(core, last ? NI1000_REGISTER_WINDOW_SEND_LAST : NI1000_REGISTER_WINDOW_SEND, word);
}

static int try_receive(ni1000_core *core, uint32_t *word, int *last) {
    if (core->bus.receive) return moved(core->bus.receive(core->bus.context, word, last));
    if (!core->waiting) TRY(look(core));
    if (!core->waiting) return NI1000_AGAIN;
    core->waiting--;
    *last = core->ends && !core->waiting;
    return get(core, NI1000_REGISTER_WINDOW_RECEIVE, word);
}

/* Wait before another try: sleep until the interrupt `cause`, or else poll up to the time-out. */
static int pause_for(ni1000_core *core, uint32_t cause, unsigned long tries) {
    int gave_up;
    if (!core->bus.wait) return tries < NI1000_POLLS ? 0 : NI1000_ERROR_TIMEOUT;
    if (!core->bus.send) TRY(set(core, NI1000_REGISTER_INTERRUPT_ENABLE, cause));
    gave_up = core->bus.wait(core->bus.context);
    if (!core->bus.send) TRY(set(core, NI1000_REGISTER_INTERRUPT_ENABLE, 0));
    return gave_up ? NI1000_ERROR_TIMEOUT : 0;
}

static int send_word(ni1000_core *core, uint32_t word, int last) {
    unsigned long tries = 0;
    int result;
    while ((result = try_send(core, word, last)) == NI1000_AGAIN)
        TRY(pause_for(core, NI1000_INTERRUPT_ROOM, ++tries));
    return result;
}

static int receive_word(ni1000_core *core, uint32_t *word, int *last) {
    unsigned long tries = 0;
    int result;
    while ((result = try_receive(core, word, last)) == NI1000_AGAIN)
        TRY(pause_for(core, NI1000_INTERRUPT_ANSWER, ++tries));
    return result;
}

/* Drop what is left of an earlier request, so that it is not mistaken for the next answer. */
static int soft_reset(ni1000_core *core) {
    unsigned long polls;
    core->room = core->waiting = 0;
    TRY(set(core, NI1000_REGISTER_CONTROL, NI1000_CONTROL_SOFT_RESET));
    for (polls = 0; polls < NI1000_POLLS; polls++) {
        uint32_t state, word;
        int last, result;
        TRY(get(core, NI1000_REGISTER_STATUS, &state));
        result = try_receive(core, &word, &last);
        if (result < 0) return result;
        if (result == NI1000_AGAIN && !(state & (NI1000_STATE_BUSY | NI1000_STATE_RESETTING))) {
            core->in_step = 1;
            return 0;
        }
    }
    return NI1000_ERROR_TIMEOUT;
}

/* Packets. */

static int begin(ni1000_core *core, uint32_t opcode, uint32_t options, uint32_t width,
                 uint32_t length) {
    uint32_t command = PUT(opcode, COMMAND_OPCODE) | PUT(options, COMMAND_OPTIONS);
    if (!core->in_step) TRY(soft_reset(core));
    core->in_step = 0;
    TRY(send_word(core, command | PUT(width, COMMAND_WIDTH), 0));
    return send_word(core, PUT(length, LENGTH_LENGTH), 0);
}

static uint32_t words_for(uint32_t values) { return (values + 3) / 4; }

static uint32_t vector_words(const ni1000_core *core) { return words_for(core->inputs); }

/* Four inputs, or two raw values, with the first in the low bits. */
#define INPUT_WORD(x) \
    ((uint8_t)(x)[0] | (uint32_t)(uint8_t)(x)[1] << 8 | (uint32_t)(uint8_t)(x)[2] << 16 | \
     (uint32_t)(uint8_t)(x)[3] << 24)
#define RAW_WORD(x) ((uint16_t)(x)[0] | (uint32_t)(uint16_t)(x)[1] << 16)

/* Send whole words of inputs, or else of raw values. Those that find room in the window go in a
 * tight loop, as that loop sets the speed of a small CPU. */
static int send_run(ni1000_core *core, const int8_t *inputs, const int16_t *raw, uint32_t words) {
    int (*const write)(void *, uint32_t, uint32_t) = core->bus.write;
    void *const context = core->bus.context;
    while (words) {
        const uint32_t room = words < core->room ? words : core->room;
        uint32_t left = room ? room : 1, word;
        core->room -= room;
        for (words -= left; left; left--) {
            if (raw) word = RAW_WORD(raw), raw += 2;
            else word = INPUT_WORD(inputs), inputs += 4;
            if (!room) TRY(send_word(core, word, 0));
            else if (write(context, NI1000_REGISTER_WINDOW_SEND, word)) return NI1000_ERROR_BUS;
        }
    }
    return 0;
}

static int send_vector(ni1000_core *core, const int8_t *vector) {
    const uint32_t before = vector_words(core) - 1;
    uint32_t at, word = 0;
    TRY(send_run(core, vector, NULL, before));
    for (at = core->inputs; at-- > 4 * before;) word = word << 8 | (uint8_t)vector[at];
    return send_word(core, word, 1);
}

static int send_reading(ni1000_core *core, const int16_t *raw, int last) {
    const uint32_t before = (core->channels - 1) / 2;
    TRY(send_run(core, NULL, raw, before));
    raw += 2 * before;
    return send_word(core, core->channels % 2 ? (uint16_t)raw[0] : RAW_WORD(raw), last);
}

/* For finish's `vectors`: expect one or none. With none, finish returns NI1000_AGAIN. */
#define ONE_OR_NONE 0xFFFFFFFFu

/* Receive an answer: head_words into head, tail_words into tail, and then the trailer. */
static int finish(ni1000_core *core, uint32_t vectors, uint32_t *head, size_t head_words,
                  uint32_t *tail, size_t tail_words) {
    size_t at;
    uint32_t word, status;
    int last;
    for (at = 0;; at++) {
        TRY(receive_word(core, &word, &last));
        if (last) break;
        if (at < head_words) head[at] = word;
        else if (at < head_words + tail_words) tail[at - head_words] = word;
        else return NI1000_ERROR_DEVICE;
    }
    status = GET(word, TRAILER_STATUS);
    if (!word && !at && vectors == ONE_OR_NONE) {
        core->in_step = 1;
        return NI1000_AGAIN;
    }
    if (vectors == ONE_OR_NONE) vectors = 1;
    if (!status && (at != head_words + tail_words || GET(word, TRAILER_COUNT) != vectors))
        return NI1000_ERROR_DEVICE;
    core->in_step = 1;
    return (int)status;
}

/* Models. */

/* The layout of one kind's answer and image. NI1000_KIND_LAYOUTS in ni1000.h lists them all. */
typedef struct {
    uint8_t kind;
    uint8_t result_words; /* in an answer with details, before any neighbours */
    uint8_t margin_at;    /* which of those is the margin, or 0 for none */
    uint8_t learns;       /* it can be taught and saved */
    uint8_t record_words; /* in its image, after each neuron's vector */
} kind_layout;

/* NULL for a kind that is newer than this driver. */
static const kind_layout *layout_of(uint32_t kind) {
    static const kind_layout layouts[] = NI1000_KIND_LAYOUTS;
    size_t at;
    for (at = 0; at < sizeof layouts / sizeof *layouts; at++)
        if (layouts[at].kind == kind) return &layouts[at];
    return NULL;
}

static uint32_t kind_of(const uint32_t *image) {
    return GET(image[0], SHAPE_FIRST_KIND) & NI1000_KIND_MASK;
}

/* The length of the vectors that a model takes: its first layer's input, or else its head's. */
static uint32_t width_of(const uint32_t *image) {
    const uint32_t *table = image + NI1000_SHAPE_WORDS;
    if (!(GET(image[0], SHAPE_FIRST_KIND) & NI1000_STRUCTURE_LAYERS))
        return GET(image[0], SHAPE_FIRST_INPUTS);
    return NI1000_CELL(table, HEIGHT) * NI1000_CELL(table, WIDTH) * NI1000_CELL(table, CHANNELS);
}

/* An image, less any words that are left out of it. */
typedef struct {
    const uint32_t *image;
    size_t words, gap_at, gap;
} excerpt;

static excerpt whole(const uint32_t *image, size_t words) {
    excerpt all = {NULL, 0, 0, 0};
    all.image = image;
    all.words = words;
    return all;
}

/* The image without its front end. The gap is 0 if it has none, or is too short for it. */
static excerpt without_front_end(const uint32_t *image, size_t words) {
    excerpt rest = whole(image, words);
    const uint32_t structure = GET(image[0], SHAPE_FIRST_KIND);
    size_t at = NI1000_SHAPE_WORDS, gap;
    if (!(structure & NI1000_STRUCTURE_FRONT_END) || words <= at + NI1000_FRONT_END_WORDS) return rest;
    if (structure & NI1000_STRUCTURE_LAYERS)
        at += NI1000_SAMPLE_WORDS + NI1000_CELL(image + at, LAYERS) * NI1000_LAYER_WORDS;
    if (words <= at) return rest;
    gap = NI1000_FRONT_END_WORDS + NI1000_RECORD_WORDS * (NI1000_HEADER(image + at, LAST_RECORD) + 1);
    if (words <= at + gap) return rest;
    rest.words -= gap;
    rest.gap_at = at;
    rest.gap = gap;
    return rest;
}

static uint32_t word_of(const excerpt *own, size_t at) {
    if (!at && own->gap) return own->image[0] & ~PUT(NI1000_STRUCTURE_FRONT_END, SHAPE_FIRST_KIND);
    return own->image[at < own->gap_at ? at : at + own->gap];
}

static uint32_t crc_of(excerpt own) {
    uint32_t crc = 0xFFFFFFFFu;
    size_t at;
    int bit;
    for (at = 0; at < own.words - 1; at++) {
        crc ^= word_of(&own, at);
        for (bit = 0; bit < 32; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return crc ^ 0xFFFFFFFFu;
}

static int crc_holds(const uint32_t *image, size_t words) {
    return crc_of(whole(image, words)) == image[words - 1];
}

/* 0 if the core has room for the front end that `rest` leaves out. */
static int check_front_end(ni1000_core *core, const excerpt *rest) {
    const uint32_t *header = rest->image + rest->gap_at;
    uint32_t records, scratch, history;
    if (!(core->features & NI1000_FEATURE_FRONT_END)) return NI1000_STATUS_BAD_SHAPE;
    TRY(get(core, NI1000_REGISTER_COEFFICIENTS, &records));
    TRY(get(core, NI1000_REGISTER_SCRATCH, &scratch));
    TRY(get(core, NI1000_REGISTER_HISTORY, &history));
    if (NI1000_HEADER(header, LAST_RECORD) >= records || NI1000_HEADER(header, SCRATCH) > scratch)
        return NI1000_STATUS_BAD_SHAPE;
    return width_of(rest->image) + NI1000_HISTORY_SLACK > history ? NI1000_STATUS_BAD_SHAPE : 0;
}

/* Note what ni1000_classify_raw needs of the front end that the core holds. */
static void take_front_end(ni1000_core *core, const uint32_t *header) {
    const uint32_t last_input = NI1000_HEADER(header, FILTERED) ? NI1000_HEADER(header, LAST_FEATURE)
                                                                : NI1000_HEADER(header, LAST_RECORD);
    const uint32_t frames = (NI1000_HEADER(header, LAST_STEP) + 1) / (last_input + 1);
    core->channels = NI1000_HEADER(header, LAST_CHANNEL) + 1;
    core->hop = frames * (NI1000_HEADER(header, LAST_READING) + 1);
}

/* The core's count of loads, or 0 if it has none. */
static int get_loads(ni1000_core *core, uint32_t *loads) {
    *loads = 0;
    return core->counts_loads ? get(core, NI1000_REGISTER_MODEL_LOADS, loads) : 0;
}

/* Lengths are worked out from these two registers, and must not wrap round. */
static int are_possible(uint32_t neurons, uint32_t classes) {
    return neurons <= NI1000_SHAPE_SECOND_NEURONS_MASK && classes <= NI1000_MAX_CLASSES;
}

/* Check that the core still holds our model, and refresh its sizes. Another host may have loaded
 * a model or taught a class, and a power cycle restores a built-in model. Another load of the same
 * image is harmless, if we know of nothing that the core had learned. */
static int check_model(ni1000_core *core) {
    uint32_t loads, crc, classes, neurons;
    if (!core->inputs) return NI1000_STATUS_NO_MODEL;
    if (!core->in_step) TRY(soft_reset(core));
    TRY(get_loads(core, &loads));
    TRY(get(core, NI1000_REGISTER_MODEL_CRC, &crc));
    TRY(get(core, NI1000_REGISTER_MODEL_NEURONS, &neurons));
    TRY(get(core, NI1000_REGISTER_MODEL_CLASSES, &classes));
    if (crc != core->crc || neurons < core->neurons) return NI1000_ERROR_MODEL;
    if (!are_possible(neurons, classes)) return NI1000_ERROR_DEVICE;
    if (loads != core->loads && core->has_learned) return NI1000_ERROR_MODEL;
    if (neurons != core->neurons || classes != core->classes) core->has_learned = 1;
    core->loads = loads;
    core->classes = classes;
    core->neurons = neurons;
    return 0;
}

/* After a request: check that no load came between check_model and it. */
static int check_no_load(ni1000_core *core) {
    uint32_t loads;
    TRY(get_loads(core, &loads));
    return loads == core->loads ? 0 : NI1000_ERROR_MODEL;
}

int ni1000_open(ni1000_core *core, const ni1000_bus *bus) {
    uint32_t value;
    memset(core, 0, sizeof *core);
    if (!bus->read || !bus->write || !bus->send != !bus->receive) return NI1000_ERROR_ARGUMENT;
    core->bus = *bus;
    TRY(get(core, NI1000_REGISTER_IDENTITY, &value));
    if (value != NI1000_IDENTITY) return NI1000_ERROR_DEVICE;
    TRY(get(core, NI1000_REGISTER_PROTOCOL, &value));
    if (value != NI1000_PROTOCOL_VERSION) return NI1000_ERROR_DEVICE;
    TRY(get(core, NI1000_REGISTER_FEATURES, &value));
    if (!bus->send && !(value & NI1000_FEATURE_WINDOW)) return NI1000_ERROR_WINDOW;
    core->features = value;
    core->counts_loads = (value & NI1000_FEATURE_MODEL_LOADS) != 0;
    return soft_reset(core);
}

/* The image's CRC must hold, as the sizes of every later buffer come from it. */
static int attach(ni1000_core *core, const uint32_t *image, size_t words) {
    const kind_layout *layout;
    uint32_t loads, crc, classes, neurons;
    excerpt rest;
    int is_whole;
    TRY(get_loads(core, &loads));
    TRY(get(core, NI1000_REGISTER_MODEL_CLASSES, &classes));
    TRY(get(core, NI1000_REGISTER_MODEL_CRC, &crc));
    TRY(get(core, NI1000_REGISTER_MODEL_NEURONS, &neurons));
    if (!classes) return NI1000_STATUS_NO_MODEL;
    rest = without_front_end(image, words);
    is_whole = crc == image[words - 1];
    if (!is_whole && (!rest.gap || crc != crc_of(rest))) return NI1000_ERROR_MODEL;
    if (!are_possible(neurons, classes)) return NI1000_ERROR_DEVICE;
    if (!is_whole) words = rest.words;
    layout = layout_of(kind_of(image));
    if (!layout) return NI1000_ERROR_ARGUMENT;
    core->channels = core->hop = 0;
    if (is_whole && rest.gap && !(core->features & NI1000_FEATURE_SENSOR))
        take_front_end(core, image + rest.gap_at);
    core->kind = layout->kind;
    core->inputs = width_of(image);
    core->neuron_words = words_for(GET(image[0], SHAPE_FIRST_INPUTS)) + layout->record_words;
    core->other_words = (uint32_t)words - GET(image[1], SHAPE_SECOND_NEURONS) * core->neuron_words;
    core->neighbours = GET(image[0], SHAPE_FIRST_NEIGHBOURS);
    core->classes = classes;
    core->crc = crc;
    core->neurons = neurons;
    core->loads = loads;
    core->has_learned = neurons != GET(image[1], SHAPE_SECOND_NEURONS) ||
                        classes != GET(image[1], SHAPE_SECOND_CLASSES);
    return 0;
}

int ni1000_attach(ni1000_core *core, const uint32_t *image, size_t words) {
    if (words <= NI1000_SHAPE_WORDS + NI1000_SAMPLE_WORDS) return NI1000_ERROR_ARGUMENT;
    return crc_holds(image, words) ? attach(core, image, words) : NI1000_STATUS_BAD_CRC;
}

int ni1000_load(ni1000_core *core, const uint32_t *image, size_t words) {
    size_t at;
    uint32_t inputs = core->inputs;
    excerpt sent;
    int status;
    if (words <= NI1000_SHAPE_WORDS + NI1000_SAMPLE_WORDS || words > NI1000_LENGTH_LENGTH_MASK)
        return NI1000_ERROR_ARGUMENT;
    /* Check the CRC here: the core would discard its old model before it found the error. */
    if (!crc_holds(image, words)) return NI1000_STATUS_BAD_CRC;
    sent = without_front_end(image, words);
    status = sent.gap ? check_front_end(core, &sent) : 0;
    if (status < 0 || (status && core->features & NI1000_FEATURE_SENSOR)) return status;
    if (!status) sent = whole(image, words);
    core->inputs = 0;
    TRY(begin(core, NI1000_OPCODE_LOAD, 0, 0, (uint32_t)sent.words));
    for (at = 0; at < sent.words - 1; at++) TRY(send_word(core, word_of(&sent, at), 0));
    TRY(send_word(core, sent.gap ? crc_of(sent) : image[words - 1], 1));
    status = finish(core, 0, NULL, 0, NULL, 0);
    if (status == NI1000_STATUS_BAD_SHAPE) core->inputs = inputs; /* the old model stays */
    return status ? status : attach(core, image, words);
}

int ni1000_save(ni1000_core *core, uint32_t *image, size_t capacity, size_t *words) {
    const kind_layout *layout = layout_of(core->kind);
    uint32_t length;
    TRY(check_model(core));
    if (!layout->learns) return NI1000_STATUS_WRONG_KIND;
    length = core->other_words + core->neurons * core->neuron_words;
    *words = length;
    if (capacity < length) return NI1000_ERROR_SPACE;
    TRY(begin(core, NI1000_OPCODE_SAVE, 0, 0, 2));
    TRY(send_word(core, 0, 0));
    TRY(send_word(core, length, 1));
    TRY(finish(core, 0, image, length, NULL, 0));
    TRY(check_no_load(core));
    return crc_holds(image, length) ? 0 : NI1000_ERROR_DEVICE;
}

/* Answers and lessons. */

/* The words that answer one vector with its details. */
static size_t answer_words(const kind_layout *layout, uint32_t neighbours) {
    return layout->result_words + 2 * neighbours;
}

static int decode(const kind_layout *layout, uint32_t classes, uint32_t neighbours,
                  const uint32_t *words, ni1000_answer *answer) {
    const uint32_t *pairs = words + layout->result_words;
    uint32_t n;
    /* A small C library's memset takes a byte at a time, and so longer than the core does. The
     * `volatile` keeps a compiler from calling it. */
    for (n = neighbours; n < NI1000_MAX_NEIGHBOURS; n++) {
        volatile ni1000_neighbour *unused = &answer->neighbour[n];
        unused->class_index = 0, unused->prototype = 0, unused->distance = 0;
    }
    answer->class_index = GET(words[0], RESULT_BEST);
    answer->verdict = GET(words[0], RESULT_VERDICT);
    if (words[0] != (PUT(answer->class_index, RESULT_BEST) | PUT(answer->verdict, RESULT_VERDICT)) ||
        answer->class_index >= classes || answer->verdict > NI1000_VERDICT_UNKNOWN)
        return NI1000_ERROR_DEVICE;
    answer->margin = layout->margin_at ? words[layout->margin_at] : 0;
    answer->neighbours = neighbours;
    for (n = 0; n < neighbours; n++) {
        uint32_t which = pairs[2 * n];
        ni1000_neighbour *neighbour = &answer->neighbour[n];
        int exists = which != 0xFFFFFFFFu;
        /* A caller looks the class up among its names. The other two are signed on the wire. */
        if (exists && (GET(which, NEIGHBOUR_LABEL) >= classes || (which | pairs[2 * n + 1]) >> 31))
            return NI1000_ERROR_DEVICE;
        neighbour->class_index = exists ? (int32_t)GET(which, NEIGHBOUR_LABEL) : -1;
        neighbour->prototype = exists ? (int32_t)GET(which, NEIGHBOUR_PROTOTYPE) : -1;
        neighbour->distance = exists ? (int32_t)pairs[2 * n + 1] : -1;
    }
    return 0;
}

int ni1000_decode(const ni1000_model_data *model, const uint32_t *words, size_t count,
                  ni1000_answer *answer) {
    const kind_layout *layout = model->image_words ? layout_of(kind_of(model->image)) : NULL;
    uint32_t neighbours;
    if (!layout) return NI1000_ERROR_ARGUMENT;
    neighbours = GET(model->image[0], SHAPE_FIRST_NEIGHBOURS);
    if (count < answer_words(layout, neighbours)) return NI1000_ERROR_SPACE;
    /* A model that learns may have gained classes. */
    return decode(layout, layout->learns ? NI1000_MAX_CLASSES : model->classes, neighbours, words,
                  answer);
}

int ni1000_classify(ni1000_core *core, const int8_t *vector, ni1000_answer *answer,
                    uint32_t *scores, size_t max_scores) {
    const kind_layout *layout = layout_of(core->kind);
    uint32_t words[NI1000_MAX_ANSWER_WORDS];
    uint32_t options = NI1000_SECTION_DETAILS | (scores ? NI1000_SECTION_SCORES : 0);
    size_t count = answer_words(layout, core->neighbours);
    TRY(check_model(core));
    if (scores && max_scores < core->classes) return NI1000_ERROR_SPACE;
    TRY(begin(core, NI1000_OPCODE_CLASSIFY, options, core->inputs, vector_words(core)));
    TRY(send_vector(core, vector));
    TRY(finish(core, 1, words, count, scores, scores ? core->classes : 0));
    TRY(check_no_load(core));
    return decode(layout, core->classes, core->neighbours, words, answer);
}

int ni1000_classify_raw(ni1000_core *core, const int16_t *raw, uint32_t readings, int restart,
                        ni1000_answer *answer) {
    const kind_layout *layout = layout_of(core->kind);
    const uint32_t options = NI1000_SECTION_DETAILS | (restart ? 0 : NI1000_RAW_CONTINUE);
    uint32_t words[NI1000_MAX_ANSWER_WORDS], length;
    int result;
    TRY(check_model(core));
    if (!core->channels) return NI1000_STATUS_WRONG_KIND;
    if (!readings || readings > core->hop) return NI1000_ERROR_ARGUMENT;
    length = readings * ((core->channels + 1) / 2);
    TRY(begin(core, NI1000_OPCODE_CLASSIFY_RAW, options, core->channels, length));
    for (; readings; raw += core->channels) TRY(send_reading(core, raw, !--readings));
    result = finish(core, ONE_OR_NONE, words, answer_words(layout, core->neighbours), NULL, 0);
    if (!result || result == NI1000_AGAIN) TRY(check_no_load(core));
    return result ? result : decode(layout, core->classes, core->neighbours, words, answer);
}

static int teach(ni1000_core *core, const int8_t *vector, int32_t class_index, uint32_t options,
                 uint32_t *word) {
    TRY(check_model(core));
    if (class_index < NI1000_NO_CLASS || class_index >= (int32_t)NI1000_MAX_CLASSES)
        return NI1000_ERROR_ARGUMENT;
    if (layout_of(core->kind)->learns) core->has_learned = 1;
    TRY(begin(core, NI1000_OPCODE_LEARN, options, core->inputs, 1 + vector_words(core)));
    TRY(send_word(core, PUT(class_index, LABEL_LABEL), 0));
    TRY(send_vector(core, vector));
    TRY(finish(core, 1, word, 1, NULL, 0));
    return check_no_load(core);
}

int ni1000_learn(ni1000_core *core, const int8_t *vector, int32_t class_index,
                 ni1000_lesson *lesson) {
    uint32_t word = 0;
    TRY(teach(core, vector, class_index, 0, &word));
    if (class_index >= (int32_t)core->classes) core->classes = (uint32_t)class_index + 1;
    core->neurons += GET(word, LESSON_COMMITTED);
    if (lesson) {
        lesson->shrunk = GET(word, LESSON_CHANGED);
        lesson->committed = (int)GET(word, LESSON_COMMITTED);
        lesson->full = (int)GET(word, LESSON_FULL);
    }
    return 0;
}

int ni1000_count(ni1000_core *core, const int8_t *vector, int32_t class_index, int restart) {
    uint32_t word, options = NI1000_LEARN_COUNT | (restart ? NI1000_LEARN_RESTART : 0);
    return teach(core, vector, class_index, options, &word);
}

const char *ni1000_error_name(int code) {
    static const char *const statuses[] = NI1000_STATUS_NAMES;
    static const char *const errors[] = {"BUS",   "TIMEOUT", "DEVICE", "ARGUMENT",
                                         "SPACE", "MODEL",   "WINDOW"};
    if (code >= 0 && code < (int)(sizeof statuses / sizeof *statuses)) return statuses[code];
    if (code < 0 && code >= NI1000_ERROR_WINDOW) return errors[-code - 1];
    return code == NI1000_AGAIN ? "AGAIN" : "UNKNOWN";
}
