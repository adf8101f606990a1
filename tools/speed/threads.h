/* What the floor programs share. Each is run as ./program TIMING_CPU OTHER_CPU, and prints nanoseconds. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLES = 41, MAX_SECONDS = 60 /* For alarm(), since no spin here has a bound of its own. */ };

#define ACQUIRE(count) atomic_load_explicit(&count, memory_order_acquire)
#define RELEASE(count, value) atomic_store_explicit(&count, value, memory_order_release)
#define ADD(count) atomic_fetch_add_explicit(&count, 1, memory_order_acq_rel)

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void pin(int cpu)
{
    cpu_set_t set = {0};
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static inline void fill(uint32_t *at, uint32_t words, uint32_t first)
{
    for (uint32_t *end = at + words; at < end; at++)
        *at = first++;
}

static int rising(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(double *samples)
{
    qsort(samples, SAMPLES, sizeof *samples, rising);
    return samples[SAMPLES / 2];
}
