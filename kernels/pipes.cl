/* One job, three ways: one kernel sends numbered packets, then another stores them as they come.
 *
 *   -DWORDS=n   32-bit words in a packet
 *   -DGROUP=n   work-items in a work-group
 *   -DBATCH=n   packets for each work-item
 *   -DNATIVE=mode, -DRING or -DBUFFER; none of them builds the audit
 *
 * Word w of packet p in transfer n holds (n * packets + p) * WORDS + w, so a stale packet shows.
 */
#include "portable.h"

enum { TRANSFER, REFUSED, SPOILED };

#define PACKETS ((uint)get_global_size(0) * BATCH)
#define GROUP_PACKETS (GROUP * BATCH)

#if defined(NATIVE)

#define PLAIN 0
#define ITEM 1
#define WORK_GROUP 2
#define SUB_GROUP 3

#if WORDS == 1
typedef uint packet;
#else
typedef struct { uint words[WORDS]; } packet;
#endif

#if NATIVE == WORK_GROUP
#define COLLECTIVE(call) work_group_##call
#define MEMBERS GROUP
#define MEMBER ((uint)get_local_id(0))
#elif NATIVE == SUB_GROUP
#define COLLECTIVE(call) sub_group_##call
#define MEMBERS get_sub_group_size()
#define MEMBER get_sub_group_local_id()
#else
#define COLLECTIVE(call) call
#define MEMBERS 1
#define MEMBER 0
#endif

/* What one work-item sends or receives in iteration i, counted through the whole transfer. */
#define PLACE(i) (((uint)get_global_id(0) - MEMBER) * BATCH + (i) * MEMBERS + MEMBER)

kernel void send_by_pipe(global uint *status, write_only pipe packet channel)
{
#if NATIVE != PLAIN
    reserve_id_t reservation = COLLECTIVE(reserve_write_pipe)(channel, MEMBERS * BATCH);
    if (!is_valid_reserve_id(reservation)) {
        device_add(&status[REFUSED], BATCH);
        return;
    }
#endif
    for (uint i = 0; i < BATCH; i++) {
        packet sent;
        uint first = (status[TRANSFER] * PACKETS + PLACE(i)) * WORDS;
        for (uint w = 0; w < WORDS; w++)
            ((private uint *)&sent)[w] = first + w;
#if NATIVE == PLAIN
        if (write_pipe(channel, &sent))
#else
        if (write_pipe(channel, reservation, i * MEMBERS + MEMBER, &sent))
#endif
            device_add(&status[REFUSED], 1);
    }
#if NATIVE != PLAIN
    COLLECTIVE(commit_write_pipe)(channel, reservation);
#endif
}

kernel void receive_by_pipe(global uint *status, read_only pipe packet channel, global packet *out)
{
#if NATIVE != PLAIN
    reserve_id_t reservation = COLLECTIVE(reserve_read_pipe)(channel, MEMBERS * BATCH);
    if (!is_valid_reserve_id(reservation)) {
        device_add(&status[REFUSED], BATCH);
        return;
    }
#endif
    for (uint i = 0; i < BATCH; i++) {
#if defined(ORDERED_OUTPUT)
        packet held, *received = &held;
#else
        global packet *received = out + PLACE(i);
#endif
#if NATIVE == PLAIN
        if (read_pipe(channel, received))
#else
        if (read_pipe(channel, reservation, i * MEMBERS + MEMBER, received))
#endif
            device_add(&status[REFUSED], 1);
#if defined(ORDERED_OUTPUT)
        /* No order is promised between work-groups, so the packet's own number says where it belongs. */
        out[(*(uint *)received / WORDS) & (PACKETS - 1)] = held;
#endif
    }
#if NATIVE != PLAIN
    COLLECTIVE(commit_read_pipe)(channel, reservation);
#endif
}

#elif defined(RING) || defined(BUFFER)

/* A work-group fills or empties one block together. A GPU's work-items run in step and take neighbouring
 * chunks; a CPU's run one after another and take a stretch each. */
#if WORDS * BATCH % 16 == 0 && !defined(GPU)
typedef uint16 chunk;
#define LANES (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#elif WORDS * BATCH % 8 == 0 && !defined(GPU)
typedef uint8 chunk;
#define LANES (uint8)(0, 1, 2, 3, 4, 5, 6, 7)
#elif WORDS * BATCH % 4 == 0
typedef uint4 chunk;
#define LANES (uint4)(0, 1, 2, 3)
#else
typedef uint chunk;
#define LANES 0
#endif
#define CHUNK_WORDS ((uint)(sizeof(chunk) / 4))
#define ITEM_CHUNKS (WORDS * BATCH / CHUNK_WORDS)
#define BLOCK_CHUNKS (GROUP * ITEM_CHUNKS)
#if defined(GPU)
#define CHUNK_OF(i) ((i) * GROUP + get_local_id(0))
#else
#define CHUNK_OF(i) (get_local_id(0) * ITEM_CHUNKS + (i))
#endif

static void fill(global chunk *block, uint transfer)
{
    uint first = (transfer * PACKETS + get_group_id(0) * GROUP_PACKETS) * WORDS;
    for (uint i = 0; i < ITEM_CHUNKS; i++) {
        size_t index = CHUNK_OF(i);
        block[index] = first + (uint)index * CHUNK_WORDS + LANES;
    }
}

static void drain(global const chunk *block, global chunk *out)
{
    for (uint i = 0; i < ITEM_CHUNKS; i++) {
        size_t index = CHUNK_OF(i);
        out[get_group_id(0) * BLOCK_CHUNKS + index] = block[index];
    }
}

#if defined(BUFFER)

kernel void send_by_buffer(global uint *status, global chunk *blocks)
{
    fill(blocks + get_group_id(0) * BLOCK_CHUNKS, status[TRANSFER]);
}

kernel void receive_by_buffer(global uint *status, global chunk *blocks, global chunk *out)
{
    drain(blocks + get_group_id(0) * BLOCK_CHUNKS, out);
}

#else

#include "ring.h"

static void reserve_for_group(global uint *ring, uint side, local reservation *granted)
{
    if (get_local_id(0) == 0)
        *granted = ring_reserve(ring, side);
    group_barrier();
}

static void commit_for_group(global uint *ring, uint side, local reservation *granted, global uint *status)
{
    group_barrier();
    if (get_local_id(0) == 0 && !ring_commit(ring, side, *granted))
        device_add(&status[REFUSED], GROUP_PACKETS);
}

kernel void send_by_ring(global uint *status, global chunk *blocks, global uint *ring)
{
    local reservation granted;
    reserve_for_group(ring, WRITING, &granted);
    if (granted.valid)
        fill(blocks + granted.block * BLOCK_CHUNKS, status[TRANSFER]);
    commit_for_group(ring, WRITING, &granted, status);
}

kernel void receive_by_ring(global uint *status, global chunk *blocks, global uint *ring, global chunk *out)
{
    local reservation granted;
    reserve_for_group(ring, READING, &granted);
    if (granted.valid)
        drain(blocks + granted.block * BLOCK_CHUNKS, out);
    commit_for_group(ring, READING, &granted, status);
}

#endif

#else

/* Untimed, after every transfer. There are as many places as packets, so if each packet is there, none is there twice.
 * A packet's tally stops for good in the first transfer that lacks it. */
kernel void audit(global uint *status, global const uint *out, global uchar *tallies, uint words)
{
    uint packets = get_global_size(0), transfer = status[TRANSFER];
    global const uint *received = out + get_global_id(0) * words;
    uint offset = received[0] - transfer * packets * words, number = offset / words;
    uint differing = offset % words;
    for (uint w = 1; w < words; w++)
        differing |= received[w] ^ (received[0] + w);
    if (differing || number >= packets)
        device_add(&status[SPOILED], 1);
    else if (tallies[number] == (uchar)transfer)
        tallies[number] = transfer + 1;
}

kernel void next_transfer(global uint *status) { status[TRANSFER]++; }

#endif
