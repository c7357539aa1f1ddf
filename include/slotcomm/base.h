/* Handles and errors, which all parts of the interface share. */
#ifndef SLOTCOMM_BASE_H
#define SLOTCOMM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SLOTCOMM_VERSION "0.1.0"

#ifdef __cplusplus
#define SLOTCOMM_API extern "C" __attribute__((visibility("default")))
#else
#define SLOTCOMM_API __attribute__((visibility("default")))
#endif

typedef struct slotcomm_session slotcomm_session;
typedef struct slotcomm_slot slotcomm_slot;
typedef struct slotcomm_group slotcomm_group;
typedef struct slotcomm_request slotcomm_request;

enum {
    SLOTCOMM_EINVAL = -1,     /* an argument or environment variable makes no sense */
    SLOTCOMM_ERANGE = -2,     /* a range passes the end of a slot, or overflows */
    SLOTCOMM_EREADONLY = -3,  /* a write through a read-only token */
    SLOTCOMM_ETOKEN = -4,     /* not a token at all */
    SLOTCOMM_ESTALE = -5,     /* the token was revoked or forged, or its slot was released */
    SLOTCOMM_EWRAPPED = -6,   /* wrapped memory cannot be a target for others */
    SLOTCOMM_ENOKEY = -7,     /* nothing is known under this tag and key */
    SLOTCOMM_EDUPKEY = -8,    /* a key was offered twice under one tag */
    SLOTCOMM_EDUPRANK = -9,   /* two joiners claimed one rank */
    SLOTCOMM_EMISMATCH = -10, /* ranks disagree, on the group's size or on a collective call */
    SLOTCOMM_ENODAEMON = -11, /* no daemon is running, or this session's daemon has ended */
    SLOTCOMM_EAUTH = -12,     /* two daemons hold different cluster keys */
    SLOTCOMM_ENOMEM = -13,    /* the node cannot hold that much memory */
    SLOTCOMM_ELIMIT = -14,    /* a documented limit was reached */
    SLOTCOMM_EDEAD = -15,     /* a process that the call needs has died */
    SLOTCOMM_ELEFT = -16,     /* a rank that the call needs has left the group */
    SLOTCOMM_ENODE = -17,     /* another node's daemon is dead or unreachable */
    SLOTCOMM_ETIMEDOUT = -18, /* the time limit passed; nothing was cancelled */
    SLOTCOMM_EPROTOCOL = -19, /* the other side speaks another version or provider */
    SLOTCOMM_EFORKED = -20,   /* the handle belongs to the parent of this process */
    SLOTCOMM_ESYSTEM = -21,   /* a system call failed; the sentence names it */
    SLOTCOMM_ENOENT = -22,    /* no slot or session that the caller may reach goes by that */
    SLOTCOMM_EEXIST = -23,    /* the name is taken */
    SLOTCOMM_EPERM = -24,     /* only root may do that */
    SLOTCOMM_EUNKNOWN = -25,  /* a daemon crashed, and the operation may or may not have happened */
};

/* The cause of this thread's latest error and its remedy, valid until the thread's next error. */
SLOTCOMM_API const char *slotcomm_last_error(void);

#endif
