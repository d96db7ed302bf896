/* Calls the two functions for LiteX in docs/c-driver.md. */
#include "firmware.h"

int start(void), classify(const int16_t *row);

int main(void) {
    CHECK(start());
    for (size_t n = 0; n < COUNT(raw); n++) REPORT(classify(raw[n]));
    report_ended_write(1);
    return 0;
}
