/* The subcommands that print one of the daemon's tables. Each is named after its topic. */
#include "command.h"
#include "query.h"
#include "render.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

int command_inspect(int argc, char **argv) {
    const char *topic = argv[0];
    bool json = wants_json(argc, argv);
    if (optind < argc)
        usage_error("%s takes no argument '%s'", topic, argv[optind]);

    slotcomm_session *session = query_connect();
    slotcomm_table *table = query_table(session, topic);
    enum render_shape shape = strcmp(topic, "status") == 0 ? RENDER_RECORD : RENDER_LIST;
    (json ? render_json : render_text)(table, shape);
    slotcomm_table_free(table);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
