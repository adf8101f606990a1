/* Kernels that stay resident and answer the host. Each gives up after `max_polls` polls that bring nothing new,
 * ends at once on STOP, and reports the rounds that it answered. */
#include "portable.h"

#if defined(SLOTS)

/* A work-item per slot. They may run one after another, so none starts a round before all have ended the last,
 * and the first to give up tells the rest. */
kernel void echo_slots(uint max_polls, uint start, global uint *memory, global uint *report)
{
    volatile local uint ended;
    global uint *ping = memory + start + get_local_id(0) * LINE_WORDS, *pong = ping + 2;
    uint rounds = 0;
    ended = 0;
    for (bool going = true; going;) {
        group_barrier();
        uint seen = rounds;
        for (uint polls = 0; seen == rounds && polls < max_polls && !ended; polls++)
            seen = shared_load(ping);
        if (seen == rounds + 1)
            shared_store(pong, ++rounds);
        else
            ended = 1;
        group_barrier();
        going = !ended;
    }
    report[get_local_id(0)] = rounds;
}

#elif defined(READ)

/* Each read needs the last one's value for its address, so none overlap. The words form a cycle.
 * The mask keeps a driver that shows the kernel other contents from leading it out of the table. */
kernel void read_chain(uint iterations, global uint *memory, global uint *next, uint mask)
{
    uint at = *next;
    for (uint i = 0; i < iterations; i++)
        at = shared_load(memory + at) & mask;
    *next = at;
}

#elif defined(SWAP)

kernel void swap(uint max_polls, uint start, global uint *memory, global uint *report)
{
    global word *flag = (global word *)(memory + start);
    uint rounds = 0;
    for (uint polls = 0; polls < max_polls; polls++) {
        word sent = 2 * (word)rounds + 1;
        word seen = shared_cas(flag, sent, sent + 1);
        if (seen == sent) {
            rounds++;
            polls = 0;
        } else if (seen == STOP) {
            break;
        }
    }
    report[0] = rounds;
}

#elif defined(ECHO)

/* A poll that leaves before the host has answered is wasted, and the next must wait for its return.
 * `pause` holds the first poll back. Of several work-groups only `chosen` answers: compute units differ in their
 * distance from the host. */
kernel void echo(uint max_polls, uint start, global uint *memory, global uint *report, uint gap, uint pause,
                 uint chosen)
{
    if (get_group_id(0) != chosen)
        return;
    global word *ping = (global word *)(memory + start), *pong = (global word *)(memory + start + gap);
    uint rounds = 0;
    for (uint polls = 0; polls < max_polls; polls++) {
        word seen = shared_load(ping);
        if (seen == rounds + 1) {
            shared_store(pong, seen);
            rounds++;
            polls = 0;
            pause_for(pause);
        } else if (seen == STOP) {
            break;
        }
    }
    report[0] = rounds;
}

#endif
