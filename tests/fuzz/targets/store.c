/* What a run leaves to the next. An input is a list of damage to the descriptors of a busy daemon.
 */
#include "tests/fuzz/targets/target.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "daemon/restart.h"
#include "daemon/store.h"
#include <stdlib.h>
#include <sys/stat.h>

enum {
    SPOIL_RECORD, /* struct record_place, then bytes */
    SPOIL_PAGE,   /* struct page_place, then bytes */
    LOSE_FILE,    /* a byte */
    DAMAGE_COUNT,
};

struct record_place {
    uint8_t kind; /* 0 for the store's header */
    uint8_t nth, offset;
};

struct page_place {
    uint16_t page, offset;
};

enum { MOST_FILES = 64, MOST_PAGES = 256, PAGE = 4096, RECORD_SIZE = 128, MOST_STEPS = 32 };

static struct file {
    uint64_t tag;
    off_t size; /* 0 for a socket */
    int fd;     /* of this input's copy; for a socket, our end */
} files[MOST_FILES];

static struct page {
    const struct file *file;
    off_t offset;
    uint8_t bytes[PAGE];
} pages[MOST_PAGES];

static size_t file_count, page_count;
static uint32_t kinds[MOST_PAGES], record_count;

static void save_file(const struct kept *kept) {
    static const uint8_t ZEROS[PAGE];
    struct stat status;
    EXPECT(file_count < MOST_FILES && fstat(kept->fd, &status) == 0);
    struct file *file = &files[file_count++];
    *file = (struct file){kept->tag, status.st_size, -1};
    for (off_t at = 0; file->size && (at = lseek(kept->fd, at, SEEK_DATA)) >= 0; at += PAGE) {
        EXPECT(page_count < MOST_PAGES);
        struct page *page = &pages[page_count];
        *page = (struct page){.file = file, .offset = at};
        EXPECT(pread(kept->fd, page->bytes, PAGE, at) > 0);
        page_count += memcmp(page->bytes, ZEROS, PAGE) != 0;
    }
}

static void close_store(void) {
    store_close();
    while (kept_at(0))
        keeper_drop(&(uint64_t){kept_at(0)->tag});
}

static void prepare(void) {
    world_begin();
    seed_busy_client();
    for (unsigned which = 0; which < NEIGHBOURS; which++)
        seed_busy_neighbour(which);
    seed_all_ops(VERB_SUBMIT, 0, HANDLE_WRITABLE);
    seed_all_ops(VERB_SUBMIT, 0, HANDLE_REMOTE);
    struct address silent = daemon_address(9);
    seed_request(0, (struct message){.type = MESSAGE_IMPORT,
                                     .handle = UINT8_MAX,
                                     .token = token_make(&silent, &world.writable.secret)});
    seed_discard();
    for (size_t i = 0; kept_at(i); i++)
        save_file(kept_at(i));
    EXPECT(files->tag == KEEPER_STORE_TAG && (record_count = store->used) <= COUNT_OF(kinds));
    for (size_t i = 1; i < record_count; i++)
        memcpy(&kinds[i], (const char *)store + i * RECORD_SIZE, sizeof *kinds);
    world_end(true);
    close_store();
}

static void copy_files(void) {
    for (struct file *file = files; file < files + file_count; file++) {
        int fd = file->size ? file->fd = sealed_memfd("copy", file->size) : socket_pair(&file->fd);
        keeper_keep(fd, &file->tag);
        if (!file->size)
            close(fd);
    }
    for (const struct page *page = pages; page < pages + page_count; page++) {
        size_t size = MIN(PAGE, page->file->size - page->offset);
        EXPECT(pwrite(page->file->fd, page->bytes, size, page->offset) > 0);
    }
}

static void overwrite(const struct file *file, off_t offset, size_t room, struct bytes bytes) {
    (void)!pwrite(file->fd, bytes.data, MIN(bytes.size, room), offset);
}

static void spoil_record(struct bytes rest) {
    struct record_place place;
    bytes_take(&rest, &place, sizeof place);
    size_t offset = place.offset % RECORD_SIZE;
    for (size_t i = 0; i < record_count; i++)
        if (kinds[i] == place.kind % (RECORD_GROUP + 1U) && place.nth-- == 0)
            overwrite(files, (off_t)(i * RECORD_SIZE + offset), RECORD_SIZE - offset, rest);
}

static void spoil_page(struct bytes rest) {
    struct page_place place;
    bytes_take(&rest, &place, sizeof place);
    const struct page *page = &pages[place.page % page_count];
    size_t offset = place.offset % PAGE;
    overwrite(page->file, page->offset + (off_t)offset, PAGE - offset, rest);
}

static void lose_file(struct bytes rest) {
    uint8_t index;
    bytes_take(&rest, &index, sizeof index);
    keeper_drop(&(uint64_t){files[1 + index % (file_count - 1)].tag});
}

static void take_over(bool is_whole) {
    store->address = daemon_address(0);
    restart_take_over();
    for (enum record_kind kind = RECORD_SESSION; is_whole && kind <= RECORD_GROUP; kind++)
        EXPECT(kind == RECORD_PROMISE || store_next(kind, &(uint64_t){0}));
    daemon_turn();
    client_inspect_all(0);
    for (unsigned which = 0; which < NEIGHBOURS; which++) {
        neighbour_link(which);
        neighbour_tell(which, (struct message){.type = PEER_RESUME});
        neighbour_tell(which, (struct message){.type = PEER_IMPORTED, .handle = 1});
    }
}

static void run(struct bytes input) {
    static void (*const DAMAGE[DAMAGE_COUNT])(struct bytes) = {spoil_record, spoil_page, lose_file};
    bool is_whole = input.size <= 1;
    struct step step;
    copy_files();
    for (int steps = 0; !is_whole && steps < MOST_STEPS && script_next(&input, &step); steps++)
        DAMAGE[step.verb % DAMAGE_COUNT](step.rest);
    bool opens = !store_open();
    if (opens)
        take_over(is_whole);
    for (size_t i = 0; i < file_count; i++)
        socket_close(&files[i].fd);
    if (opens)
        daemon_empty();
    close_store();
}

static void make_seeds(void) {
    seed_keep(bytes_of("\n"));
    for (enum record_kind kind = RECORD_FREE; kind <= RECORD_GROUP; kind++) {
        for (uint8_t offset = 8; offset <= 40; offset += 16)
            seed_note((struct step){SPOIL_RECORD, 0, BYTES_OF((uint8_t[]){kind, 0, offset, 1})});
        seed_finish();
    }
    seed_note((struct step){SPOIL_PAGE, 0, BYTES_OF((uint16_t[]){page_count - 1, 0, UINT16_MAX})});
    seed_note((struct step){LOSE_FILE, 0, BYTES_OF((uint8_t){2})});
    seed_finish();
}

const struct target STORE_TARGET = {"store", prepare, run, make_seeds};
