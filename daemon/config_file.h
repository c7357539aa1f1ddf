/* The configuration file: lines of KEY = VALUE, and comments after # or ;. */
#pragma once

#include "daemon/config.h"

/* An error names the file and the line. */
int config_file_read(const char *path, struct config *into);
