/* slotcomm keygen: a cluster key is 32 random bytes, kept as a line of hex digits. */
#include "keygen.h"

#include "command.h"
#include "random.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEY_DIGITS = 64 };

bool keygen_write(const char *path) {
    char key[KEY_DIGITS + 1];
    random_hex(key, sizeof key);

    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        if (errno == EEXIST)
            warnx("%s exists already; remove it first if you mean to replace the key", path);
        else
            warn("cannot create %s", path);
        return false;
    }
    bool written = dprintf(file, "%s\n", key) == KEY_DIGITS + 1;
    if (close(file) == 0 && written)
        return true;
    warn("cannot write %s", path);
    unlink(path);
    return false;
}

int command_keygen(int argc, char **argv) {
    static const struct option options[] = {HELP_OPTION, {0}};
    next_option(argc, argv, "h", options);
    if (argc - optind != 1)
        usage_error("keygen takes the name of one file");
    return keygen_write(argv[optind]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
