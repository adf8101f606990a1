/* A bounded queue of equal blocks, for many producing and many consuming work-groups.
 *
 * One work-item reserves and commits for its group, with a group_barrier after the one and before the other.
 *
 * Each side has credits (blocks that it may take) and tickets (which block comes next). A group with no credit is
 * refused: the ring is full, or empty. A group with one takes a ticket, and owns that ticket's block once the
 * block's stamp says so. Short of those limits nothing is retried: a block costs three atomics.
 *
 * The stamp is late only if the other side runs at the same time and commits out of order. The wait is then for a
 * group that has already started. It is bounded; past the bound the ring is marked BROKEN, and nobody waits again.
 *
 * Words of `ring`, set up by the host:
 *   writers' line   credits = blocks, tickets = t
 *   readers' line   credits = 0,      tickets = t
 *   third line      blocks - 1 (blocks is a power of two), broken = 0
 *   then            a line for each block's stamp; for each ticket k in t .. t + blocks - 1, stamp[k % blocks] = 2 * k
 */
enum { WRITING, READING };
enum { CREDITS, TICKETS, MASK = 2 * LINE_WORDS, BROKEN, STAMPS = 3 * LINE_WORDS };

#if defined(GPU)
#define MAX_POLLS (1u << 16) /* Well under a watchdog's 500 ms, even if many groups poll. */
#else
#define MAX_POLLS (1u << 28)
#endif

typedef struct { uint valid, ticket, block; } reservation;

/* A group that finds no credit holds the count below zero for a moment, and may so hide a credit from another.
 * So nobody takes "none" for an answer until the count has settled. */
static bool take_credit(volatile global int *credits)
{
    uint polls = 0;
    while ((int)device_add(credits, -1) <= 0) {
        int left = (int)device_add(credits, 1) + 1;
        while (left < 0 && ++polls < MAX_POLLS)
            left = device_peek((global uint *)credits);
        if (left <= 0 || ++polls >= MAX_POLLS)
            return false;
    }
    return true;
}

static reservation ring_reserve(global uint *ring, uint side)
{
    volatile global int *mine = (volatile global int *)ring + side * LINE_WORDS;
    reservation taken = {0, 0, 0};
    if (!take_credit(&mine[CREDITS]))
        return taken;
    taken.ticket = device_add(&mine[TICKETS], 1);
    taken.block = taken.ticket & ring[MASK];
    for (uint polls = 0; polls < MAX_POLLS; polls++) {
        taken.valid = device_acquire(&ring[STAMPS + taken.block * LINE_WORDS]) == 2 * taken.ticket + side;
        if (taken.valid || device_peek(&ring[BROKEN]))
            break;
    }
    if (!taken.valid)
        device_add(&ring[BROKEN], 1);
    return taken;
}

/* Gives the block to the other side. False if the reservation had been refused. */
static bool ring_commit(global uint *ring, uint side, reservation taken)
{
    if (!taken.valid)
        return false;
    uint stamp = side == WRITING ? 2 * taken.ticket + 1 : 2 * (taken.ticket + ring[MASK] + 1);
    device_release(&ring[STAMPS + taken.block * LINE_WORDS], stamp);
    device_add(&ring[(1 - side) * LINE_WORDS + CREDITS], 1);
    return true;
}
