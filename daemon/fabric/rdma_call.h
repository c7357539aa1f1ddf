/* Passes on the verbs provider's connections; see partner.h. Private to this folder. */
#pragma once

#include <stdbool.h>

/* Comes before the endpoint is opened. */
void rdma_calls_watch(bool watch);
