#include "client/group/board.h"

#include "client/group/link.h"
#include "client/group/schedule.h"

/* Up to here, copying in and out again is faster than a loan. For bytes that several ranks read, it
 * stays so for longer, since the giver need not wait for them. */
#define LARGEST_PART (32 * KIB)

enum { COLLECTIVE_CHANNEL = 0, BY_LETTER = UINT32_MAX, FOR_EACH_RANK = UINT32_MAX - 1 };

/* Two lines, because processors fetch lines in pairs. */
struct note {
    _Alignas(2 * CACHE_LINE) _Atomic uint32_t round;
    uint32_t size; /* or one of the two marks */
    uint64_t signature;
    union {
        uint8_t bytes[2 * CACHE_LINE - 16];
        struct {
            uint32_t offset, size;
        } places[BOARD_RANKS]; /* in the sheet */
    };
};

struct board {
    _Atomic uint64_t tags[BOARD_CHANNELS];              /* each plus 1; taken for good */
    _Alignas(2 * CACHE_LINE) _Atomic uint32_t sleepers; /* a bit for each rank */
    struct note notes[BOARD_CHANNELS][2][BOARD_RANKS];
    uint8_t sheets[][2][SHEET_SIZE]; /* by rank, for the collectives' larger parts */
};

size_t board_size(const slotcomm_group *group) {
    return group->size > 1 && group->size <= BOARD_RANKS && group->rank == 0
               ? sizeof(struct board) + (size_t)group->size * 2 * SHEET_SIZE
               : 0;
}

int board_open(slotcomm_group *group) {
    if (group->size == 1 || group->size > BOARD_RANKS || group->schedule->node_count > 1)
        return 0;
    /* If rank 0 is gone already, no round can succeed anyway. */
    return link_annex_of(group, 0, (void **)&group->board);
}

int board_channel(const slotcomm_group *group, enum context context, uint64_t tag) {
    if (!group->board || context == CONTEXT_COLLECTIVE)
        return group->board ? COLLECTIVE_CHANNEL : NO_CHANNEL;
    for (int channel = COLLECTIVE_CHANNEL + 1; channel < BOARD_CHANNELS && tag != UINT64_MAX;
         channel++) {
        uint64_t owner = atomic_load(&group->board->tags[channel]);
        if ((!owner &&
             atomic_compare_exchange_strong(&group->board->tags[channel], &owner, tag + 1)) ||
            owner == tag + 1)
            return channel;
    }
    return NO_CHANNEL;
}

static struct note *note_of(const slotcomm_group *group, int channel, int rank) {
    return &group->board->notes[channel][group->board_rounds[channel] % 2][rank];
}

static uint8_t *sheet_of(const slotcomm_group *group, int rank) {
    return group->board->sheets[rank][group->board_rounds[COLLECTIVE_CHANNEL] % 2];
}

static bool write_for_each_rank(const slotcomm_group *group, struct note *note,
                                const struct span *own) {
    size_t total = 0;
    for (int rank = 0; rank < group->size; rank++)
        total += rank == group->rank ? 0 : align_up(MIN(own[rank].size, SHEET_SIZE), CACHE_LINE);
    if (total > LARGEST_PART)
        return false;
    total = 0;
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->rank)
            continue;
        note->places[rank].offset = (uint32_t)total;
        note->places[rank].size = (uint32_t)own[rank].size;
        copy_bytes(sheet_of(group, group->rank) + total, own[rank].data, own[rank].size);
        total += align_up(own[rank].size, CACHE_LINE);
    }
    return true;
}

static bool is_common(const slotcomm_group *group, const struct span *own, struct span *common) {
    *common = own[group->rank == 0];
    for (int rank = 0; rank < group->size; rank++)
        if (rank != group->rank &&
            (own[rank].data != common->data || own[rank].size != common->size))
            return false;
    return true;
}

/* Gives the note's `size`. */
static uint32_t write_part(const slotcomm_group *group, int channel, struct note *note,
                           struct span common, const struct span *own) {
    if (own && !is_common(group, own, &common))
        return write_for_each_rank(group, note, own) ? FOR_EACH_RANK : BY_LETTER;
    bool in_note = common.size <= sizeof note->bytes;
    if (!in_note && (channel != COLLECTIVE_CHANNEL ||
                     common.size > (group->size > 2 ? SHEET_SIZE : LARGEST_PART)))
        return BY_LETTER;
    copy_bytes(in_note ? note->bytes : sheet_of(group, group->rank), common.data, common.size);
    return (uint32_t)common.size;
}

static NOINLINE void wake_sleepers(slotcomm_group *group) {
    uint32_t sleepers = atomic_exchange(&group->board->sleepers, 0);
    for (int rank = 0; rank < group->size; rank++)
        if (sleepers >> rank & 1)
            link_ring(group, rank);
}

bool board_pin(slotcomm_group *group, int channel, uint64_t signature, struct span common,
               const struct span *own, bool by_letter) {
    uint32_t round = ++group->board_rounds[channel];
    struct note *note = note_of(group, channel, group->rank);
    uint32_t size = by_letter ? BY_LETTER : write_part(group, channel, note, common, own);
    note->size = size;
    note->signature = signature;
    /* Release: whoever sees the round sees the note. The sleepers are read without a fence, on the
     * terms of bell_ring_unfenced. */
    atomic_store_explicit(&note->round, round, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(atomic_load_explicit(&group->board->sleepers, memory_order_relaxed)))
        wake_sleepers(group);
    return size != BY_LETTER;
}

enum note_state board_read(const slotcomm_group *group, int channel, int rank,
                           struct round_part *out) {
    const struct note *note = note_of(group, channel, rank);
    /* Acquire, to pair with board_pin. */
    if (atomic_load_explicit(&note->round, memory_order_acquire) != group->board_rounds[channel])
        return NOTE_MISSING;
    out->signature = note->signature;
    if (note->size == FOR_EACH_RANK)
        out->bytes = (struct bytes){sheet_of(group, rank) + note->places[group->rank].offset,
                                    note->places[group->rank].size};
    else
        out->bytes = (struct bytes){
            note->size <= sizeof note->bytes ? note->bytes : sheet_of(group, rank), note->size};
    return note->size == BY_LETTER ? NOTE_BY_LETTER : NOTE_READ;
}

void board_ask_to_be_woken(const slotcomm_group *group) {
    atomic_fetch_or(&group->board->sleepers, 1U << group->rank);
}
