/* Synchronization inside the device. Each launch carries on from the state that the last one left. */
#include "portable.h"

#if defined(BARRIER)

#if defined(SUB_GROUP)
#define MEMBERS get_sub_group_size()
#define MEMBER get_sub_group_local_id()
#define FIRST (get_sub_group_id() * get_max_sub_group_size())
#define meet() sub_group_barrier(CLK_LOCAL_MEM_FENCE)
#else
#define MEMBERS (uint)get_local_size(0)
#define MEMBER (uint)get_local_id(0)
#define FIRST 0
#define meet() barrier(CLK_LOCAL_MEM_FENCE)
#endif

/* In each iteration, every work-item takes over its neighbour's value. Two rows, so that one barrier is enough. */
kernel void pass_along(uint iterations, global uint *values, global uint *neighbours)
{
    local uint rows[2][256];
    /* No remainder: some compilers get vector division wrong, and the barrier would be blamed. */
    uint me = FIRST + MEMBER, neighbour = MEMBER + 1 == MEMBERS ? FIRST : me + 1;
    uint value = values[me];
    for (uint i = 0; i < iterations; i++) {
        rows[i & 1][me] = value;
        meet();
        value = rows[i & 1][neighbour] + 1;
    }
    values[me] = value;
    neighbours[me] = neighbour;
}

#elif defined(FENCE_AT)

kernel void store_and_fence(uint iterations, volatile global uint *counter)
{
    uint count = *counter;
    for (uint i = 0; i < iterations; i++) {
        *counter = ++count;
        FENCE_AT();
    }
}

#elif defined(ATOMICS)

/* `spread` is 1 for a counter each, and 0 for one counter in common. */
kernel void add_global(uint iterations, global uint *counters, uint spread)
{
    for (uint i = 0; i < iterations; i++)
        device_add(&counters[get_global_id(0) * spread], 1);
}

/* A compiler that runs a work-group on one thread may keep a counter in a register, and leave an empty loop. So the
 * address depends on the iteration, through a mask that is always 0. A GPU takes longer over that sum than over the
 * atomic. */
kernel void add_local(uint iterations, global uint *counters, uint spread)
{
    local uint tallies[256];
#if defined(GPU)
    uint mask = 0;
#else
    uint mask = spread >> 1;
#endif
    tallies[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < iterations; i++)
        atomic_inc(&tallies[get_local_id(0) * spread + (i & mask)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    counters[get_global_id(0)] += tallies[get_local_id(0)];
}

#else

/* Work-groups of one work-item that wait for each other, which OpenCL does not promise they can.
 * A launch has `polls_left` polls in all. Once a group has given up, every later wait fails too. */
enum { GAVE_UP, ARRIVED = LINE_WORDS, LEFT = 2 * LINE_WORDS, PING = 3 * LINE_WORDS, PONG = 4 * LINE_WORDS };
enum { NEXT_TICKET = LEFT, LOCK = PING, GUARDED = PONG, GROUPS = 5 * LINE_WORDS };
/* Each group's own line. */
enum { MEETINGS, STEPS, VALUES };
#define LINE_OF(group) (state + GROUPS + (group) * LINE_WORDS)

static bool await_at_least(global uint *at, uint value, uint *polls_left)
{
    while ((int)(device_acquire(at) - value) < 0) {
        if (*polls_left == 0)
            return false;
        --*polls_left;
    }
    return true;
}

static bool meet_all(global uint *state, uint *polls_left)
{
    uint meetings = ++LINE_OF(get_group_id(0))[MEETINGS];
    device_fence();
    device_add(&state[ARRIVED], 1);
    return await_at_least(&state[ARRIVED], meetings * get_num_groups(0), polls_left);
}

static bool all_started(global uint *state, uint *polls_left)
{
    return !device_peek(&state[GAVE_UP]) && meet_all(state, polls_left);
}

/* How many groups had started when the first one left? Later groups see that one has, and do not wait. */
kernel void count_together(uint polls_left, global uint *state, uint wanted)
{
    device_add(&state[ARRIVED], 1);
    if (!device_peek(&state[LEFT]))
        await_at_least(&state[ARRIVED], wanted, &polls_left);
    atomic_cmpxchg(&state[LEFT], 0, device_peek(&state[ARRIVED]));
}

kernel void group_pingpong(uint iterations, global uint *state, uint polls_left)
{
    global uint *steps = LINE_OF(get_group_id(0)) + STEPS;
    uint round = *steps;
    bool going = all_started(state, &polls_left);
    for (uint i = 0; going && i < iterations; i++) {
        round++;
        if (get_group_id(0) == 0) {
            device_release(&state[PING], round);
            going = await_at_least(&state[PONG], round, &polls_left);
        } else {
            going = await_at_least(&state[PING], round, &polls_left);
            device_release(&state[PONG], round);
        }
    }
    *steps = round;
    if (!going)
        device_add(&state[GAVE_UP], 1);
}

/* A ticket lock: it changes hands in order, where a test-and-set lock would let one group keep it. */
kernel void take_lock(uint iterations, global uint *state, uint polls_left)
{
    bool going = all_started(state, &polls_left);
    for (uint i = 0; going && i < iterations; i++) {
        uint ticket = device_add(&state[NEXT_TICKET], 1);
        going = await_at_least(&state[LOCK], ticket, &polls_left);
        if (going) {
            state[GUARDED]++;
            device_release(&state[LOCK], ticket + 1);
        }
    }
    if (!going)
        device_add(&state[GAVE_UP], 1);
}

/* Each group takes over the value that its neighbour wrote in the step before. */
static void take_step(global uint *state)
{
    global uint *mine = LINE_OF(get_group_id(0)), *neighbours = LINE_OF((get_group_id(0) + 1) % get_num_groups(0));
    uint step = mine[STEPS]++;
    mine[VALUES + (~step & 1)] = neighbours[VALUES + (step & 1)] + 1;
}

kernel void step_once(global uint *state) { take_step(state); }

kernel void step_together(uint iterations, global uint *state, uint polls_left)
{
    bool going = all_started(state, &polls_left);
    for (uint i = 0; going && i < iterations; i++) {
        take_step(state);
        going = meet_all(state, &polls_left);
    }
    if (!going)
        device_add(&state[GAVE_UP], 1);
}

#endif
