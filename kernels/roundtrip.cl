#include "portable.h"

/* Read the count, work for a while, and write it back plus one. Two launches that overlap lose a count. */
static uint count_after(uint turns, global uint *counter)
{
    uint count = *counter;
    count += churn(count, turns) != 0;
    *counter = count;
    return count;
}

#if defined(FLAG)

kernel void count(uint turns, global uint *counter, global uint *flag)
{
    shared_store(flag, count_after(turns, counter));
}

#elif defined(DEVICE_ENQUEUE)

static void run_link(uint turns, global uint *counter, uint links)
{
    count_after(turns, counter);
    if (links > 1)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                       ^{ run_link(turns, counter, links - 1); });
}

kernel void count(uint turns, global uint *counter, uint links) { run_link(turns, counter, links); }

#elif defined(SALT)

/* The salt is new each time, so no cache has this program. */
kernel void never_built_before(global uint *out) { *out = SALT; }

#else

kernel void count(uint turns, global uint *counter) { count_after(turns, counter); }

kernel void keep_busy(uint turns, global uint *out) { out[get_global_id(0)] = churn(get_global_id(0), turns); }

/* Some drivers end a long loop silently. */
kernel void count_turns(uint turns, volatile global uint *counter)
{
    for (uint turn = 0; turn < turns; turn++)
        *counter = turn + 1;
}

#endif
