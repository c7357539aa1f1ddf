/* The entry points for libFuzzer. SLOTCOMM_FUZZ_TARGET names the target. */
#include "tests/fuzz/targets/target.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct target *target;
    target = target ?: target_open(getenv("SLOTCOMM_FUZZ_TARGET"));
    target->run((struct bytes){data, size});
    return 0;
}
