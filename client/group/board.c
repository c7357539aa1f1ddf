#include "client/group/board.h"

#include "client/group/link.h"
#include "client/group/schedule.h"
#include <sched.h>

/* Up to here, copying in and out again is faster than a loan. For bytes that several ranks read, it
 * stays so for longer, since the giver need not wait for them. */
#define LARGEST_PART (32 * KIB)
#define BY_LETTER UINT32_MAX
#define FOR_EACH_RANK (UINT32_MAX - 1)

/* Two lines, because processors fetch lines in pairs. */
struct note {
    _Alignas(2 * CACHE_LINE) uint32_t round; /* lands last */
    uint32_t size;                           /* or one of the two marks */
    uint64_t signature;
    union {
        uint8_t bytes[2 * CACHE_LINE - 16];
        struct {
            uint32_t offset, size;
        } places[BOARD_RANKS]; /* in the sheet */
    };
};

struct board {
    struct note notes[BOARD_CHANNELS][2][BOARD_RANKS];
    uint8_t sheets[][2][SHEET_SIZE]; /* by rank, for the collectives' larger parts */
};

/* The core on which each rank was last seen follows the sheets. Cores count from 1, and ranks of
 * other nodes have none. */
enum { CORES_SIZE = 2 * CACHE_LINE };

size_t board_size(const slotcomm_group *group) {
    bool wanted = group->size > 1 && group->size <= BOARD_RANKS;
    return wanted ? sizeof(struct board) + (size_t)group->size * 2 * SHEET_SIZE + CORES_SIZE : 0;
}

int board_open(slotcomm_group *group) {
    if (!board_size(group))
        return 0;
    /* If its keeper is gone already, no round can succeed anyway. */
    return link_map_annex(group, group->schedule->locals[0], (void **)&group->board,
                          &group->board_bell);
}

int board_channel(const slotcomm_group *group, enum context context, uint64_t tag) {
    if (!group->board || context == CONTEXT_COLLECTIVE)
        return group->board ? COLLECTIVE_CHANNEL : NO_CHANNEL;
    for (int channel = COLLECTIVE_CHANNEL + 1; channel < BOARD_CHANNELS; channel++)
        if (group->channels[channel].confirmed && group->channels[channel].tag == tag)
            return channel;
    return NO_CHANNEL;
}

int board_propose(slotcomm_group *group, uint64_t tag) {
    for (int channel = COLLECTIVE_CHANNEL + 1;
         group->board && group->rank == 0 && channel < BOARD_CHANNELS; channel++)
        if (!group->channels[channel].proposed || group->channels[channel].tag == tag) {
            group->channels[channel] = (struct board_channel){.tag = tag, .proposed = true};
            return channel;
        }
    return NO_CHANNEL;
}

void board_confirm(slotcomm_group *group, int channel, uint64_t tag) {
    group->channels[channel] =
        (struct board_channel){.tag = tag, .proposed = true, .confirmed = true};
}

static size_t note_offset(const slotcomm_group *group, int channel, int rank) {
    return (((size_t)channel * 2 + group->channels[channel].round % 2) * BOARD_RANKS +
            (size_t)rank) *
           sizeof(struct note);
}

static size_t sheet_offset(const slotcomm_group *group, int rank) {
    return offsetof(struct board, sheets) +
           ((size_t)rank * 2 + group->channels[COLLECTIVE_CHANNEL].round % 2) * SHEET_SIZE;
}

/* Gives the note's `size`, and sets `common` if all ranks get the same bytes. */
static uint32_t measure(const slotcomm_group *group, int channel, const struct span *own,
                        struct bytes *common) {
    size_t total = 0;
    bool same = true;
    if (own)
        *common = (struct bytes){own[group->rank == 0].data, own[group->rank == 0].size};
    for (int rank = 0; own && rank < group->size; rank++) {
        if (rank == group->rank)
            continue;
        total += align_up(MIN(own[rank].size, SHEET_SIZE), CACHE_LINE);
        same &= own[rank].data == common->data && own[rank].size == common->size;
    }
    if (!same)
        return total <= LARGEST_PART ? FOR_EACH_RANK : BY_LETTER;
    size_t most = channel != COLLECTIVE_CHANNEL ? sizeof((struct note *)0)->bytes
                  : group->size > 2             ? SHEET_SIZE
                                                : LARGEST_PART;
    return common->size <= most ? (uint32_t)common->size : BY_LETTER;
}

/* Parts that are neighbours in memory go in one copy, which is large enough to write whole lines
 * without fetching them from their last reader. */
static int fill_sheet(slotcomm_group *group, int node, struct note *note, const struct span *own) {
    const struct schedule *schedule = group->schedule;
    size_t sheet = sheet_offset(group, group->rank), start = 0;
    int keeper = schedule_leader(schedule, node), code = 0;
    struct bytes run = {0};
    for (int i = schedule->node_start[node]; !code && i < schedule->node_start[node + 1]; i++) {
        int rank = schedule->by_node[i];
        if (rank == group->rank)
            continue;
        if (own[rank].size && (uintptr_t)own[rank].data != (uintptr_t)run.data + run.size) {
            code = run.size ? link_write_annex(group, keeper, sheet + start, run, false) : 0;
            start = align_up(start + run.size, CACHE_LINE);
            run = (struct bytes){own[rank].data, 0};
        }
        note->places[rank].offset = (uint32_t)(start + run.size);
        note->places[rank].size = (uint32_t)own[rank].size;
        run.size += own[rank].size;
    }
    return code ?: link_write_annex(group, keeper, sheet + start, run, false);
}

static int pin_at(slotcomm_group *group, int channel, int node, struct note *note,
                  struct bytes common, const struct span *own) {
    const struct schedule *schedule = group->schedule;
    size_t sheet = sheet_offset(group, group->rank), used = 0;
    int keeper = schedule_leader(schedule, node), code = 0;
    if (note->size == FOR_EACH_RANK) {
        code = fill_sheet(group, node, note, own);
        used = (size_t)group->size * sizeof *note->places;
    } else if (note->size <= sizeof note->bytes) {
        copy_bytes(note->bytes, common.data, used = note->size);
    } else if (note->size != BY_LETTER) {
        code = link_write_annex(group, keeper, sheet, common, false);
    }
    return code
               ?: link_write_annex(group, keeper, note_offset(group, channel, group->rank),
                                   (struct bytes){note, offsetof(struct note, bytes) + used}, true);
}

bool board_pin(slotcomm_group *group, int channel, struct round_part common, const struct span *own,
               bool by_letter) {
    const struct schedule *schedule = group->schedule;
    struct note note = {.round = ++group->channels[channel].round,
                        .size = by_letter ? BY_LETTER : measure(group, channel, own, &common.bytes),
                        .signature = common.signature};
    int code = 0;
    for (int node = 0; !code && node < schedule->node_count; node++)
        if (node != schedule->node)
            code = pin_at(group, channel, node, &note, common.bytes, own);
    if (!code && schedule->local_count > 1)
        code = pin_at(group, channel, schedule->node, &note, common.bytes, own);
    if (unlikely(code))
        steps_break(group, code);
    return note.size != BY_LETTER;
}

enum note_state board_read(const slotcomm_group *group, int channel, int rank,
                           struct round_part *out) {
    const uint8_t *board = (const uint8_t *)group->board,
                  *sheet = board + sheet_offset(group, rank);
    const struct note *note = (const struct note *)(board + note_offset(group, channel, rank));
    /* Acquire, to pair with the publishing of the note. */
    if (atomic_load_explicit((const _Atomic uint32_t *)&note->round, memory_order_acquire) !=
        group->channels[channel].round)
        return NOTE_MISSING;
    out->signature = note->signature;
    if (note->size == FOR_EACH_RANK)
        out->bytes = (struct bytes){sheet + note->places[group->rank].offset,
                                    note->places[group->rank].size};
    else
        out->bytes =
            (struct bytes){note->size <= sizeof note->bytes ? note->bytes : sheet, note->size};
    return note->size == BY_LETTER ? NOTE_BY_LETTER : NOTE_READ;
}

static _Atomic uint32_t *cores(const slotcomm_group *group) {
    return (_Atomic uint32_t *)group->board->sheets[group->size];
}

/* Relaxed, here and where it is stored: it is only a hint. */
static uint32_t core_of(const slotcomm_group *group, int rank) {
    return atomic_load_explicit(&cores(group)[rank], memory_order_relaxed);
}

static int ranks_on(const slotcomm_group *group, uint32_t core) {
    int count = 0;
    for (int rank = 0; rank < group->size; rank++)
        count += core_of(group, rank) == core;
    return count;
}

static bool is_lopsided(const slotcomm_group *group) {
    int fewest = BOARD_RANKS, most = 0;
    for (int rank = 0; rank < group->size; rank++) {
        int count = core_of(group, rank) ? ranks_on(group, core_of(group, rank)) : 0;
        fewest = count ? MIN(fewest, count) : fewest;
        most = MAX(most, count);
    }
    return most > fewest + 1;
}

/* The scheduler is slow to spread threads that only ever yield, and quick to place those that wake.
 */
enum posture board_posture(slotcomm_group *group, const int *ranks, unsigned missing) {
    enum { ROUNDS_BETWEEN_NAPS = 256 };
    uint32_t own = (uint32_t)sched_getcpu() + 1;
    if (unlikely(core_of(group, group->rank) != own))
        atomic_store_explicit(&cores(group)[group->rank], own, memory_order_relaxed);
    uint64_t turn =
        atomic_load_explicit(links_progress(group), memory_order_relaxed) % ROUNDS_BETWEEN_NAPS;
    if (unlikely(turn == 0) && is_lopsided(group))
        return POSTURE_ASLEEP;
    for (; missing; missing &= missing - 1) {
        uint32_t core = core_of(group, ranks[__builtin_ctz(missing)]);
        if (!core || core == own)
            return POSTURE_USUAL;
    }
    return POSTURE_IN_PLACE;
}
