// Simulates a netlist of gates once for each bit of a wide word: bit n of every net is mutant n's.
// A gate is evaluated only after one of its inputs has changed. gates.py describes the tables.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Lanes __attribute__((vector_size(8 * WORDS), aligned(8)));
typedef struct { int a, b, s, c; } Gate;
typedef struct { int row, rows, width, bits, address, data, enables, any; } Port;
typedef struct { int net, bit, is_data, when[3]; } Output;
typedef struct {
    int nets, first_gate, first_buffer, first_flop, first_select, first_input, inputs;
    int writers, outputs, cells, trace_words;
} Sizes;

static const Sizes *size;
static const Port *ports;
static const int *pins, *first_reader, *readers;
static Lanes *net, *cells, live;
static uint64_t *stale;

static inline int any(Lanes lanes) {
    uint64_t all = 0;
    for (int n = 0; n < WORDS; n++) all |= lanes[n];
    return all != 0;
}

static inline Lanes spread(int bit) { return (Lanes){0} - (uint64_t)bit; }
static inline int bit_of(const uint32_t *words, int n) { return words[n / 32] >> n % 32 & 1; }
static inline void mark(int n) { stale[n / 64] |= 1ull << n % 64; }

static inline int set(int n, Lanes value) {
    if (!any((net[n] ^ value) & live)) return 0;
    net[n] = value;
    for (int k = first_reader[n]; k < first_reader[n + 1]; k++) mark(readers[k]);
    return 1;
}

// The row that the first of these lanes addresses, if any. They are cut to those that address it.
static Lanes *row_of(const Port *port, Lanes *lanes) {
    int word = 0, address = 0;
    while (!(*lanes)[word]) word++;
    int place = __builtin_ctzll((*lanes)[word]);
    for (int n = 0; n < port->bits; n++) {
        Lanes bits = net[pins[port->address + n]];
        int bit = bits[word] >> place & 1;
        address |= bit << n, *lanes &= ~(bits ^ spread(bit));
    }
    return address < port->rows ? cells + port->row + address * port->width : NULL;
}

static void read_port(const Port *port) {
    Lanes found[port->width];
    memset(found, 0, sizeof found);
    for (Lanes left = live, same; any(same = left); left &= ~same) {
        Lanes *row = row_of(port, &same);
        for (int n = 0; row && n < port->width; n++) found[n] |= row[n] & same;
    }
    for (int n = 0; n < port->width; n++) set(port->data + n, found[n]);
}

static void write_port(const Port *port) {
    for (Lanes left = net[port->any] & live, same; any(same = left); left &= ~same) {
        Lanes *row = row_of(port, &same);
        for (int n = 0; row && n < port->width; n++)
            row[n] ^= (row[n] ^ net[pins[port->data + n]]) & net[pins[port->enables + n]] & same;
        for (const int *reader = pins + port->enables + port->width; *reader; reader++) mark(*reader);
    }
}

// `state` has the initial bit of each net and then of each cell. A row of `trace` is a cycle's number,
// and the ports from then on. For each lane, `found` gets 1 if a handshake is the first to differ
// from the trace, or 2 if data are.
void screen(const Sizes *sizes, const Gate *gates, const Port *all_ports, const int *all_pins,
            const int *starts, const int *all_readers, const Output *outputs, const int *state,
            const uint32_t *trace, int rows, const int *mutants, int count, int *found) {
    size = sizes, ports = all_ports, pins = all_pins, first_reader = starts, readers = all_readers;
    net = aligned_alloc(64, (sizeof(Lanes) * (size->nets + size->cells) + 63) / 64 * 64);
    cells = net + size->nets, stale = calloc(size->nets / 64 + 1, 8), live = spread(0);
    int *changed = malloc(sizeof(int) * size->nets);
    for (int n = 0; n < size->nets + size->cells; n++) net[n] = spread(state[n]);
    for (int n = size->first_gate; n < size->nets; n++) mark(n);
    for (int lane = 0; lane < count; lane++) {
        live[lane / 64] |= 1ull << lane % 64;
        for (int n = size->first_select; n < size->first_input; n++)
            net[n][lane / 64] |= (uint64_t)(mutants[lane] >> (n - size->first_select) & 1) << lane % 64;
    }

    for (; --rows && any(live); trace += size->trace_words) {
        const uint32_t *now = trace + 1;
        for (int n = 0; n < size->inputs; n++) set(size->first_input + n, spread(bit_of(now, n)));
        for (uint32_t cycle = trace[0]; cycle != trace[size->trace_words]; cycle++) {
            int changes = 0;
            for (int word = 0; word <= size->nets / 64; word++)
                while (stale[word]) {
                    int n = 64 * word + __builtin_ctzll(stale[word]);
                    stale[word] &= stale[word] - 1;
                    Gate g = gates[n];
                    if (g.a < 0) read_port(ports + g.b);
                    else if (set(n, net[g.c] ^ (net[g.s] & (net[g.a] ^ net[g.b]))))
                        changed[changes] = n, changes += n >= size->first_buffer;
                }

            Lanes differs[2] = {0};
            for (const Output *o = outputs; o < outputs + size->outputs; o++)
                if (bit_of(now, o->when[0]) && bit_of(now, o->when[1]) && bit_of(now, o->when[2]))
                    differs[o->is_data] |= net[o->net] ^ spread(bit_of(now, o->bit));
            // The first cycle's reset makes up for any that came before the trace.
            Lanes lost = (differs[0] | differs[1]) & live & spread(cycle > 0);
            for (int lane = any(lost) ? 0 : count; lane < count; lane++)
                if (lost[lane / 64] >> lane % 64 & 1)
                    found[lane] = 2 - (differs[0][lane / 64] >> lane % 64 & 1);
            live &= ~lost;

            for (int n = 0; n < size->writers; n++) write_port(ports + n);
            for (int n = 0; n < changes; n++)
                set(changed[n] - size->first_buffer + size->first_flop, net[changed[n]]);
        }
    }
    free(net), free(stale), free(changed);
}
