/* Litmus tests. Each of two roles makes two accesses to the variables x and y, and notes what it saw.
 *
 *   -DORDER=n, -DWITHIN_DEVICE   as in portable.h
 *   -DFENCED                     a sequentially consistent fence between the two accesses
 *
 * `roles` has four bits for each role, and in those two for each access. A store writes the instance's number, so the
 * variables need no clearing. An outcome has two bits for each access: the age of its value.
 */
#include "portable.h"

enum { STORES = 1, OF_Y = 2 };
enum { LATER, OLD, NEW, PLAYED = 16 };

#if !defined(FENCED)
#define between()
#elif defined(WITHIN_DEVICE)
#define between() fence_device()
#else
#define between() fence_all_devices()
#endif

static uint age_of(uint value, uint number) { return value < number ? OLD : value == number ? NEW : LATER; }

/* No branch lies between the accesses, so that the compiler too has its chance to reorder them. */
static uchar play(uint role, global uint *x, global uint *y, uint number)
{
    global uint *one = role & OF_Y ? y : x, *two = role >> 2 & OF_Y ? y : x;
    uint first = number, second = number;
    switch (role & (STORES | STORES << 2)) {
    case STORES | STORES << 2: shared_store(one, number); between(); shared_store(two, number); break;
    case STORES:               shared_store(one, number); between(); second = shared_load(two); break;
    case STORES << 2:          first = shared_load(one);  between(); shared_store(two, number); break;
    default:                   first = shared_load(one);  between(); second = shared_load(two); break;
    }
    return PLAYED | age_of(first, number) | age_of(second, number) << 2;
}

static uint await_change(global uint *at, uint old, uint *polls_left)
{
    uint seen = old;
    for (; seen == old && *polls_left; --*polls_left)
        seen = shared_load(at);
    return seen;
}

/* The two swap roles each time, and variables too: a variable with two writers could go back to an older number. */
static global uint *x_of(global uint *mailbox, uint number)
{
    return mailbox + DATA_OFFSET_WORDS + (number & 1) * 2 * LINE_WORDS;
}

/* A weak result is likeliest if loads find their lines in the cache while stores are held up. So each side reads the
 * variables beforehand, and in some instances first stores to a line that the other side has. */
static void warm_up(global uint *mailbox, uint number)
{
#if !defined(GPU)
    shared_load(x_of(mailbox, number));
    shared_load(x_of(mailbox, number) + LINE_WORDS);
#endif
}

static void hold_up_stores(volatile global uint *line, bool does)
{
    if (does)
        line[1] = 0;
}

/* The leader announces an instance, the follower answers, and both play it. The follower is ahead by the time that its
 * answer travels, so it first waits for anything from 0 to 2,000 ticks. */
static void follow_one(uint number, uint roles, global uint *mailbox, global uchar *outcomes)
{
    global uint *x = x_of(mailbox, number);
    warm_up(mailbox, number);
    shared_store(mailbox + LINE_WORDS, number);
    pause_for(number * 2654435761u >> (21 + number / 8 % 6));
    hold_up_stores(mailbox, number & 2);
    outcomes[number - 1] = play(roles >> 4 * (~number & 1), x, x + LINE_WORDS, number);
}

#if !defined(WITHIN_DEVICE)

/* The host leads. */
kernel void follow_host(uint max_polls, uint start, global uint *memory, global uint *report, uint roles,
                        global uchar *outcomes)
{
    uint rounds = 0;
    for (uint polls_left = max_polls; await_change(memory + start, rounds, &polls_left) == rounds + 1;
         polls_left = max_polls)
        follow_one(++rounds, roles, memory + start, outcomes);
    report[0] = rounds;
}

#else

/* Two work-groups of one work-item, with `polls_left` polls in all. `outcomes` has a row for each. */
kernel void play_in_step(uint polls_left, global uint *mailbox, uint roles, global uchar *outcomes, uint instances)
{
    bool leads = get_group_id(0) == 0;
    for (uint number = 1; number <= instances; number++) {
        global uint *x = x_of(mailbox, number);
        if (leads) {
            warm_up(mailbox, number);
            shared_store(mailbox, number);
        }
        if (await_change(mailbox + leads * LINE_WORDS, number - 1, &polls_left) != number)
            break;
        if (leads) {
            hold_up_stores(mailbox + LINE_WORDS, number & 4);
            outcomes[number - 1] = play(roles >> 4 * (number & 1), x, x + LINE_WORDS, number);
        } else {
            follow_one(number, roles, mailbox, outcomes + instances);
        }
    }
    if (leads)
        shared_store(mailbox, STOP);
}

/* For a GPU, where thousands run at once: each work-item has the first role in one instance and the second in another.
 * The range is a power of two, so an odd multiplier shuffles it. `outcomes` has a row for each launch and role. */
kernel void play_in_crowd(uint number, global uint *variables, uint roles, global uchar *outcomes)
{
    uint count = get_global_size(0), me = get_global_id(0);
    for (uint turn = 0; turn < 2; turn++) {
        uint role = turn ^ (get_group_id(0) & 1), instance = role ? (me * 419 + number * 4099) & (count - 1) : me;
        global uint *x = variables + instance, *y = variables + count + ((instance * 1031) & (count - 1));
        outcomes[(2 * (number - 1) + role) * count + instance] = play(roles >> 4 * role, x, y, number);
    }
}

#endif
