/* Why a model does not fit a core. ni1000.h describes it. ni1000.c does not need this file. */
#include <string.h>

#include "ni1000.h"

#define GET(word, field) ((word) >> NI1000_##field##_SHIFT & NI1000_##field##_MASK)
#define BITS_OF(field) (NI1000_##field##_MASK << NI1000_##field##_SHIFT)
#define CELL NI1000_CELL
#define SIZE(name) sizes[(NI1000_REGISTER_##name - NI1000_REGISTER_BITS) / 4]
#define NEED(amount, name, limit) need(misfit, amount, SIZE(name), limit)

/* A layer's input or output. */
typedef struct {
    uint32_t height, width, channels;
} volume;

/* What the parts so far take of the memories that they share, with padding. */
typedef struct {
    uint64_t neurons, weights;
} usage;

/* Sizes of a damaged table can be huge. Saturating keeps them too large, and products in range. */
static uint32_t narrow(uint64_t amount) { return amount >> 31 ? 0x7FFFFFFFu : (uint32_t)amount; }

static uint32_t size_of(volume each) {
    return narrow((uint64_t)each.height * each.width * each.channels);
}

static uint32_t padded(uint32_t amount, uint32_t step) { return (amount + step - 1) / step * step; }

/* Record the first limit that is exceeded. */
static void need(ni1000_misfit *misfit, uint64_t needs, uint32_t has, const char *limit) {
    if (misfit->limit || needs <= has) return;
    misfit->limit = limit;
    misfit->needs = narrow(needs);
    misfit->has = has;
}

static uint64_t weights_of(const uint32_t *sizes, uint32_t inputs, uint32_t neurons) {
    return (uint64_t)padded(inputs, SIZE(LANES) / SIZE(UNITS)) * padded(neurons, SIZE(UNITS));
}

/* The pools along one axis, or 0 if the kernel, the stride or the pool is impossible. */
static uint32_t pools(uint32_t size, uint32_t kernel, uint32_t stride, uint32_t pool, uint32_t same) {
    if (!kernel || kernel > (same ? 2 * size + 1 : size) || !stride || stride > size || !pool)
        return 0;
    return ((size - (same ? 1 : kernel)) / stride + 1) / pool;
}

/* No reserved bit is set, and only a mean has a shift. */
static int are_legal(uint32_t options) {
    const uint32_t shift = GET(options, LAYER_MEAN) ? BITS_OF(LAYER_MEAN_SHIFT) : 0;
    return !(options & ~(BITS_OF(LAYER_SAME) | BITS_OF(LAYER_SIGMOID) | BITS_OF(LAYER_MEAN) | shift));
}

/* Check one layer, and change *values from its input to its output. That is empty if the layer is
 * impossible. */
static void check_layer(const uint32_t *sizes, const uint32_t *cells, volume *values, usage *used,
                        ni1000_misfit *misfit) {
    const uint32_t options = CELL(cells, OPTIONS), same = GET(options, LAYER_SAME);
    const uint32_t neurons = CELL(cells, NEURONS), mean = GET(options, LAYER_MEAN);
    const int reduces = mean || CELL(cells, POOL_HEIGHT) > 1 || CELL(cells, POOL_WIDTH) > 1;
    const volume input = *values;
    volume patch = input;
    patch.height = CELL(cells, KERNEL_HEIGHT);
    patch.width = CELL(cells, KERNEL_WIDTH);
    values->height = pools(input.height, patch.height, CELL(cells, STRIDE_HEIGHT),
                           CELL(cells, POOL_HEIGHT), same);
    values->width = pools(input.width, patch.width, CELL(cells, STRIDE_WIDTH),
                          CELL(cells, POOL_WIDTH), same);
    values->channels = input.channels && are_legal(options) ? neurons : 0;
    if (!size_of(*values)) return;
    if (mean) values->height = values->width = 1;
    used->neurons += padded(neurons, SIZE(HIDDEN_PER_CYCLE));
    used->weights += weights_of(sizes, size_of(patch), neurons);
    NEED(size_of(patch), INPUTS, "inputs");
    NEED(size_of(input) + size_of(*values), ACTIVATIONS, "activations");
    NEED(reduces ? neurons : 0, POOLED_NEURONS, "pooled_neurons");
    NEED(used->neurons, NEURONS, "neurons");
    NEED(used->weights, WEIGHTS, "weights");
}

/* `last` is the last layer's output, and empty if there are no layers. */
static void check_head(const uint32_t *sizes, const uint32_t *image, volume last, usage used,
                       ni1000_misfit *misfit) {
    const uint32_t kind = GET(image[0], SHAPE_FIRST_KIND) & NI1000_KIND_MASK;
    const uint32_t inputs = GET(image[0], SHAPE_FIRST_INPUTS), slot = SIZE(HIDDEN_PER_CYCLE);
    const uint32_t classes = GET(image[1], SHAPE_SECOND_CLASSES);
    const int has_output_layer = NI1000_OUTPUT_LAYER_KINDS >> kind & 1;
    uint32_t neurons = GET(image[1], SHAPE_SECOND_NEURONS), features = 0;
    if (has_output_layer && last.channels) {
        last.channels = padded(last.channels, slot);
        features = size_of(last);
    } else if (!neurons) {
        neurons = 1; /* with no prototypes yet, the core runs a dummy */
    }
    NEED(inputs, INPUTS, "inputs");
    NEED(used.neurons + neurons, NEURONS, "neurons");
    NEED(features, NEURONS, "neurons");
    NEED(classes, CLASSES, "classes");
    NEED(GET(image[0], SHAPE_FIRST_NEIGHBOURS), NEIGHBOURS, "neighbours");
    NEED(used.weights + weights_of(sizes, inputs, neurons), WEIGHTS, "weights");
    if (has_output_layer)
        NEED((uint64_t)(features + padded(neurons, slot)) * padded(classes, SIZE(CLASSES_PER_CYCLE)),
             OUTPUT_WEIGHTS, "output_weights");
}

/* Check each layer in turn, and then the head. */
static int check_parts(const uint32_t *sizes, const uint32_t *image, uint32_t layers,
                       ni1000_misfit *misfit) {
    const uint32_t *cells = image + NI1000_SHAPE_WORDS;
    volume values = {0, 0, 0};
    usage used = {0, 0};
    if (layers) {
        values.height = CELL(cells, HEIGHT);
        values.width = CELL(cells, WIDTH);
        values.channels = CELL(cells, CHANNELS);
        cells += NI1000_SAMPLE_WORDS;
    }
    for (misfit->layer = 1; misfit->layer <= layers; misfit->layer++) {
        check_layer(sizes, cells, &values, &used, misfit);
        if (!size_of(values)) return NI1000_ERROR_ARGUMENT;
        if (misfit->limit) return NI1000_STATUS_BAD_SHAPE;
        cells += NI1000_LAYER_WORDS;
    }
    misfit->layer = 0;
    if (layers && size_of(values) != GET(image[0], SHAPE_FIRST_INPUTS)) return NI1000_ERROR_ARGUMENT;
    check_head(sizes, image, values, used, misfit);
    return misfit->limit ? NI1000_STATUS_BAD_SHAPE : 0;
}

static int read_core(const ni1000_bus *bus, uint32_t *modes, uint32_t *features, uint32_t *sizes) {
    uint32_t at, last = NI1000_REGISTER_NEIGHBOURS;
    if (bus->read(bus->context, NI1000_REGISTER_MODES, modes) ||
        bus->read(bus->context, NI1000_REGISTER_FEATURES, features))
        return NI1000_ERROR_BUS;
    if (*features & NI1000_FEATURE_LAYERS) last = NI1000_REGISTER_POOLED_NEURONS;
    for (at = NI1000_REGISTER_BITS; at <= last; at += 4)
        if (bus->read(bus->context, at, &sizes[(at - NI1000_REGISTER_BITS) / 4]))
            return NI1000_ERROR_BUS;
    if (!SIZE(UNITS) || SIZE(LANES) < SIZE(UNITS)) return NI1000_ERROR_DEVICE;
    return SIZE(HIDDEN_PER_CYCLE) && SIZE(CLASSES_PER_CYCLE) ? 0 : NI1000_ERROR_DEVICE;
}

/* Only a core with a sensor must hold an image's front end. */
static int check_front_end(const ni1000_bus *bus, const uint32_t *image, const uint32_t *header,
                           ni1000_misfit *misfit) {
    const uint32_t *cells = image + NI1000_SHAPE_WORDS;
    uint64_t width = GET(image[0], SHAPE_FIRST_INPUTS);
    uint32_t records, scratch, history;
    if (bus->read(bus->context, NI1000_REGISTER_COEFFICIENTS, &records) ||
        bus->read(bus->context, NI1000_REGISTER_SCRATCH, &scratch) ||
        bus->read(bus->context, NI1000_REGISTER_HISTORY, &history))
        return NI1000_ERROR_BUS;
    if (header != cells) width = (uint64_t)CELL(cells, HEIGHT) * CELL(cells, WIDTH) * CELL(cells, CHANNELS);
    need(misfit, NI1000_HEADER(header, LAST_RECORD) + 1, records, "coefficients");
    need(misfit, NI1000_HEADER(header, SCRATCH), scratch, "scratch");
    need(misfit, width + NI1000_HISTORY_SLACK, history, "history");
    return 0;
}

int ni1000_check_fit(ni1000_core *core, const uint32_t *image, size_t words,
                     ni1000_misfit *misfit) {
    uint32_t sizes[(NI1000_REGISTER_POOLED_NEURONS - NI1000_REGISTER_BITS) / 4 + 1] = {0};
    const uint32_t table_start = NI1000_SHAPE_WORDS + NI1000_SAMPLE_WORDS;
    uint32_t modes, features, kind, structure, layers = 0;
    int failure;
    memset(misfit, 0, sizeof *misfit);
    if (words <= table_start) return NI1000_ERROR_ARGUMENT;
    structure = GET(image[0], SHAPE_FIRST_KIND);
    kind = structure & NI1000_KIND_MASK;
    if (structure & NI1000_STRUCTURE_LAYERS) {
        layers = CELL(image + NI1000_SHAPE_WORDS, LAYERS);
        if (!layers || words <= table_start + layers * NI1000_LAYER_WORDS)
            return NI1000_ERROR_ARGUMENT;
    }
    failure = read_core(&core->bus, &modes, &features, sizes);
    if (failure) return failure;
    need(misfit, 1, kind < 32 && modes >> kind & 1, "modes");
    if (!SIZE(LAYERS)) NEED(layers, LAYERS, "layers");
    if (structure & NI1000_STRUCTURE_ONE_DISTANCE)
        need(misfit, 1, (features & NI1000_FEATURE_ONE_DISTANCE) != 0, "one_distance");
    else if (layers || (kind < 32 && NI1000_OUTPUT_LAYER_KINDS >> kind & 1))
        need(misfit, 1, !(features & NI1000_FEATURE_NO_TWO_DISTANCES), "two_distances");
    NEED(GET(image[0], SHAPE_FIRST_BITS), BITS, "bits");
    NEED(layers, LAYERS, "layers");
    if (structure & NI1000_STRUCTURE_FRONT_END && features & NI1000_FEATURE_SENSOR) {
        const size_t start = layers ? table_start + layers * NI1000_LAYER_WORDS : NI1000_SHAPE_WORDS;
        if (words <= start + NI1000_FRONT_END_WORDS) return NI1000_ERROR_ARGUMENT;
        failure = check_front_end(&core->bus, image, image + start, misfit);
        if (failure) return failure;
    }
    return misfit->limit ? NI1000_STATUS_BAD_SHAPE : check_parts(sizes, image, layers, misfit);
}
