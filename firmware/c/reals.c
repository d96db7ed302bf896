/* From real values, in double precision, to raw values or vectors. */
#ifndef NI1000_NO_FLOAT

#include <float.h>

#if DBL_MANT_DIG != 53
#error "ni1000_scale needs a double of 64 bits: define NI1000_NO_FLOAT to leave it out"
#endif

/* A double's bits without its sign. They sort by magnitude, with infinity and NaN above every
 * number, and -ffast-math cannot optimise a test of them away. */
static uint64_t magnitude_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1;
}

/* Round to the nearest integer, with ties to even, and clip to +-largest. */
static int32_t quantise(double value, int32_t largest) {
    double size = value < 0 ? -value : value;
    int32_t whole = largest;
    if (size < largest) {
        double fraction;
        whole = (int32_t)size;
        fraction = size - whole;
        if (fraction > 0.5 || (fraction >= 0.5 && whole % 2)) whole++;
    }
    return value < 0 ? -whole : whole;
}

/* log2(1 + |value|) with the value's sign, as a straight line between powers of two. In these
 * functions, volatile rounds each step to a double, so that none is fused with the next. */
static double compress(double value) {
    const uint64_t one = (uint64_t)1023 << 52, fraction = ((uint64_t)1 << 52) - 1;
    volatile double size = 1 + (value < 0 ? -value : value);
    uint64_t bits = magnitude_bits(size) >> 1, mantissa = one | (bits & fraction);
    double line;
    memcpy(&line, &mantissa, sizeof line);
    size = line + ((int)(bits >> 52) - 1024);
    return value < 0 ? -size : size;
}

static double scale_feature(const ni1000_model_data *model, uint32_t at, double feature) {
    volatile double value = feature;
    if (model->squeeze && magnitude_bits(model->squeeze[at])) {
        value = value - model->centre[at];
        value = value * model->squeeze[at];
        value = compress(value);
    }
    value = value - model->offset[at];
    value = value * model->scale[at];
    return value;
}

static int is_missing(double value) { return magnitude_bits(value) > (uint64_t)0x7FF << 53; }

/* An input before it is scaled: its feature, filled in if missing, or 1 or 0 for a category. */
static double unscaled(const ni1000_model_data *model, const double *features, uint32_t at) {
    const uint32_t feature = model->sources ? model->sources[at].feature : at;
    const int32_t category = model->sources ? model->sources[at].category : -1;
    const double value = is_missing(features[feature]) ? model->fill[feature] : features[feature];
    return category < 0 ? value : value >= category && value <= category;
}

/* In place of strcmp, so that the driver needs only memcpy and memset of a C library. */
static int is_same(const char *one, const char *other) {
    while (*one && *one == *other) one++, other++;
    return *one == *other;
}

double ni1000_category(const ni1000_model_data *model, uint32_t feature, const char *name) {
    static const char *const missing[] = NI1000_MISSING_NAMES;
    uint32_t at;
    if (!model->sources || feature >= model->features) return NI1000_UNSEEN;
    for (at = 0; at < sizeof missing / sizeof *missing; at++)
        if (!name || is_same(name, missing[at])) return model->fill[feature];
    for (at = 0; at < model->source_count; at++) {
        const ni1000_source *source = &model->sources[at];
        if (source->feature == feature && source->name && is_same(name, source->name))
            return source->category;
    }
    return NI1000_UNSEEN;
}

static int16_t raw_of(const ni1000_model_data *model, const double *features, uint32_t at) {
    const int32_t raw = quantise(scale_feature(model, at, unscaled(model, features, at)), 32768);
    return (int16_t)(raw > INT16_MAX ? INT16_MAX : raw);
}

static int are_usable(const ni1000_model_data *model, const double *features, uint32_t count) {
    uint32_t at;
    for (at = 0; at < count; at++)
        if (magnitude_bits(features[at]) > magnitude_bits(NI1000_LARGEST_FEATURE) &&
            !(model->fill && is_missing(features[at])))
            return 0;
    return 1;
}

int ni1000_to_raw(const ni1000_model_data *model, const double *features, int16_t *raw) {
    const ni1000_windowing *const cut = model->windowing;
    uint32_t at;
    if (!model->scaling || !are_usable(model, features, cut ? cut->channels : model->features))
        return NI1000_ERROR_ARGUMENT;
    for (at = 0; at < (cut ? cut->channels : unmixed_inputs(model)); at++)
        raw[at] = raw_of(model, features, at);
    return 0;
}

/* One feature of a window, through all its frames, so that only one filter needs memory. */
static void scale_along(const ni1000_model_data *model, const double *readings, uint32_t feature,
                        int8_t *vector) {
    const ni1000_windowing *const cut = model->windowing;
    const uint32_t bands = cut->band_count, channel = bands ? feature / bands : feature;
    const uint32_t span = cut->size / cut->frame;
    const int shift = mean_shift(cut->frame);
    int32_t words[FILTER_WORDS], value = 0, total = 0;
    uint32_t frame, n;
    start_filter(words, raw_of(model, readings, channel));
    for (frame = 0; frame < span; frame++) {
        for (n = 0; n < cut->frame; n++, readings += cut->channels) {
            value = raw_of(model, readings, channel);
            if (bands) filter(words, &cut->bands[feature % bands], value, shift);
        }
        if (bands) value = take_level(words);
        if (cut->averaged) total += value;
        else vector[frame * frame_features(cut) + feature] = frame_input(model, feature, value);
    }
    if (cut->averaged) vector[feature] = frame_input(model, feature, total >> mean_shift(span));
}

int ni1000_scale(const ni1000_model_data *model, const double *features, int8_t *vector) {
    const int32_t one = 1 << NI1000_MIXTURE_FRACTION, largest = model->largest;
    int32_t fine[NI1000_MIXTURE_MAX_INPUTS];
    uint32_t at;
    if (!are_usable(model, features, model->features)) return NI1000_ERROR_ARGUMENT;
    if (model->windowing) {
        for (at = 0; at < frame_features(model->windowing); at++)
            scale_along(model, features, at, vector);
        return 0;
    }
    for (at = 0; at < unmixed_inputs(model); at++) {
        int32_t *const own = &fine[at % NI1000_MIXTURE_MAX_INPUTS];
        if (model->scaling) {
            *own = fine_of(&model->scaling[at], raw_of(model, features, at), largest);
            vector[at] = input_of(*own, largest);
        } else {
            const double scaled = scale_feature(model, at, unscaled(model, features, at));
            vector[at] = (int8_t)quantise(scaled, largest);
            if (model->mixtures) *own = quantise(scaled * one, NI1000_MIXTURE_REACH * largest * one);
        }
    }
    add_mixtures(model, fine, vector);
    return 0;
}

#endif
