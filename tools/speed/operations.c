/* The jobs of the primitives, pointers and other device-side cases on plain threads, with no driver.
 *
 * A -D names the job. Each gives THREADS, and a `step` that every thread takes STEPS times in a sample. One step of
 * all threads is OPERATIONS of what the case counts.
 */
#include "threads.h"
#include <string.h>

static struct { _Alignas(128) _Atomic uint32_t value, reply; } lines[256], arrived;

#if defined(FENCE) /* GCC makes it a locked OR, which is not the instruction that a driver need choose. */

enum { THREADS = 1, STEPS = 1 << 17, OPERATIONS = 1 };
static inline void step(uint32_t side, uint32_t done)
{
    atomic_store_explicit(&lines[side].value, done, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

#elif defined(ATOMIC) /* 1 for a counter each, 0 for one in common. */

enum { THREADS = 2, STEPS = 1 << 16, OPERATIONS = 2 };
static inline void step(uint32_t side, uint32_t done) { ADD(lines[side * ATOMIC].value); }

#elif defined(ECHO)

enum { THREADS = 2, STEPS = 1 << 12, OPERATIONS = 1 };
static inline void step(uint32_t side, uint32_t done)
{
    while (ACQUIRE(lines[1 - side].value) != done + side)
        ;
    RELEASE(lines[side].value, done + 1);
}

#elif defined(SLOTS)

enum { THREADS = 2, STEPS = (1 << 14) / SLOTS, OPERATIONS = 1 };
static inline void step(uint32_t side, uint32_t done)
{
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        while (side && ACQUIRE(lines[slot].value) == done)
            ;
        RELEASE(*(side ? &lines[slot].reply : &lines[slot].value), done + 1);
    }
    for (uint32_t slot = 0; !side && slot < SLOTS; slot++)
        while (ACQUIRE(lines[slot].reply) == done)
            ;
}

#elif defined(LOCK)

enum { THREADS = 2, STEPS = 1 << 12, OPERATIONS = 2 };
static inline void step(uint32_t side, uint32_t done)
{
    static _Alignas(128) volatile uint32_t guarded;
    uint32_t ticket = ADD(lines[0].value);
    while (ACQUIRE(lines[1].value) != ticket)
        ;
    guarded++;
    RELEASE(lines[1].value, ticket + 1);
}

#elif defined(BARRIER)

enum { THREADS = 2, STEPS = 1 << 12, OPERATIONS = 1 };
static inline void step(uint32_t side, uint32_t done)
{
    static struct { _Alignas(128) uint32_t by_step[2]; } values[THREADS];
    values[side].by_step[~done & 1] = values[1 - side].by_step[done & 1] + 1;
    ADD(lines[0].value);
    while (ACQUIRE(lines[0].value) < (done + 1) * THREADS)
        ;
}

#elif defined(COPY) /* The bytes of a packet. A transfer is as large as the case makes it on two cores. */

enum { THREADS = 2, STEPS = 1, OPERATIONS = (1 << 22) / COPY, WORDS = (1 << 20) / THREADS };
static inline void step(uint32_t side, uint32_t done)
{
    static _Alignas(4096) uint32_t sent[THREADS][WORDS], received[THREADS][WORDS];
    fill(sent[side], WORDS, done);
    memcpy(received[side], sent[side], sizeof sent[side]);
    __asm__ volatile("" : : "r"(received) : "memory");
}

#else /* CHASE or GATHER gives the number of live indices. They have BITS, and the table KIB with 32-bit entries. */

#if BITS == 64
typedef uint64_t index_t;
#else
typedef uint32_t index_t;
#endif
enum { NODES = KIB * 256, RUN = 1 << 10, STEPS = 8 };

#if defined(CHASE)

enum { THREADS = 1, OPERATIONS = RUN * CHASE };
static index_t table[NODES], at[CHASE];

__attribute__((constructor)) static void link_nodes(void)
{
    for (uint32_t node = 0, count = 0; count < NODES; count++) {
        at[count / (NODES / CHASE)] = node;
        node = table[node] = (node * 1664525 + 1013904223) % NODES;
    }
}

static inline void step(uint32_t side, uint32_t done)
{
    for (uint32_t i = 0; i < RUN; i++)
        for (uint32_t k = 0; k < CHASE; k++)
            at[k] = table[at[k]];
}

#else

enum { THREADS = 2, OPERATIONS = THREADS * RUN * GATHER };
static uint32_t table[NODES];
static struct { _Alignas(128) index_t at[GATHER]; } walks[THREADS];

__attribute__((constructor)) static void scatter(void)
{
    fill(table, NODES, 1);
    for (uint32_t k = 0; k < THREADS * GATHER; k++)
        walks[k % THREADS].at[k / THREADS] = random() % NODES;
}

static inline void step(uint32_t side, uint32_t done)
{
    uint32_t sum = 0;
    index_t *at = walks[side].at;
    for (uint32_t i = 0; i < RUN; i++)
        for (uint32_t k = 0; k < GATHER; k++) {
            sum += table[at[k]];
            at[k] = (at[k] + ((index_t)(NODES * 0.618) | 1)) % NODES;
        }
    RELEASE(lines[side].value, sum);
}

#endif
#endif

static double samples[THREADS][SAMPLES];
static int cpus[2];

static void meet(uint32_t *meetings)
{
    ADD(arrived.value);
    for (++*meetings; ACQUIRE(arrived.value) < *meetings * THREADS;)
        ;
}

static void *work(void *given)
{
    uint32_t side = (uintptr_t)given, meetings = 0, done = 0;
    pin(cpus[side]);
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        meet(&meetings);
        double start = now_ns();
        for (uint32_t k = 0; k < STEPS; k++)
            step(side, done++);
        meet(&meetings);
        samples[side][sample] = (now_ns() - start) / STEPS / OPERATIONS;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t other;
    alarm(MAX_SECONDS);
    cpus[0] = atoi(arguments[1]), cpus[1] = atoi(arguments[count - 1]);
    if (THREADS > 1)
        pthread_create(&other, NULL, work, (void *)1);
    work(NULL);
    printf("%f ns\n", median(samples[0]));
    return 0;
}
