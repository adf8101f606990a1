#include "portable.h"

/* Read the count, work for a while, and write it back plus one. Two launches that overlap lose a count. */
static uint count_after(uint iterations, global uint *counter)
{
    uint count = *counter;
    count += churn(count, iterations) != 0;
    *counter = count;
    return count;
}

#if defined(COUNT_AND_FLAG)

kernel void count_and_flag(uint iterations, global uint *counter, global uint *flag)
{
    shared_store(flag, count_after(iterations, counter));
}

#elif defined(COUNT_AND_ENQUEUE)

static void run_link(uint iterations, global uint *counter, uint links)
{
    count_after(iterations, counter);
    if (links > 1)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                       ^{ run_link(iterations, counter, links - 1); });
}

kernel void count_and_enqueue(uint iterations, global uint *counter, uint links)
{
    run_link(iterations, counter, links);
}

#elif defined(SALT)

/* The salt is new each time, so no cache has this program. */
kernel void never_built_before(global uint *out) { *out = SALT; }

#elif defined(COUNT)

kernel void count(uint iterations, global uint *counter) { count_after(iterations, counter); }

kernel void keep_busy(uint iterations, global uint *out)
{
    out[get_global_id(0)] = churn(get_global_id(0), iterations);
}

/* Some drivers end a long loop silently. */
kernel void count_iterations(uint iterations, volatile global uint *counter)
{
    for (uint i = 0; i < iterations; i++)
        *counter = i + 1;
}

#endif
