#include "client/core/question.h"

#include "client/core/request.h"
#include "client/core/wait.h"
#include <stdlib.h>

struct question {
    struct question *next;
    unsigned thread;
    struct op op;
    struct op_operands operands;
    slotcomm_request request;
    uint64_t answer;
};

static bool are_equal(const struct question *a, const struct question *b) {
    return a->thread == b->thread && a->op.kind == b->op.kind &&
           a->op.operation == b->op.operation && a->op.offset == b->op.offset &&
           a->op.length == b->op.length && a->operands.operand == b->operands.operand &&
           a->operands.expected == b->operands.expected;
}

static struct question *take_equal(slotcomm_slot *slot, const struct question *wanted) {
    struct question *before = NULL;
    pthread_mutex_lock(&slot->session->lock);
    struct question *found = slot->questions;
    for (; found && !are_equal(found, wanted); found = found->next)
        before = found;
    if (found && before)
        before->next = found->next;
    else if (found)
        slot->questions = found->next;
    pthread_mutex_unlock(&slot->session->lock);
    return found;
}

static void keep(slotcomm_slot *slot, struct question *question) {
    pthread_mutex_lock(&slot->session->lock);
    question->next = slot->questions;
    slot->questions = question;
    pthread_mutex_unlock(&slot->session->lock);
}

static void discard(struct question *question) {
    free(question->request.error.sentence);
    free(question);
}

static bool is_answered(const struct question *question) {
    return !atomic_load(&question->request.holds);
}

static int check_answered(struct wait *wait) {
    return is_answered(wait->context);
}

/* An answer that has lain about is no use to a load, which can do no harm by being repeated. */
static int find_or_pose(slotcomm_slot *slot, const struct question *wanted, struct question **out) {
    struct question *question = *out = take_equal(slot, wanted);
    if (question && !op_writes(&wanted->op))
        session_progress(slot->session);
    if (question && (op_writes(&wanted->op) || !is_answered(question)))
        return 0;
    if (question)
        discard(question);
    if (!(question = *out = malloc(sizeof *question)))
        return fail_no_memory();
    *question = *wanted;
    int code = route_there(
        slot, &question->op,
        &(struct near){NULL, &question->operands, &question->answer, &question->request});
    if (code)
        discard(question);
    return code;
}

int question_ask(slotcomm_slot *slot, const struct op *op, struct op_operands operands, void *old) {
    slotcomm_session *session = slot->session;
    if (likely(!atomic_load(&session->time_limit) && !atomic_load(&slot->questions)))
        return route_ask(slot, op, &operands, old);
    struct question *question,
        wanted = {NULL, thread_number(), *op, operands, .request.session = session};
    int code = find_or_pose(slot, &wanted, &question);
    if (code)
        return code;
    code = wait_until(&(struct wait){session, check_answered, question, .what = "an atomic"});
    if (code) {
        keep(slot, question);
        return code;
    }
    if (!(code = error_take(&question->request.error)))
        memcpy(old, &question->answer, op_output_size(op));
    free(question);
    return code;
}

void questions_free(slotcomm_slot *slot) {
    for (struct question *question = slot->questions, *next; question; question = next) {
        next = question->next;
        discard(question);
    }
}
