#include "tests/harness/isolation.h"

#include <sys/mount.h>

static bool enter(int namespaces) {
    return unshare(namespaces | CLONE_NEWNS) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static void try_all(void *argument) {
    (void)argument;
    _Exit(!enter(CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET));
}

bool can_isolate(void) {
    return process_call(try_all, NULL) == 0;
}

void isolate(int namespaces) {
    REQUIRE(enter(namespaces));
}

void cover(const char *folder, const char *options) {
    REQUIRE(mount("tmpfs", folder, "tmpfs", 0, options) == 0);
}
