/* Messages between the host and one resident work-group. docs/mailbox.md has the host's side.
 *
 *   -DGROUP=n   the size of the work-group. 1, the default, suits a CPU device: it has no barriers to pay for.
 *
 * Every wait ends after `max_polls` polls, or when the host stores STOP. There are two sorts of message.
 */
#include "portable.h"

#ifndef GROUP
#define GROUP 1
#endif

/* The widest access that a work-item has: a CPU's vector register, or a GPU's 16 bytes. */
#if GROUP == 1
typedef uint16 chunk;
#define mailbox_meet()
#else
typedef uint4 chunk;
#define mailbox_meet() group_barrier()
#endif
#define CHUNK_WORDS (uint)(sizeof(chunk) / sizeof(uint))

/* Begin with {.words = memory + start, .news = &a_local_uint, .max_polls = max_polls}. */
typedef struct {
    global uint *words;
    volatile local uint *news;
    uint max_polls, arrived, answered;
} mailbox;

#if BITS != 64

/* Data in parts. The host counts the parts that it has written in word 0, and the kernel those that it is done with a
 * line further on. Release and acquire on the counts make plain accesses to the data safe. The host can write one
 * part, and read another, while the kernel works on a third. */
#define mailbox_data(box) ((box)->words + DATA_OFFSET_WORDS)

/* The number of parts that await an answer, or 0 to end. It polls only if it knows of none. */
static uint mailbox_wait(mailbox *box)
{
    if (box->arrived == box->answered) {
        if (get_local_id(0) == 0) {
            uint sent = box->arrived;
            for (uint polls = 0; sent == box->arrived && polls < box->max_polls; polls++)
                sent = shared_load(box->words);
            *box->news = sent == STOP ? box->arrived : sent;
        }
        mailbox_meet();
        box->arrived = *box->news;
    }
    return box->arrived - box->answered;
}

/* Gives so many parts back to the host, with all that the group has written. */
static void mailbox_answer(mailbox *box, uint parts)
{
    box->answered += parts;
    mailbox_meet();
    if (get_local_id(0) == 0)
        shared_store(box->words + LINE_WORDS, box->answered);
}

#else

/* Small messages, of up to SMALL_WORDS: build with -DBITS=64 -DORDER=0. Each word of data travels in one atomic word
 * with its message's number. So nothing needs ordering, and the poll that finds a message has already fetched it. */
#define SMALL_WORDS 16

static void mailbox_open(mailbox *box)
{
    *box->news = 0;
    mailbox_meet();
}

/* Waits for one word of the next message. If it gives false, so will mailbox_next. */
static bool mailbox_take(mailbox *box, uint index, uint *value)
{
    for (uint polls = 0; polls < box->max_polls && !*box->news; polls++) {
        ulong seen = shared_load((global ulong *)box->words + index);
        *value = seen >> 32;
        if ((uint)seen == box->answered + 1)
            return true;
        if ((uint)seen == STOP)
            break;
    }
    *box->news = 1;
    return false;
}

static void mailbox_give(mailbox *box, uint index, uint value)
{
    shared_store((global ulong *)(box->words + LINE_WORDS) + index, (ulong)value << 32 | (box->answered + 1));
}

/* The whole group calls this after each message. False to end. */
static bool mailbox_next(mailbox *box)
{
    mailbox_meet();
    bool is_whole = !*box->news;
    mailbox_meet();
    box->answered += is_whole;
    return is_whole;
}

#endif
