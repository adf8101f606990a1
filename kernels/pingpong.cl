/* Kernels that stay resident and answer the host. Each gives up after `patience` polls that bring nothing new,
 * ends at once on STOP, and reports the rounds that it answered. */
#include "portable.h"

#if defined(PAYLOAD) || defined(STREAM)

/* One work-item polls for the whole group. Returns the new value, or STOP. */
static uint group_await(global uint *flag, uint old, uint patience, local uint *news)
{
    if (get_local_id(0) == 0) {
        uint seen = old;
        for (uint polls = 0; seen == old && polls < patience; polls++)
            seen = shared_load(flag);
        *news = seen == old ? STOP : seen;
    }
    group_barrier();
    return *news;
}

#endif

#if defined(PAYLOAD)

/* The release and acquire on the flag are what make the plain accesses to the data safe. */
kernel void answer(uint patience, uint start, global uint *memory, global uint *report, uint words)
{
    local uint news;
    global uint *ping = memory + start, *pong = ping + LINE_WORDS, *data = ping + DATA_OFFSET_WORDS;
    uint rounds = 0;
    while (group_await(ping, rounds, patience, &news) != STOP) {
        /* A stale word comes back stale, so the host's check covers both directions. */
        for (uint index = get_local_id(0); index < words; index += get_local_size(0))
            data[index] = ~data[index];
        rounds++;
        group_barrier();
        if (get_local_id(0) == 0)
            shared_store(pong, rounds);
    }
    if (get_local_id(0) == 0)
        report[0] = rounds;
}

#elif defined(STREAM)

/* `capacity` and `words` are powers of two. A round is a packet. */
kernel void answer(uint patience, uint start, global uint *memory, global uint *report, uint words, uint capacity)
{
    local uint news;
    global uint *ping = memory + start, *pong = ping + LINE_WORDS, *data = ping + DATA_OFFSET_WORDS;
    uint packets = 0, spoiled = 0, sent;
    while ((sent = group_await(ping, packets, patience, &news)) != STOP) {
        uint fresh = min(sent - packets, capacity) * words;
        for (uint index = get_local_id(0); index < fresh; index += get_local_size(0)) {
            uint place = packets * words + index;
            spoiled += data[place & (capacity * words - 1)] != place;
        }
        packets = sent;
        group_barrier();
        if (get_local_id(0) == 0)
            shared_store(pong, packets);
    }
    atomic_add(&report[1], spoiled);
    if (get_local_id(0) == 0)
        report[0] = packets;
}

#elif defined(SLOTS)

/* A work-item per slot. They may run one after another, so none starts a round before all have ended the last,
 * and the first to give up tells the rest. */
kernel void answer(uint patience, uint start, global uint *memory, global uint *report)
{
    volatile local uint ended;
    global uint *ping = memory + start + get_local_id(0) * LINE_WORDS, *pong = ping + 2;
    uint rounds = 0;
    ended = 0;
    for (bool playing = true; playing;) {
        group_barrier();
        uint seen = rounds;
        for (uint polls = 0; seen == rounds && polls < patience && !ended; polls++)
            seen = shared_load(ping);
        if (seen == rounds + 1)
            shared_store(pong, ++rounds);
        else
            ended = 1;
        group_barrier();
        playing = !ended;
    }
    report[get_local_id(0)] = rounds;
}

#elif defined(READ)

/* Each read needs the last one's value for its address, so none overlap. The words form a cycle. */
kernel void read_host_memory(uint turns, global uint *memory, global uint *next)
{
    uint at = *next;
    for (uint turn = 0; turn < turns; turn++)
        at = shared_load(memory + at);
    *next = at;
}

#elif defined(CAS)

kernel void answer(uint patience, uint start, global uint *memory, global uint *report)
{
    global word *ball = (global word *)(memory + start);
    uint rounds = 0;
    for (uint polls = 0; polls < patience; polls++) {
        word served = 2 * (word)rounds + 1;
        word seen = shared_cas(ball, served, served + 1);
        if (seen == served) {
            rounds++;
            polls = 0;
        } else if (seen == STOP) {
            break;
        }
    }
    report[0] = rounds;
}

#else

/* A poll that leaves before the host has answered is wasted, and the next must wait for its return.
 * `pause` holds the first poll back. Of several work-groups only `player` plays: compute units differ in their
 * distance from the host. */
kernel void answer(uint patience, uint start, global uint *memory, global uint *report, uint gap, uint pause,
                   uint player)
{
    if (get_group_id(0) != player)
        return;
    global word *ping = (global word *)(memory + start), *pong = (global word *)(memory + start + gap);
    uint rounds = 0;
    for (uint polls = 0; polls < patience; polls++) {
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
