/* slotcomm put, get and rm: persistent slots from the shell. */
#include "command.h"
#include "progress.h"
#include "query.h"

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 8 << 20 };

static void must(int code) {
    if (code)
        progress_clear();
    query_must(code);
}

static _Noreturn void fail_on(const char *action, const char *path) {
    progress_clear();
    err(EXIT_FAILURE, "cannot %s %s", action, path);
}

static bool is_standard_stream(const char *path) {
    return strcmp(path, "-") == 0;
}

/* Gives less than `size` only at the end of the file. */
static size_t read_fully(int fd, const char *path, char *into, size_t size, bool is_whole) {
    size_t done = 0;
    for (ssize_t got = 1; done < size && got; done += (size_t)got) {
        if (is_whole)
            progress_show(done, size);
        if ((got = read(fd, into + done, MIN(size - done, PIECE))) < 0)
            fail_on("read", path);
    }
    return done;
}

static slotcomm_slot *allocate(slotcomm_session *session, size_t size) {
    slotcomm_slot_options options = SLOTCOMM_SLOT_OPTIONS(.persistent = true);
    slotcomm_slot *slot;
    must(slotcomm_alloc(session, size, &options, &slot));
    return slot;
}

static slotcomm_slot *take_file(slotcomm_session *session, int fd, const char *path, size_t size) {
    slotcomm_slot *slot = allocate(session, size);
    if (read_fully(fd, path, slotcomm_slot_data(slot), size, true) < size ||
        read_fully(fd, path, &(char){0}, 1, false))
        errx(EXIT_FAILURE, "%s changed its size while it was read; try again, or pipe it in", path);
    return slot;
}

/* An endless stream is cut off once it exceeds the quota, which the allocation then explains. */
static slotcomm_slot *take_stream(slotcomm_session *session, int fd, const char *path) {
    slotcomm_table *quotas = query_table(session, "quotas");
    uint64_t limit = MIN(query_cell(quotas, 0, "max_bytes")->number,
                         query_cell(quotas, quotas->row_count - 1, "max_bytes")->number);
    slotcomm_table_free(quotas);
    char *bytes = NULL;
    size_t size = 0;
    for (size_t got = PIECE; got == PIECE && size <= limit; size += got) {
        progress_show(size, 0);
        if (!(bytes = realloc(bytes, size + PIECE)))
            fail_on("hold", path);
        got = read_fully(fd, path, bytes + size, PIECE, false);
    }
    slotcomm_slot *slot = allocate(session, size);
    if (size > limit)
        errx(EXIT_FAILURE, "the quota changed while %s was read; try again", path);
    memcpy(slotcomm_slot_data(slot), bytes, size);
    free(bytes);
    return slot;
}

static uint32_t number_of(const char *what, const char *text) {
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (end == text || *end || number > UINT32_MAX)
        usage_error("there is no %s '%s'", what, text);
    return (uint32_t)number;
}

static slotcomm_publish_options read_sharing(int argc, char **argv) {
    static const struct option options[] = {{"group", required_argument, NULL, 'g'},
                                            {"everyone", no_argument, NULL, 'e'},
                                            {"writable", no_argument, NULL, 'w'},
                                            HELP_OPTION,
                                            {0}};
    slotcomm_publish_options sharing = SLOTCOMM_PUBLISH_OPTIONS(.replace = true);
    for (int option; (option = next_option(argc, argv, "h", options)) != -1;) {
        if (option == 'w') {
            sharing.access = SLOTCOMM_READ_WRITE;
        } else if (sharing.audience) {
            usage_error("give one of --group and --everyone");
        } else if (option == 'e') {
            sharing.audience = SLOTCOMM_EVERYONE;
        } else {
            const struct group *group = getgrnam(optarg);
            sharing.audience = SLOTCOMM_UNIX_GROUP;
            sharing.gid = group ? group->gr_gid : number_of("Unix group", optarg);
        }
    }
    return sharing;
}

int command_put(int argc, char **argv) {
    slotcomm_publish_options sharing = read_sharing(argc, argv);
    if (argc - optind != 2)
        usage_error("put takes a name and a file, or - for its input");
    const char *name = argv[optind], *path = argv[optind + 1];
    if (strchr(name, '/'))
        usage_error("put stores on this node, under a name without a slash");
    struct stat status;
    int fd = is_standard_stream(path) ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status))
        fail_on("read", path);

    /* Files of the kernel's have a size that means nothing, and take no blocks. */
    bool is_sized = S_ISREG(status.st_mode) && status.st_blocks && lseek(fd, 0, SEEK_CUR) == 0;
    slotcomm_session *session = query_connect();
    slotcomm_slot *slot = is_sized ? take_file(session, fd, path, (size_t)status.st_size)
                                   : take_stream(session, fd, path);
    must(slotcomm_publish(slot, name, &sharing));
    progress_clear();
    slotcomm_close(session);
    return EXIT_SUCCESS;
}

static slotcomm_open_options read_owner(int argc, char **argv) {
    static const struct option options[] = {
        {"user", required_argument, NULL, 'u'}, HELP_OPTION, {0}};
    slotcomm_open_options owner = SLOTCOMM_OPEN_OPTIONS(.access = SLOTCOMM_READ);
    while (next_option(argc, argv, "h", options) == 'u') {
        const struct passwd *user = getpwnam(optarg);
        owner.whose = SLOTCOMM_OF_USER;
        owner.uid = user ? user->pw_uid : number_of("user", optarg);
    }
    return owner;
}

static void write_fully(int fd, const char *path, const char *bytes, size_t size) {
    for (ssize_t written; size; size -= (size_t)written, bytes += written)
        if ((written = write(fd, bytes, size)) < 0)
            fail_on("write", path);
}

/* Anybody can share a name, so nobody's but root's stands in for the caller's own. */
static slotcomm_slot *open_named(slotcomm_session *session, const char *name,
                                 slotcomm_open_options owner) {
    slotcomm_slot *slot;
    int code = slotcomm_open(session, name, &owner, &slot);
    if (code == SLOTCOMM_ENOENT && owner.whose == SLOTCOMM_OWN) {
        owner.whose = SLOTCOMM_OF_USER;
        owner.uid = 0;
        if ((code = slotcomm_open(session, name, &owner, &slot)) == SLOTCOMM_ENOENT)
            errx(EXIT_FAILURE, "%s, or give --user for one that another user shares",
                 slotcomm_last_error());
    }
    must(code);
    return slot;
}

int command_get(int argc, char **argv) {
    static char piece[PIECE];
    slotcomm_open_options owner = read_owner(argc, argv);
    if (argc - optind < 1 || argc - optind > 2)
        usage_error("get takes a name, and perhaps a file");
    const char *path = argv[optind + 1] ?: "-";
    slotcomm_session *session = query_connect();
    slotcomm_slot *slot = open_named(session, argv[optind], owner);
    int fd = is_standard_stream(path) ? STDOUT_FILENO : creat(path, DEFFILEMODE);
    if (fd < 0)
        fail_on("write", path);
    for (size_t done = 0, size = slotcomm_slot_size(slot); done < size; done += PIECE) {
        if (!isatty(fd))
            progress_show(done, size);
        must(slotcomm_get(piece, slot, done, MIN(size - done, PIECE)) ?: slotcomm_flush(session));
        write_fully(fd, path, piece, MIN(size - done, PIECE));
    }
    if (fd != STDOUT_FILENO && close(fd))
        fail_on("write", path);
    progress_clear();
    slotcomm_close(session);
    return EXIT_SUCCESS;
}

int command_rm(int argc, char **argv) {
    slotcomm_open_options owner = read_owner(argc, argv);
    if (optind == argc)
        usage_error("rm takes at least one name");
    slotcomm_session *session = query_connect();
    int status = EXIT_SUCCESS;
    for (int i = optind; i < argc; i++)
        if (slotcomm_remove(session, argv[i], &owner)) {
            warnx("%s", slotcomm_last_error());
            status = EXIT_FAILURE;
        }
    slotcomm_close(session);
    return status;
}
