/* The same kernels with 32-bit and with 64-bit addressing.
 *
 *   -DINDEX=uint, ulong or size_t   -DLIVE=n indices held at once
 *
 * Masks, strides and links reach the kernel at run time in the full width of an index, so no compiler can know that
 * their upper halves are zero. Each launch carries on where the last stopped, or it would find its lines in cache.
 */
#include "portable.h"

typedef INDEX index_t;

#if defined(GATHER)

#if defined(IMAGE)
#define TABLE read_only image1d_buffer_t
#define FETCH(table, index) read_imageui(table, (int)(index)).x
#elif defined(BLOCK_READ)
#define TABLE global const uint *restrict
#define FETCH(table, index) intel_sub_group_block_read(table + ((index) - get_sub_group_local_id()))
#else
#define TABLE global const uint *restrict
#define FETCH(table, index) table[index]
#endif

kernel void gather(uint iterations, TABLE table, global const ulong *plan, global ulong *positions, global uint *sums)
{
    index_t mask = plan[0], stride = plan[1], position = positions[get_global_id(0)];
    index_t at[LIVE];
#pragma unroll
    for (uint k = 0; k < LIVE; k++)
        at[k] = (position + (index_t)plan[2 + k]) & mask;
    uint sum = 0;
#pragma unroll 1
    for (uint i = 0; i < iterations; i++) {
#pragma unroll
        for (uint k = 0; k < LIVE; k++) {
            sum += FETCH(table, at[k]);
            at[k] = (at[k] + stride) & mask;
        }
    }
    positions[get_global_id(0)] = position + iterations * stride;
    sums[get_global_id(0)] += sum;
}

#elif defined(CHASE)

#if defined(POINTERS)
#define FOLLOW(table, link) (*(global const index_t *)(link))
#define LINK(table, node) ((index_t)((table) + (node)))
#define NODE(table, link) ((global const index_t *)(link) - (table))
#else
#define FOLLOW(table, link) (table)[link]
#define LINK(table, node) (node)
#define NODE(table, link) (link)
#endif

/* A full-period congruential generator: one cycle through every node, with no stride for a prefetcher to learn. */
kernel void link_nodes(global index_t *table, uint multiplier, uint increment)
{
    uint node = get_global_id(0);
    table[node] = LINK(table, (node * multiplier + increment) & ((uint)get_global_size(0) - 1));
}

kernel void chase(uint iterations, global const index_t *table, global ulong *nodes)
{
    index_t at[LIVE];
#pragma unroll
    for (uint k = 0; k < LIVE; k++)
        at[k] = LINK(table, (index_t)nodes[k]);
    for (uint i = 0; i < iterations; i++) {
#pragma unroll
        for (uint k = 0; k < LIVE; k++)
            at[k] = FOLLOW(table, at[k]);
    }
#pragma unroll
    for (uint k = 0; k < LIVE; k++)
        nodes[k] = NODE(table, at[k]);
}

#else

/* The index in the top bits and 1 in the lowest: a sum then tells which words were read, and how many. */
kernel void number_words(global uint *table, uint shift)
{
    table[get_global_id(0)] = (uint)get_global_id(0) << shift | 1;
}

#endif
