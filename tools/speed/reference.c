/* The launch round trip and the CAS ping-pong in C, to hold the compiled Python loops against.
 * Loaded as a library, so that both run in one process, on one queue and the same memory. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

typedef int Enqueue(void *, void *, unsigned, const size_t *, const size_t *, const size_t *, unsigned, void *, void *);
typedef int Finish(void *);

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int launches(int64_t *samples_ns, int64_t samples, Enqueue *enqueue, Finish *finish, void *queue, void *kernel)
{
    const size_t one = 1;
    for (int64_t sample = 0; sample < samples; sample++) {
        int64_t start = now_ns();
        if (enqueue(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL) || finish(queue))
            return -1;
        samples_ns[sample] = now_ns() - start;
    }
    return 0;
}

static int swap(_Atomic uint32_t *flag, uint32_t from, uint32_t to)
{
    for (uint32_t polls = 0; polls < 1u << 28; polls++) {
        uint32_t expected = from;
        if (atomic_compare_exchange_strong_explicit(flag, &expected, to, memory_order_relaxed, memory_order_relaxed))
            return 1;
    }
    return 0;
}

/* Returns the rounds done, or -1. */
int swaps(int64_t *samples_ns, int64_t samples, _Atomic uint32_t *flag, int64_t batch)
{
    uint32_t rounds = 0;
    int64_t start = now_ns();
    for (int64_t sample = 0; sample < samples; sample++) {
        for (int64_t i = 0; i < batch; i++, rounds++)
            if (!swap(flag, 2 * rounds, 2 * rounds + 1))
                return -1;
        int64_t end = now_ns();
        samples_ns[sample] = end - start;
        start = end;
    }
    return swap(flag, 2 * rounds, 2 * rounds) ? (int)rounds : -1;
}
