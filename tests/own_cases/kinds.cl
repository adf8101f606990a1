#include "portable.h"
#include <tiles.h>

kernel void transpose(global const int *in, global int *out, local int *tile, short factor)
{
    size_t x = get_local_id(0), y = get_local_id(1);
    tile[y * TILE + x] = in[get_global_id(1) * get_global_size(0) + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * TILE + y) * get_global_size(1) + get_group_id(1) * TILE + x] = factor * tile[x * TILE + y];
}

kernel void accumulate(global ulong *sums, ulong step, float one)
{
    sums[(get_global_id(2) * 3 + get_global_id(1)) * 4 + get_global_id(0)] += step * (ulong)one;
}

#ifdef WORD
kernel void step_on(uint iterations, volatile global WORD *state)
{
    for (uint i = 0; i < iterations; i++)
        *state += 3;
}
#endif

#if BITS == 64
kernel void swap_wide(global ulong *at) { shared_cas(at, 5ul << 32 | 1, 9ul << 32 | 2); }
#else
kernel void add_up(uint max_polls, uint start, global uint *memory, global uint *report, uint words)
{
    global uint *ping = memory + start, *pong = ping + LINE_WORDS, *data = ping + DATA_OFFSET_WORDS;
    uint rounds = 0;
    for (uint polls = 0; polls < max_polls; polls++) {
        uint seen = shared_load(ping);
        if (seen == STOP)
            break;
        if (seen == rounds + 1) {
            data[words] = 0;
            for (uint i = 0; i < words; i++)
                data[words] += data[i];
            shared_store(pong, ++rounds);
            polls = 0;
        }
    }
    report[0] = rounds;
}
#endif

kernel void produce(global uint *between) { between[get_global_id(0)]++; }

kernel void consume(global const uint *between, global uint *out) { out[get_global_id(0)] = between[get_global_id(0)]; }
