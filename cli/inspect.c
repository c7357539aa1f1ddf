/* The subcommands that print one of the daemon's tables. Each is named after its topic. */
#include "command.h"
#include "render.h"

#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

int command_inspect(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, HELP_OPTION, {0}};
    const char *topic = argv[0];
    bool json = false;
    while (next_option(argc, argv, "h", options) == 'j')
        json = true;
    if (optind < argc)
        usage_error("%s takes no argument '%s'", topic, argv[optind]);

    slotcomm_session *session;
    slotcomm_table *table;
    if (slotcomm_connect(NULL, &session) != 0 || slotcomm_inspect(session, topic, &table) != 0)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());

    enum render_shape shape = strcmp(topic, "status") == 0 ? RENDER_RECORD : RENDER_LIST;
    (json ? render_json : render_text)(table, shape);
    slotcomm_table_free(table);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
