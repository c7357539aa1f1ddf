/* The daemon's state as tables, a page at a time so that a long one stalls nobody.
 *
 * A page is a run of values: the number of columns, each column's name and type, then the cells. */
#pragma once

#include "daemon/session/session.h"

int inspect_topic(struct session *session, const struct message *request);
