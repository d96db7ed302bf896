// An INMP441 with L/R low, at the pins of the microphone example in Verilator.
// Standard input has a 32-bit integer for each of its 24-bit words. Standard output gets a byte for
// each: the LEDs as that word's frame begins.
#include <cstdint>
#include <cstdio>

#include "Vtop.h"

static int fail(const char *reason) {
    fprintf(stderr, "the microphone cannot work: %s\n", reason);
    return 1;
}

int main() {
    Vtop top;
    top.eval();
    int32_t word = 0;
    int slot = -1, idle = 0;  // the periods of SCK since WS fell, and the cycles since SCK did
    for (;;) {
        const bool sck = top.sck, ws = top.ws;
        top.clk = 0, top.eval();
        top.clk = 1, top.eval();
        if (!sck || top.sck) {
            if (top.ws != ws) return fail("WS changed, but not as SCK fell");
            if (++idle > 1 << 20) return fail("SCK has stopped");
            continue;
        }
        idle = 0;
        if (slot >= 0) slot = (slot + 1) % 64;
        else if (ws && !top.ws) slot = 0;
        if (slot >= 0 && top.ws != slot / 32) return fail("half a frame is not 32 periods of SCK");
        if (slot == 0) {
            if (fread(&word, sizeof word, 1, stdin) != 1) return 0;
            putchar(top.leds);
        }
        // Outside the word, SD floats. Changing it there shows up a design that reads it.
        top.sd = slot >= 1 && slot <= 24 ? word >> (24 - slot) & 1 : !top.sd;
    }
}
