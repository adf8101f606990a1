/* Kernels that take data from the host. The resident ones report the rounds that they answered.
 *
 *   -DWORDS=n   in a message or packet
 */
#include "mailbox.h"

/* A GPU waits a microsecond for each read of host memory, so each work-item has many on their way. */
#define IN_FLIGHT (GROUP == 1 ? 1 : 16)
#define SHARE(k) (first + (k) * GROUP + (uint)get_local_id(0))

/* The whole group calls this. Without the barrier, a compiler saves registers by reading two chunks at a time. */
static void fetch(chunk *fetched, global const chunk *chunks, uint first, uint count)
{
#pragma unroll
    for (uint k = 0; k < IN_FLIGHT; k++)
        fetched[k] = SHARE(k) < count ? chunks[SHARE(k)] : (chunk)0;
    mailbox_meet();
}

static void invert(global uint *data, uint words)
{
    global chunk *chunks = (global chunk *)data;
    uint count = words / CHUNK_WORDS;
    for (uint first = 0; first < count; first += IN_FLIGHT * GROUP) {
        chunk fetched[IN_FLIGHT];
        fetch(fetched, chunks, first, count);
#pragma unroll
        for (uint k = 0; k < IN_FLIGHT; k++)
            if (SHARE(k) < count)
                chunks[SHARE(k)] = ~fetched[k];
    }
    for (uint index = count * CHUNK_WORDS + get_local_id(0); index < words; index += GROUP)
        data[index] = ~data[index];
}

#if defined(SMALL)

/* `pause` holds the first poll back, as in pingpong.cl's echo. */
kernel void invert_small(uint max_polls, uint start, global uint *memory, global uint *report, uint pause)
{
    volatile local uint news;
    mailbox box = {.words = memory + start, .news = &news, .max_polls = max_polls};
    mailbox_open(&box);
    do {
        uint values[WORDS / GROUP];
        bool is_whole = true;
        pause_for(pause);
        for (uint k = 0; k < WORDS / GROUP; k++)
            is_whole &= mailbox_take(&box, k * GROUP + get_local_id(0), &values[k]);
        for (uint k = 0; is_whole && k < WORDS / GROUP; k++)
            mailbox_give(&box, k * GROUP + get_local_id(0), ~values[k]);
    } while (mailbox_next(&box));
    if (get_local_id(0) == 0)
        report[0] = box.answered;
}

#elif defined(PARTS)

/* A stale word comes back stale, so the host's check covers both directions. */
kernel void invert_parts(uint max_polls, uint start, global uint *memory, global uint *report, uint words,
                         uint part_words)
{
    volatile local uint news;
    mailbox box = {.words = memory + start, .news = &news, .max_polls = max_polls};
    uint rounds = 0, at = 0;
    while (mailbox_wait(&box)) {
        uint length = min(part_words, words - at);
        invert(mailbox_data(&box) + at, length);
        mailbox_answer(&box, 1);
        at = at + length == words ? 0 : at + length;
        rounds += at == 0;
    }
    if (get_local_id(0) == 0)
        report[0] = rounds;
}

#elif defined(STREAM)

/* Not 0 if a word of this work-item's share differs from its place in the stream. */
static uint stale_bits(global const uint *data, uint words, uint place)
{
    union { chunk whole; uint lanes[CHUNK_WORDS]; } counting, differing = {0};
    /* Small packets can begin and end inside a chunk. */
    uint before = min(words, -place % CHUNK_WORDS), count = (words - before) / CHUNK_WORDS, bits = 0;
    for (uint lane = 0; lane < CHUNK_WORDS; lane++)
        counting.lanes[lane] = place + before + lane;
    for (uint first = 0; first < count; first += IN_FLIGHT * GROUP) {
        chunk fetched[IN_FLIGHT];
        fetch(fetched, (global const chunk *)(data + before), first, count);
#pragma unroll
        for (uint k = 0; k < IN_FLIGHT; k++)
            if (SHARE(k) < count)
                differing.whole |= fetched[k] ^ (counting.whole + SHARE(k) * CHUNK_WORDS);
    }
    for (uint left = get_local_id(0); left < words - count * CHUNK_WORDS; left += GROUP) {
        uint index = left < before ? left : left + count * CHUNK_WORDS;
        bits |= data[index] ^ (place + index);
    }
    for (uint lane = 0; lane < CHUNK_WORDS; lane++)
        bits |= differing.lanes[lane];
    return bits;
}

/* A part is a packet, in a ring whose capacity is a power of two. Each poll takes the count's cache line from the
 * host, so `pause` lets packets gather. */
kernel void check_stream(uint max_polls, uint start, global uint *memory, global uint *report, uint capacity,
                         uint pause)
{
    volatile local uint news;
    mailbox box = {.words = memory + start, .news = &news, .max_polls = max_polls};
    uint stale = 0;
    for (uint ready; (ready = mailbox_wait(&box));) {
        uint slot = box.answered & (capacity - 1), packets = min(ready, capacity - slot);
        stale |= stale_bits(mailbox_data(&box) + slot * WORDS, packets * WORDS, box.answered * WORDS);
        mailbox_answer(&box, packets);
        pause_for(packets < capacity / 4 ? pause : 0);
    }
    if (stale)
        device_add(&report[1], 1);
    if (get_local_id(0) == 0)
        report[0] = box.answered;
}

#elif defined(LAUNCHED)

kernel void invert_buffer(global uint *data, uint words, uint part_words)
{
    uint at = get_group_id(0) * part_words;
    invert(data + at, min(part_words, words - at));
}

#endif
