/* The front end in integers, from raw values to vectors. It needs no floating point. */

/* C leaves a right shift of a negative number to the compiler. This one always rounds down. */
#define SHIFT_DOWN(value, by) ((value) < 0 ? ~(~(value) >> (by)) : (value) >> (by))

static int32_t clip(int32_t value, int32_t largest) {
    return value > largest ? largest : value < -largest ? -largest : value;
}

/* log2(1 + |difference| / 2^knee) in 1024ths, with the difference's sign, as a straight line
 * between powers of two. */
static int32_t compress_raw(int32_t difference, int knee) {
    const int32_t one = 1 << NI1000_LOG_FRACTION;
    const int32_t size = (difference < 0 ? -difference : difference) + ((int32_t)1 << knee);
    int32_t whole = 0, line = size * one >> knee;
    for (; line >= 2 * one; line >>= 1) whole += one;
    whole += line - one;
    return difference < 0 ? -whole : whole;
}

/* An input in 256ths, before it is rounded. */
static int32_t fine_of(const ni1000_scaling *scaling, int32_t value, int32_t largest) {
    if (scaling->knee >= 0) value = compress_raw(value - scaling->centre, scaling->knee);
    value = value * scaling->gain + scaling->bias;
    return clip(SHIFT_DOWN(value, scaling->shift),
                NI1000_MIXTURE_REACH * largest << NI1000_MIXTURE_FRACTION);
}

static int8_t input_of(int32_t fine, int32_t largest) {
    fine += 1 << (NI1000_MIXTURE_FRACTION - 1);
    return (int8_t)clip(SHIFT_DOWN(fine, NI1000_MIXTURE_FRACTION), largest);
}

static uint32_t unmixed_inputs(const ni1000_model_data *model) {
    return model->sources ? model->source_count : model->features;
}

/* Append the mixtures to the other inputs. */
static void add_mixtures(const ni1000_model_data *model, const int32_t *fine, int8_t *vector) {
    const ni1000_mixture *mixture = model->mixtures;
    const int32_t largest = model->largest;
    const int8_t *const end = vector + model->inputs;
    for (vector += unmixed_inputs(model); vector < end; mixture++) {
        int32_t total = mixture->bias;
        int n;
        for (n = 0; n < NI1000_MIXTURE_TERMS; n++) {
            const int term = mixture->terms[n];
            if (term) total += term > 0 ? fine[term - 1] : -fine[-term - 1];
        }
        *vector++ = (int8_t)clip(SHIFT_DOWN(total, mixture->shift), largest);
    }
}

int ni1000_scale_raw(const ni1000_model_data *model, const int16_t *raw, int8_t *vector) {
    const ni1000_scaling *const scaling = model->scaling;
    const uint32_t unmixed = unmixed_inputs(model);
    const int32_t largest = model->largest;
    int32_t fine[NI1000_MIXTURE_MAX_INPUTS];
    uint32_t at;
    if (!scaling || model->windowing) return NI1000_ERROR_ARGUMENT;
    for (at = 0; at < unmixed; at++) {
        const int32_t found = fine_of(&scaling[at], raw[at], largest);
        fine[at % NI1000_MIXTURE_MAX_INPUTS] = found; /* a wider model has no mixtures */
        vector[at] = input_of(found, largest);
    }
    add_mixtures(model, fine, vector);
    return 0;
}

/* A filter's words. Its level is the sum of its outputs' sizes over a frame, shifted down. */
enum { OUTPUT_1, OUTPUT_2, INPUT_1, INPUT_2, LEVEL, REMAINDER };
#define FILTER_WORDS NI1000_FILTER_WORDS

/* The shift that divides by the next power of two. */
static int mean_shift(uint32_t count) {
    int shift = 0;
    while ((uint32_t)1 << shift < count) shift++;
    return shift;
}

/* Before its first reading, a signal is taken to have held that value. */
static void start_filter(int32_t *words, int32_t reading) {
    words[OUTPUT_1] = words[OUTPUT_2] = words[LEVEL] = words[REMAINDER] = 0;
    words[INPUT_1] = words[INPUT_2] = reading;
}

static void filter(int32_t *words, const ni1000_band *band, int32_t reading, int shift) {
    const int32_t largest = NI1000_STATE_MAX, half = (int32_t)1 << (NI1000_COEFFICIENT_FRACTION - 1);
    const int32_t change = (reading - words[INPUT_2]) * (1 << NI1000_STATE_FRACTION);
    const int64_t sum = (int64_t)band->width * (change + 2 * words[OUTPUT_2]) +
                        (int64_t)band->tuning * words[OUTPUT_1] + half;
    const int32_t output =
        clip((int32_t)SHIFT_DOWN(sum, NI1000_COEFFICIENT_FRACTION) - words[OUTPUT_2], largest);
    const int32_t size = output < 0 ? -output : output;
    const int32_t total = words[REMAINDER] + (size >> (NI1000_STATE_FRACTION - NI1000_LEVEL_FRACTION));
    words[OUTPUT_2] = words[OUTPUT_1], words[OUTPUT_1] = output;
    words[INPUT_2] = words[INPUT_1], words[INPUT_1] = reading;
    words[LEVEL] += total >> shift;
    words[REMAINDER] = total & (((int32_t)1 << shift) - 1);
}

/* The level of the frame that has ended. The filter runs on. */
static int32_t take_level(int32_t *words) {
    const int32_t level = words[LEVEL];
    words[LEVEL] = words[REMAINDER] = 0;
    return level;
}

static int8_t frame_input(const ni1000_model_data *model, uint32_t feature, int32_t value) {
    return input_of(fine_of(&model->scaling[feature], value, model->largest), model->largest);
}

static uint32_t frame_features(const ni1000_windowing *cut) {
    return cut->channels * (cut->band_count ? cut->band_count : 1);
}

int ni1000_start(ni1000_stream *stream, const ni1000_model_data *model, int32_t *memory,
                 int8_t *vector) {
    if (!model->windowing) return NI1000_ERROR_ARGUMENT;
    memset(stream, 0, sizeof *stream);
    stream->model = model;
    stream->memory = memory;
    stream->vector = vector;
    stream->span = model->windowing->size / model->windowing->frame;
    stream->shift = mean_shift(model->windowing->frame);
    return 0;
}

/* After a whole window, drop its first hop. A hop past its end leaves frames to be skipped. */
static void slide(ni1000_stream *stream) {
    const ni1000_windowing *const cut = stream->model->windowing;
    const uint32_t frames = cut->hop / cut->frame, features = frame_features(cut);
    uint32_t at;
    stream->frames -= (int32_t)frames;
    if (stream->frames > 0 && !cut->averaged)
        for (at = 0; at < (uint32_t)stream->frames * features; at++)
            stream->vector[at] = stream->vector[at + frames * features];
}

/* Keep a feature of a frame: as an input, or in a ring after its filter if it is to be averaged. */
static void keep(ni1000_stream *stream, uint32_t feature, int32_t value, int32_t *ring) {
    const ni1000_model_data *const model = stream->model;
    uint32_t at;
    if (!model->windowing->averaged) {
        at = (uint32_t)stream->frames * frame_features(model->windowing) + feature;
        if (stream->frames >= 0) stream->vector[at] = frame_input(model, feature, value);
        return;
    }
    ring[stream->slot] = value;
    if (stream->frames + 1 < (int32_t)stream->span) return;
    for (value = 0, at = 0; at < stream->span; at++) value += ring[at];
    stream->vector[feature] = frame_input(model, feature, value >> mean_shift(stream->span));
}

int ni1000_feed(ni1000_stream *stream, const int16_t *reading) {
    const ni1000_windowing *const cut = stream->model->windowing;
    const int ends_frame = ++stream->readings == cut->frame;
    int32_t *words = stream->memory;
    uint32_t channel, band, feature = 0;
    if (stream->frames == (int32_t)stream->span) slide(stream);
    for (channel = 0; channel < cut->channels; channel++) {
        if (!cut->band_count) keep(stream, channel, reading[channel], NULL);
        for (band = 0; band < cut->band_count; band++, feature++) {
            if (!stream->has_begun) start_filter(words, reading[channel]);
            filter(words, &cut->bands[band], reading[channel], stream->shift);
            if (ends_frame) keep(stream, feature, take_level(words), words + FILTER_WORDS);
            words += FILTER_WORDS + (cut->averaged ? stream->span : 0);
        }
    }
    stream->has_begun = 1;
    if (!ends_frame) return NI1000_AGAIN;
    stream->readings = 0;
    if (++stream->slot == stream->span) stream->slot = 0;
    return ++stream->frames == (int32_t)stream->span ? 0 : NI1000_AGAIN;
}
