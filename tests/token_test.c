/* Promoting, importing, revoking, and tokens as text. */
#include "tests/harness.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static int try_import(slotcomm_token token) {
    slotcomm_slot *slot;
    int result = slotcomm_import(me.session, &token, &slot);
    return result != 0 ? result : slotcomm_release(slot);
}

BEHAVIOUR(token, text_is_enough_for_a_stranger, .ranks = 2, .unjoined = true) {
    char text[SLOTCOMM_TOKEN_TEXT_SIZE];
    slotcomm_token token;
    if (me.rank == 1) {
        slotcomm_slot *slot = new_slot(8);
        write_word(slot, 0, 42);
        token = token_of(slot, SLOTCOMM_READ);
        OK(slotcomm_token_to_text(&token, text));
        tell(0, text, sizeof text);
        return;
    }
    hear(1, text, sizeof text);
    OK(slotcomm_token_from_text(text, &token));
    CHECK_EQUAL(read_word(imported(token), 0), 42);
}

SCENARIO(token, text_is_one_word_and_is_read_whatever_its_case_and_margins) {
    slotcomm_token token = token_of(new_slot(8), SLOTCOMM_READ), read;
    char text[SLOTCOMM_TOKEN_TEXT_SIZE], padded[2 * SLOTCOMM_TOKEN_TEXT_SIZE];
    OK(slotcomm_token_to_text(&token, text));
    for (char *letter = text; *letter; letter++) {
        CHECK(isalnum(*letter));
        *letter = (char)toupper(*letter);
    }
    snprintf(padded, sizeof padded, " \t%s\r\n", text);
    OK(slotcomm_token_from_text(padded, &read));
    CHECK(memcmp(&read, &token, sizeof token) == 0);
}

SCENARIO(token, malformed_text_is_refused) {
    slotcomm_token token = token_of(new_slot(8), SLOTCOMM_READ);
    char text[SLOTCOMM_TOKEN_TEXT_SIZE], bad[2 * SLOTCOMM_TOKEN_TEXT_SIZE];
    OK(slotcomm_token_to_text(&token, text));
    FAILS(slotcomm_token_from_text("", &token), SLOTCOMM_ETOKEN);
    FAILS(slotcomm_token_from_text(text + 1, &token), SLOTCOMM_ETOKEN);
    snprintf(bad, sizeof bad, "%s0", text);
    FAILS(slotcomm_token_from_text(bad, &token), SLOTCOMM_ETOKEN);
    snprintf(bad, sizeof bad, "%s and more", text);
    FAILS(slotcomm_token_from_text(bad, &token), SLOTCOMM_ETOKEN);
    text[40] = '\xff';
    FAILS(slotcomm_token_from_text(text, &token), SLOTCOMM_ETOKEN);
}

SCENARIO(token, malformed_bytes_are_refused) {
    FAILS_SAYING(try_import((slotcomm_token){0}), SLOTCOMM_ETOKEN, "malformed");
}

/* Only the secret at the token's end is changed: another address could be somebody else's. */
BEHAVIOUR(token, every_bit_of_the_secret_counts, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(8), SLOTCOMM_READ_WRITE);
    for (size_t bit = 0; bit < 128; bit++) {
        slotcomm_token forged = token;
        forged.bytes[sizeof forged.bytes - 1 - bit / 8] ^= 1 << bit % 8;
        FAILS(try_import(forged), SLOTCOMM_ESTALE);
    }
    OK(try_import(token));
}

BEHAVIOUR(token, a_read_only_token_reads_and_never_writes, .ranks = 2) {
    slotcomm_slot *slot = share_pattern(1, MIB, 1, SLOTCOMM_READ), *own = new_slot(MIB);
    if (me.rank == 0) {
        slotcomm_request *request;
        FAILS_SAYING(slotcomm_put(slot, 0, "x", 1), SLOTCOMM_EREADONLY, "read-only");
        FAILS(slotcomm_put(slot, 0, "", 0), SLOTCOMM_EREADONLY);
        FAILS(slotcomm_memcpy(slot, 0, own, 0, MIB), SLOTCOMM_EREADONLY);
        FAILS(slotcomm_submit(slot, own, &(slotcomm_piece){.size = 8}, 1, &request),
              SLOTCOMM_EREADONLY);
        OK(flushed(slotcomm_memcpy(own, 0, slot, 0, MIB)));
    }
    meet();
    CHECK(pattern_holds(bytes_of(me.rank == 0 ? own : slot), MIB, 1));
    CHECK_EQUAL(received_count(slot), 0);
    CHECK_EQUAL(sent_count(slot), 1);
}

BEHAVIOUR(token, each_token_of_a_slot_has_its_own_access, .ranks = 2) {
    slotcomm_slot *own = new_slot(MIB);
    slotcomm_slot *reader = imported(share_token(1, own, SLOTCOMM_READ));
    slotcomm_slot *writer = imported(share_token(1, own, SLOTCOMM_READ_WRITE));
    write_word(writer, 8 * me.rank, 5);
    FAILS(try_write(reader), SLOTCOMM_EREADONLY);
    CHECK_EQUAL(read_word(reader, 8 * me.rank), 5);
}

BEHAVIOUR(token, only_the_owner_promotes_and_revokes, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(8), SLOTCOMM_READ), stronger;
    if (me.rank == 0) {
        slotcomm_slot *slot = imported(token);
        FAILS(slotcomm_promote(slot, SLOTCOMM_READ_WRITE, &stronger), SLOTCOMM_EINVAL);
        FAILS(slotcomm_revoke(slot, &token), SLOTCOMM_EINVAL);
        OK(try_import(token));
    }
}

SCENARIO(token, an_unknown_access_is_refused) {
    slotcomm_token token;
    FAILS(slotcomm_promote(new_slot(8), (slotcomm_access)2, &token), SLOTCOMM_EINVAL);
}

BEHAVIOUR(token, revoking_ends_one_token_and_its_handles, .ranks = 2) {
    slotcomm_slot *own = new_slot(16);
    slotcomm_token doomed = share_token(1, own, SLOTCOMM_READ_WRITE);
    slotcomm_token spared = share_token(1, own, SLOTCOMM_READ_WRITE);
    slotcomm_slot *through_doomed = imported(doomed), *through_spared = imported(spared);
    meet();
    if (me.rank == 1)
        OK(slotcomm_revoke(own, &doomed));
    meet();
    FAILS(try_import(doomed), SLOTCOMM_ESTALE);
    FAILS(try_write(through_doomed), SLOTCOMM_ESTALE);
    FAILS(try_read(through_doomed), SLOTCOMM_ESTALE);
    OK(try_import(spared));
    write_word(through_spared, 8, 7);
    meet();
    CHECK_EQUAL(read_word(through_spared, 0), 0);
}

SCENARIO(token, revoking_takes_a_live_token_of_that_slot) {
    slotcomm_slot *slot = new_slot(8), *other = new_slot(8);
    slotcomm_token token = token_of(slot, SLOTCOMM_READ);
    FAILS(slotcomm_revoke(other, &token), SLOTCOMM_EINVAL);
    OK(try_import(token));
    OK(slotcomm_revoke(slot, &token));
    FAILS(slotcomm_revoke(slot, &token), SLOTCOMM_ESTALE);
}

BEHAVIOUR(token, a_token_dies_with_its_slot, .ranks = 2) {
    slotcomm_slot *own = new_slot(8);
    slotcomm_token token = share_token(1, own, SLOTCOMM_READ_WRITE);
    OK(slotcomm_release(own));
    token_of(new_slot(8), SLOTCOMM_READ_WRITE);
    meet();
    FAILS(try_import(token), SLOTCOMM_ESTALE);
}

/* Only root can be another user. */
static void transfer_as_bystander(void *token) {
    if (geteuid() == 0)
        become_user(65534);
    else
        OK(slotcomm_connect(NULL, &me.session));
    slotcomm_slot *far = imported(*(slotcomm_token *)token);
    OK(flushed(slotcomm_memcpy(far, 0, patterned_slot(MIB, 1), 0, MIB)));
}

BEHAVIOUR(token, a_token_of_an_earlier_daemon_is_stale, .ranks = 2, .own_daemons = true) {
    slotcomm_token old = share_token(1, new_slot(8), SLOTCOMM_READ_WRITE);
    slotcomm_slot *old_handle = imported(old);
    meet();
    if (me.rank == 1) {
        kill_daemon(me.node);
        restart_daemon(me.node);
    }
    meet();
    if (me.node == node_of(1)) {
        close_session();
        OK(slotcomm_connect(NULL, &me.session));
    } else {
        FAILS(try_write(old_handle), SLOTCOMM_ENODE);
    }
    slotcomm_slot *fresh = share(1, 8, SLOTCOMM_READ_WRITE);
    FAILS(try_import(old), SLOTCOMM_ESTALE);
    if (me.node != node_of(1))
        CHECK(try_write(old_handle) != 0);
    slotcomm_slot *own = new_slot(MIB);
    slotcomm_token token = share_token(1, own, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        CHECK_EQUAL(process_call(transfer_as_bystander, &token), 0);
    meet();
    CHECK(me.rank == 0 || pattern_holds(bytes_of(own), MIB, 1));
    CHECK_EQUAL(read_word(fresh, 0), 0);
}

SCENARIO(token, another_cluster_key_is_refused, .ranks = 2, .nodes = 2, .own_daemons = true,
         .foreign_key = true, .unjoined = true) {
    for (int owner = 0; owner < me.size; owner++) {
        slotcomm_token token = share_token(owner, new_slot(8), SLOTCOMM_READ);
        if (me.rank != owner)
            FAILS_SAYING(try_import(token), SLOTCOMM_EAUTH, daemon_of(node_of(owner))->address);
        else
            OK(try_import(token));
    }
    if (me.rank == 1)
        FAILS_SAYING(slotcomm_join(me.session, NULL, &me.group), SLOTCOMM_EAUTH, "key");
}

SCENARIO(token, a_daemon_that_does_not_listen_cannot_reach_others, .nodes = 2) {
    slotcomm_token token = token_of(new_slot(8), SLOTCOMM_READ);
    struct daemon lonely = daemon_at(me.directory, "lonely");
    daemons_start(&lonely, 1);
    slotcomm_session *session = daemon_connect(&lonely);
    slotcomm_slot *slot;
    FAILS_SAYING(slotcomm_import(session, &token, &slot), SLOTCOMM_ENODE, "--listen");
    slotcomm_close(session);
    CHECK(daemons_stop(&lonely, 1));
}
