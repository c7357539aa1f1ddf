#include "daemon/memory/sweeper.h"

#include "daemon/log.h"
#include <stdlib.h>
#include <uthash.h>
#include <utlist.h>
#include <uv.h>

/* Charges return only after a batch, and each costs a turn of the loop. */
enum { BATCH = 32 };

/* It exists while a batch is under way. */
struct sweep_queue {
    uv_work_t work;
    uint32_t uid;
    struct sweep *waiting, *batch;
    size_t urgent_count;
    UT_hash_handle hh;
};

static struct sweep_queue *queues;

static struct sweep_queue *queue_of(uint32_t uid) {
    struct sweep_queue *queue;
    HASH_FIND(hh, queues, &uid, sizeof uid, queue);
    return queue;
}

static void work_through_batch(uv_work_t *work) {
    for (struct sweep *sweep = ((struct sweep_queue *)work)->batch; sweep; sweep = sweep->next)
        sweep->work(sweep);
}

static void finish_first(struct sweep **list) {
    struct sweep *sweep = *list;
    DL_DELETE(*list, sweep);
    sweep->queue->urgent_count -= sweep->is_urgent;
    sweep->queue = NULL;
    sweep->done(sweep);
}

static void advance(uv_work_t *work, int status) {
    (void)status;
    struct sweep_queue *queue = (struct sweep_queue *)work;
    while (queue->batch)
        finish_first(&queue->batch);
    while (queue->waiting && !queue->waiting->work)
        finish_first(&queue->waiting);
    for (int size = 0; size < BATCH && queue->waiting && queue->waiting->work; size++) {
        struct sweep *sweep = queue->waiting;
        DL_DELETE(queue->waiting, sweep);
        DL_APPEND(queue->batch, sweep);
    }
    if (queue->batch) {
        uv_queue_work(uv_default_loop(), work, work_through_batch, advance);
    } else {
        HASH_DEL(queues, queue);
        free(queue);
    }
}

void sweeper_add(uint32_t uid, struct sweep *sweep) {
    struct sweep_queue *busy = queue_of(uid), *queue = busy ?: NEW(struct sweep_queue);
    sweep->queue = queue;
    queue->urgent_count += sweep->is_urgent;
    if (sweep->is_urgent)
        DL_PREPEND(queue->waiting, sweep);
    else
        DL_APPEND(queue->waiting, sweep);
    if (busy)
        return;
    queue->uid = uid;
    HASH_ADD(hh, queues, uid, sizeof uid, queue);
    advance(&queue->work, 0);
}

void sweeper_cancel(struct sweep *sweep) {
    if (sweep->queue)
        DL_DELETE(sweep->queue->waiting, sweep);
    sweep->queue = NULL;
}

bool sweeper_is_busy(uint32_t uid) {
    return queue_of(uid);
}

size_t sweeper_urgent_count(uint32_t uid) {
    const struct sweep_queue *queue = queue_of(uid);
    return queue ? queue->urgent_count : 0;
}
