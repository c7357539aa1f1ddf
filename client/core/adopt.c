#include "client/core/adopt.h"

#include "client/core/slot.h"
#include "client/core/wait.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <utlist.h>

struct stretch {
    uint8_t *start, *end;
};

struct mirror {
    int fd;
    size_t adoptions;
};

struct adoption {
    struct adoption *prev, *next;
    slotcomm_session *session;
    struct stretch bytes;
};

struct snapshot {
    struct stretch pages;
    void *copy;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct adoption *adoptions;
/* Not on the heap, part of which the child may share with its parent until it has read them. */
static struct snapshot *snapshots;
static size_t snapshot_count;

static size_t size_of(struct stretch stretch) {
    return stretch.end > stretch.start ? (size_t)(stretch.end - stretch.start) : 0;
}

static bool overlap(struct stretch a, struct stretch b) {
    return MAX(a.start, b.start) < MIN(a.end, b.end);
}

static struct stretch pages_of(struct stretch bytes) {
    if (!size_of(bytes))
        return bytes;
    return (struct stretch){bytes.start - (uintptr_t)bytes.start % page_size(),
                            bytes.end + -(uintptr_t)bytes.end % page_size()};
}

/* Only its first and last page can belong to another adoption too. */
static struct stretch pages_of_its_own(struct stretch bytes) {
    struct stretch pages = pages_of(bytes);
    for (const struct adoption *other = adoptions; other; other = other->next) {
        struct stretch theirs = pages_of(other->bytes);
        if (overlap(theirs, pages) && other->bytes.start < bytes.start)
            pages.start = theirs.end;
        else if (overlap(theirs, pages))
            pages.end = theirs.start;
    }
    return pages;
}

/* A bare system call, since the pages hold strangers' bytes that a sanitizer would object to. */
static bool copy_pages(long call, int fd, uint8_t *memory, struct stretch pages) {
    for (size_t done = 0; done < size_of(pages);) {
        long moved =
            syscall(call, fd, memory + done, size_of(pages) - done, (uintptr_t)pages.start + done);
        if (moved <= 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(moved, 0);
    }
    return true;
}

static void *map_private(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Holes in the mirror stay untouched pages in the copy. */
static bool read_pages(int fd, uint8_t *copy, struct stretch pages) {
    for (struct stretch run = {NULL, pages.start}; run.end < pages.end;) {
        off_t start = lseek(fd, (off_t)(uintptr_t)run.end, SEEK_DATA);
        off_t end = start < 0 ? start : lseek(fd, start, SEEK_HOLE);
        if (end < 0)
            return errno == ENXIO;
        run = (struct stretch){MIN((uint8_t *)start, pages.end), MIN((uint8_t *)end, pages.end)};
        if (!copy_pages(SYS_pread64, fd, copy + (run.start - pages.start), run))
            return false;
    }
    return true;
}

__attribute__((no_sanitize_address)) static bool is_blank(const uint8_t *page) {
    typedef uint64_t word __attribute__((may_alias));
    uint64_t bits = 0;
    for (size_t i = 0, count = page_size() / sizeof bits; i < count; i++)
        bits |= ((const word *)page)[i];
    return !bits;
}

static bool punch(int fd, struct stretch pages) {
    return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(uintptr_t)pages.start,
                     (off_t)size_of(pages)) == 0;
}

/* Blank pages become holes, so that a large array costs memory only where it is used. */
static bool write_pages(int fd, struct stretch pages) {
    bool written = punch(fd, pages);
    for (struct stretch run = {pages.start, pages.start}; written && run.start < pages.end;) {
        while (run.end < pages.end && !is_blank(run.end))
            run.end += page_size();
        written = copy_pages(SYS_pwrite64, fd, run.start, run);
        run.start = run.end += page_size();
    }
    return written;
}

static struct snapshot take_snapshot(int fd, struct stretch pages) {
    uint8_t *copy = size_of(pages) ? map_private(size_of(pages)) : NULL;
    if (copy && !read_pages(fd, copy, pages)) {
        munmap(copy, size_of(pages));
        copy = NULL;
    }
    return (struct snapshot){pages, copy};
}

static bool put_in_place(struct snapshot snapshot) {
    size_t size = size_of(snapshot.pages);
    return snapshot.copy && mremap(snapshot.copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                                   snapshot.pages.start) != MAP_FAILED;
}

static int check_private(struct stretch pages) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return fail_system("read /proc/self/maps");
    uintptr_t reached = (uintptr_t)pages.start, own_stack = (uintptr_t)__builtin_frame_address(0);
    char *line = NULL, *rest;
    for (size_t capacity = 0;
         reached < (uintptr_t)pages.end && getline(&line, &capacity, maps) > 0;) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (end <= reached)
            continue;
        if (start > reached || strncmp(rest, " rw-p", strlen(" rw-p")) != 0 ||
            strstr(rest, "[stack]") ||
            (reached - page_size() <= own_stack && own_stack < MIN(end, (uintptr_t)pages.end)))
            break;
        reached = end;
    }
    free(line);
    (void)fclose(maps);
    if (reached >= (uintptr_t)pages.end)
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the memory at %#zx is unmapped, read-only, shared or on the stack; adopt only "
                "private heap, mmap or global memory, or use slotcomm_wrap",
                (size_t)reached);
}

static int check_adoptable(const slotcomm_session *session, struct stretch bytes) {
    for (const struct adoption *other = adoptions; other; other = other->next)
        if (other->session == session ? overlap(other->bytes, bytes)
                                      : overlap(pages_of(other->bytes), pages_of(bytes)))
            return fail(SLOTCOMM_EINVAL, "the range is adopted already, or shares a page with one "
                                         "that another session adopted; release that slot first");
    return check_private(pages_of_its_own(bytes));
}

/* Nothing may write the pages between the copy and the mapping, this library included. */
static int move_to_mirror(int fd, struct stretch pages) {
    if (size_of(pages) &&
        (!write_pages(fd, pages) ||
         mmap(pages.start, size_of(pages), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
              (off_t)(uintptr_t)pages.start) == MAP_FAILED))
        return fail_system("move the pages to the daemon");
    return 0;
}

static int adopt(slotcomm_session *session, struct stretch bytes, slotcomm_slot **out) {
    struct reply reply;
    struct message request = {.type = MESSAGE_ADOPT,
                              .size = size_of(bytes),
                              .offset = (uintptr_t)bytes.start,
                              .flag = !session->mirror};
    struct adoption *adoption = malloc(sizeof *adoption);
    struct mirror *fresh = calloc(1, sizeof *fresh);
    int code = adoption && fresh ? slot_obtain(session, request, WAIT_LIMITED, &reply, out)
                                 : fail_no_memory();
    if (!code && (code = move_to_mirror(reply.fd, pages_of_its_own(bytes)))) {
        reply_free(&reply);
        slot_discard(*out);
        *out = NULL;
    }
    if (code || session->mirror)
        free(fresh);
    if (code) {
        free(adoption);
        return code;
    }
    if (!session->mirror) {
        session->mirror = fresh;
        fresh->fd = reply.fd;
        reply.fd = -1;
    }
    reply_free(&reply);
    session->mirror->adoptions++;
    *adoption = (struct adoption){.session = session, .bytes = bytes};
    DL_APPEND(adoptions, adoption);
    (*out)->adoption = adoption;
    (*out)->data = bytes.start;
    slot_list_by_address(*out);
    return 0;
}

int slotcomm_adopt(slotcomm_session *session, void *data, size_t size, slotcomm_slot **out) {
    int code = !out ? fail_null("out") : !data ? fail_null("data") : session_check(session);
    if (code)
        return code;
    if (!range_fits((uintptr_t)data, size, UINTPTR_MAX - page_size()))
        return fail(SLOTCOMM_ERANGE, "%zu bytes from %p overflow the address space; check the size",
                    size, data);
    struct stretch bytes = {data, (uint8_t *)data + size};
    pthread_mutex_lock(&lock);
    code = check_adoptable(session, bytes) ?: adopt(session, bytes, out);
    pthread_mutex_unlock(&lock);
    return code;
}

void adoption_end(struct adoption *adoption) {
    if (!adoption)
        return;
    pthread_mutex_lock(&lock);
    struct mirror *mirror = adoption->session->mirror;
    DL_DELETE(adoptions, adoption);
    struct stretch pages = pages_of_its_own(adoption->bytes);
    /* Without memory for a copy the pages stay shared, which loses no byte. */
    if (put_in_place(take_snapshot(mirror->fd, pages)))
        punch(mirror->fd, pages);
    if (--mirror->adoptions == 0) {
        close(mirror->fd);
        free(mirror);
        adoption->session->mirror = NULL;
    }
    pthread_mutex_unlock(&lock);
    free(adoption);
}

void adoptions_before_fork(void) {
    const struct adoption *adoption;
    pthread_mutex_lock(&lock);
    DL_COUNT(adoptions, adoption, snapshot_count);
    struct snapshot *next = snapshots =
        snapshot_count ? map_private(snapshot_count * sizeof *snapshots) : NULL;
    for (adoption = adoptions; adoption && next; adoption = adoption->next)
        *next++ = take_snapshot(adoption->session->mirror->fd, pages_of(adoption->bytes));
}

void adoptions_after_fork(bool in_child) {
    for (size_t i = 0; snapshots && i < snapshot_count; i++) {
        if (!in_child && snapshots[i].copy)
            munmap(snapshots[i].copy, size_of(snapshots[i].pages));
        else if (in_child &&
                 !put_in_place(snapshots[i])) /* a crash is better than harming the parent */
            mprotect(snapshots[i].pages.start, size_of(snapshots[i].pages), PROT_READ);
    }
    if (snapshots)
        munmap(snapshots, snapshot_count * sizeof *snapshots);
    if (in_child)
        adoptions = NULL;
    pthread_mutex_unlock(&lock);
}
