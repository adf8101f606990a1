/* The jobs of pingpong.payload and pipes.stream between two plain threads, with no driver.
 *
 * Build with -DPAYLOAD or -DSTREAM, and -DBYTES=n.
 * It tries several designs, and gives the best: a payload whole or in parts, and a queue's reader with or without pause.
 */
#include "threads.h"

enum { WORDS = BYTES / 4, RING_WORDS = 1 << 16 };
static _Alignas(4096) uint32_t data[WORDS > RING_WORDS ? WORDS : RING_WORDS];
static struct { _Alignas(256) _Atomic uint32_t value; } sent_line, answered_line;
#define sent sent_line.value
#define answered answered_line.value
static _Alignas(256) uint32_t setting;
static int other_cpu;

static void check(const uint32_t *at, uint32_t words, uint32_t first, uint32_t flipped)
{
    uint32_t differing = 0;
    for (const uint32_t *end = at + words; at < end; at++)
        differing |= *at ^ first++ ^ flipped;
    if (differing)
        abort();
}

#if defined(PAYLOAD) /* The setting is the number of parts. */

static const uint32_t SETTINGS[] = {1, 2, 4, 8, 16, 64};
enum { MOST_SETTING = WORDS / 16, ROUNDS = 1 + (1 << 22) / (BYTES + 8192) };

static void *answer(void *unused)
{
    pin(other_cpu);
    uint32_t part = WORDS / setting;
    for (uint32_t done = 0; done < SAMPLES * ROUNDS * setting;) {
        while (ACQUIRE(sent) == done)
            ;
        for (uint32_t *at = data + done % setting * part, *end = at + part; at < end; at++)
            *at = ~*at;
        RELEASE(answered, ++done);
    }
    return unused;
}

static void send(uint32_t round)
{
    uint32_t part = WORDS / setting;
    for (uint32_t k = 0; k < setting; k++) {
        fill(data + k * part, part, round + k * part);
        RELEASE(sent, round * setting + k + 1);
    }
    for (uint32_t k = 0; k < setting; k++) {
        while (ACQUIRE(answered) <= round * setting + k)
            ;
        check(data + k * part, part, round + k * part, ~0u);
    }
}

#else /* The setting is the reader's pause. */

static const uint32_t SETTINGS[] = {0, 128, 512, 2048, 8192};
enum { MOST_SETTING = 8192, CAPACITY = RING_WORDS / WORDS, ROUNDS = 4 * CAPACITY };

static void *answer(void *unused)
{
    pin(other_cpu);
    for (uint32_t done = 0; done < SAMPLES * ROUNDS;) {
        uint32_t slot = done % CAPACITY, ready = ACQUIRE(sent) - done;
        ready = ready < CAPACITY - slot ? ready : CAPACITY - slot;
        check(data + slot * WORDS, ready * WORDS, done * WORDS, 0);
        RELEASE(answered, done += ready);
        for (volatile uint32_t tick = 0; tick < setting; tick++)
            ;
    }
    return unused;
}

static inline void send(uint32_t round)
{
    static _Alignas(256) uint32_t read;
    for (read *= round > 0; round - read == CAPACITY;)
        read = ACQUIRE(answered);
    fill(data + round % CAPACITY * WORDS, WORDS, round * WORDS);
    RELEASE(sent, round + 1);
}

#endif

int main(int count, char **arguments)
{
    double best = 1e18, samples[SAMPLES];
    alarm(MAX_SECONDS);
    other_cpu = atoi(arguments[count - 1]);
    for (size_t tried = 0; tried < sizeof SETTINGS / sizeof *SETTINGS && SETTINGS[tried] <= MOST_SETTING; tried++) {
        pthread_t other;
        setting = SETTINGS[tried];
        sent = answered = 0;
        pthread_create(&other, NULL, answer, NULL);
        pin(atoi(arguments[1]));
        for (uint32_t sample = 0, round = 0; sample < SAMPLES; sample++) {
            double start = now_ns();
            for (uint32_t k = 0; k < ROUNDS; k++)
                send(round++);
            while (ACQUIRE(answered) != sent)
                ;
            samples[sample] = (now_ns() - start) / ROUNDS;
        }
        pthread_join(other, NULL);
        double typical = median(samples);
        best = typical < best ? typical : best;
    }
    printf("%f ns\n", best);
    return 0;
}
