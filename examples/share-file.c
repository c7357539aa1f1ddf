/* Hands a file to an unrelated process, on this node or another, with nothing but a token.
 *
 *     share-file offer FILE          prints a token, and offers the file until it is interrupted
 *     share-file fetch TOKEN FILE    copies the offered bytes into FILE
 *
 * The two form no group. The offering process only sleeps: its daemon serves the reads. */
#include "must.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_SIZE = 8 << 20 };

static slotcomm_slot *load(slotcomm_session *session, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        err(EXIT_FAILURE, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        errx(EXIT_FAILURE, "%s is not a regular file", path);
    FILE *file = fopen(path, "rb");
    if (!file)
        err(EXIT_FAILURE, "cannot read %s", path);

    size_t size = status.st_size;
    slotcomm_slot *slot;
    must(slotcomm_alloc(session, size, NULL, &slot));
    if (size > 0 && fread(slotcomm_slot_data(slot), size, 1, file) != 1)
        errx(EXIT_FAILURE, "cannot read all of %s", path);
    fclose(file);
    return slot;
}

static void offer(slotcomm_session *session, const char *path) {
    slotcomm_token token;
    char text[SLOTCOMM_TOKEN_TEXT_SIZE];
    must(slotcomm_promote(load(session, path), SLOTCOMM_READ, &token));
    must(slotcomm_token_to_text(&token, text));

    sigset_t interruptions;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigprocmask(SIG_BLOCK, &interruptions, NULL);

    if (puts(text) < 0 || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot print the token");
    warnx("offering %s until you press Ctrl-C", path);
    int received;
    sigwait(&interruptions, &received);
}

static void fetch(slotcomm_session *session, const char *text, const char *path) {
    slotcomm_token token;
    slotcomm_slot *offered, *chunk;
    must(slotcomm_token_from_text(text, &token));
    must(slotcomm_import(session, &token, &offered));
    /* The fabric writes straight into an allocated slot; other memory would cost one more copy. */
    must(slotcomm_alloc(session, CHUNK_SIZE, NULL, &chunk));

    FILE *file = fopen(path, "wb");
    if (!file)
        err(EXIT_FAILURE, "cannot create %s", path);
    size_t size = slotcomm_slot_size(offered);
    for (size_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        size_t length = size - offset < CHUNK_SIZE ? size - offset : CHUNK_SIZE;
        must(slotcomm_memcpy(chunk, 0, offered, offset, length));
        must(slotcomm_flush(session));
        if (fwrite(slotcomm_slot_data(chunk), length, 1, file) != 1)
            err(EXIT_FAILURE, "cannot write %s", path);
    }
    if (fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}

int main(int argc, char **argv) {
    bool offering = argc == 3 && strcmp(argv[1], "offer") == 0;
    bool fetching = argc == 4 && strcmp(argv[1], "fetch") == 0;
    if (!offering && !fetching) {
        fputs("Usage: share-file offer FILE\n       share-file fetch TOKEN FILE\n", stderr);
        return 2;
    }

    slotcomm_session *session;
    must(slotcomm_connect(NULL, &session));
    if (offering)
        offer(session, argv[2]);
    else
        fetch(session, argv[2], argv[3]);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
