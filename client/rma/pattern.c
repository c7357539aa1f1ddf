#include "client/rma/pattern.h"

#include "client/core/flush.h"
#include "client/core/wait.h"
#include "client/rma/petition.h"
#include <stdlib.h>

static void discard(struct belonging *belonging) {
    slotcomm_pattern *pattern = (slotcomm_pattern *)belonging;
    buffer_free(&pattern->taught);
    free(pattern);
}

static int allocate(slotcomm_session *session, size_t shape_size, slotcomm_pattern **out) {
    int code = out ? session_check(session) : fail_null("out");
    if (code)
        return code;
    if (!(*out =
              malloc(offsetof(slotcomm_pattern, shape) + MAX(shape_size, sizeof(struct pattern)))))
        return fail_no_memory();
    **out = (slotcomm_pattern){.belonging.discard = discard,
                               .session = session,
                               .number = atomic_fetch_add(&session->last_serial, 1) + 1,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

static int finish(slotcomm_pattern **out, int code, const char *why) {
    if (!code) {
        belonging_add((*out)->session, &(*out)->belonging);
        return 0;
    }
    free(*out);
    *out = NULL;
    return fail_pattern(code, "the pattern", why);
}

int slotcomm_pattern_list(slotcomm_session *session, size_t element_size, const void *indices,
                          size_t index_size, size_t count, slotcomm_pattern **out) {
    char why[PATTERN_WHY_SIZE];
    bool sensible = index_size == sizeof(uint32_t) || index_size == sizeof(uint64_t);
    return allocate(session, sensible ? pattern_list_bytes(index_size, count) : 0, out)
               ?: finish(out,
                         pattern_init_list(&(*out)->shape, element_size, indices, index_size, count,
                                           why),
                         why);
}

int slotcomm_pattern_block(slotcomm_session *session, size_t element_size, size_t dimensions,
                           const size_t *shape, const size_t *starts, const size_t *counts,
                           slotcomm_pattern **out) {
    char why[PATTERN_WHY_SIZE];
    return allocate(session, 0, out)
               ?: finish(out,
                         pattern_init_block(&(*out)->shape, element_size, dimensions, shape, starts,
                                            counts, why),
                         why);
}

void slotcomm_pattern_free(slotcomm_pattern *pattern) {
    if (!pattern || pattern->session->forked)
        return;
    slotcomm_session *session = pattern->session;
    (void)flush_wait_for_all(session, FLUSH_ALL, WAIT_FOREVER);
    if (buffer_size(&pattern->taught))
        call_and_forget(session, &(struct message){.type = MESSAGE_FORGET, .key = pattern->number});
    belonging_discard(session, &pattern->belonging);
}

static int send_indices(const slotcomm_pattern *pattern, slotcomm_slot *slot) {
    struct op op = {.kind = OP_TEACH};
    struct op_preface *preface = malloc(MAX_INLINE);
    size_t size = pattern_bytes(&pattern->shape);
    uint64_t answer = ANSWER_DONE;
    int code = preface ? 0 : fail_no_memory();
    for (size_t done = 0; !code && answer == ANSWER_DONE && done < size; done += op.length) {
        op.length = MIN(size - done, op_max_length(&op));
        *preface = (struct op_preface){.pattern = pattern->number, .first = done};
        memcpy(preface + 1, (const char *)pattern + offsetof(slotcomm_pattern, shape) + done,
               op.length);
        code = route_ask(slot, &op, preface, &answer);
    }
    free(preface);
    return code || answer == ANSWER_DONE ? code : fail_no_room("pattern");
}

int pattern_teach(slotcomm_pattern *pattern, slotcomm_slot *slot) {
    int code = 0;
    pthread_mutex_lock(&pattern->lock);
    const uint64_t *links = (const uint64_t *)pattern->taught.memory;
    size_t unknown = pattern->taught.end / sizeof *links;
    while (unknown && links[unknown - 1] != slot->link)
        unknown--;
    if (!unknown) {
        /* Room first, so that nothing is taught that would not be forgotten. */
        code = buffer_reserve(&pattern->taught, sizeof slot->link) ? send_indices(pattern, slot)
                                                                   : fail_no_memory();
        if (!code)
            buffer_append(&pattern->taught, &slot->link, sizeof slot->link);
    }
    pthread_mutex_unlock(&pattern->lock);
    return code;
}

int pattern_check_array(const struct pattern *pattern, const void *array, size_t size,
                        const char *subject) {
    char why[PATTERN_WHY_SIZE];
    if (!array && pattern->count)
        return fail(SLOTCOMM_EINVAL, "%s is NULL; pass a valid pointer", subject);
    return fail_pattern(pattern_check_bounds(pattern, size, why), subject, why);
}

static int check_packing(const slotcomm_pattern *pattern, const void *array, size_t size,
                         const void *packed) {
    if (!pattern || (!packed && pattern->shape.count))
        return fail(SLOTCOMM_EINVAL, "the pattern or the packed row is NULL; pass valid pointers");
    return pattern_check_array(&pattern->shape, array, size, "the array");
}

int slotcomm_pack(void *packed, const void *array, size_t array_size,
                  const slotcomm_pattern *pattern) {
    int code = check_packing(pattern, array, array_size, packed);
    if (!code)
        pattern_pack(packed, &pattern->shape, array, 0, pattern->shape.count);
    return code;
}

int slotcomm_unpack(void *array, size_t array_size, const slotcomm_pattern *pattern,
                    const void *packed) {
    int code = check_packing(pattern, array, array_size, packed);
    if (!code)
        pattern_unpack(&pattern->shape, array, packed, 0, pattern->shape.count);
    return code;
}
