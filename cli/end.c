/* slotcomm end: takes a session away from its process. */
#include "command.h"
#include "query.h"

#include <getopt.h>
#include <stdlib.h>

int command_end(int argc, char **argv) {
    static const struct option options[] = {HELP_OPTION, {0}};
    next_option(argc, argv, "h", options);
    char *rest = NULL;
    uint64_t id = argc - optind == 1 ? strtoull(argv[optind], &rest, 10) : 0;
    if (!id || *rest)
        usage_error("end takes one id from `slotcomm sessions`");
    slotcomm_session *session = query_connect();
    query_must(slotcomm_end_session(session, id));
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
