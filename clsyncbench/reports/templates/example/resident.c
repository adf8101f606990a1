{% set given = plan.settings %}
{% set is_wide = plan.loop == "small" or given.get("bits") == 64 %}
typedef uint{{ 64 if is_wide else 32 }}_t word;
enum { LINE_BYTES = 128, DATA_OFFSET_BYTES = 4096 }; /* As in portable.h. */
#define STOP 0xFFFFFFFFu

{% if plan.loop in ("echo", "swap") %}
{% set load, store, both = {"relaxed": ("relaxed",) * 3, "acq_rel": ("acquire", "release", "acq_rel"), "seq_cst": ("seq_cst",) * 3}[given.order] %}
{% if given.order == "relaxed" %}
/* Relaxed order is enough for a bare number. It is not for data behind it: see the example of pingpong.payload. */
{% endif %}
{% endif %}
static inline void round_trip(char *mailbox, uint32_t done)
{
    _Atomic word *ping = (_Atomic word *)mailbox;
{% if plan.loop == "echo" %}
    _Atomic word *pong = (_Atomic word *)(mailbox + {{ 4 * given.gap }});
    atomic_store_explicit(ping, done + 1, memory_order_{{ store }});
    AWAIT(atomic_load_explicit(pong, memory_order_{{ load }}) == done + 1);
{% elif plan.loop == "swap" %}
    /* The host turns even into odd, and the kernel odd into even. */
    AWAIT(atomic_compare_exchange_strong_explicit(ping, &(word){2 * done}, 2 * done + 1, memory_order_{{ both }}, memory_order_{{ load }}));
{% elif plan.loop == "small" %}
    /* Each atomic word has its own data and the message's number, so none needs ordering against another. */
    _Atomic word *pong = (_Atomic word *)(mailbox + LINE_BYTES);
    word reply;
    for (uint32_t index = 0; index < {{ given.words }}; index++)
        atomic_store_explicit(&ping[index], (word)(done + index) << 32 | (done + 1), memory_order_relaxed);
    for (uint32_t index = 0; index < {{ given.words }}; index++) {
        AWAIT((uint32_t)(reply = atomic_load_explicit(&pong[index], memory_order_relaxed)) == done + 1);
        NEED(reply >> 32 == (uint32_t)~(done + index));
    }
{% else %}
    /* The counts' release and acquire make the plain accesses to the data safe. */
    enum { WORDS = {{ given.words }}, PART = {{ [given.part_words, given.words] | min }}, PARTS = (WORDS + PART - 1) / PART };
    _Atomic word *pong = (_Atomic word *)(mailbox + LINE_BYTES);
    uint32_t *data = (uint32_t *)(mailbox + DATA_OFFSET_BYTES), answered = 0, differing = 0;
    for (uint32_t part = 0; part < PARTS; part++) {
        for (uint32_t index = part * PART, end = part + 1 < PARTS ? index + PART : WORDS; index < end; index++)
            data[index] = done + index;
        atomic_store_explicit(ping, done * PARTS + part + 1, memory_order_release);
    }
    for (uint32_t part = 0; part < PARTS; part++) {
        if (answered <= done * PARTS + part)
            AWAIT((answered = atomic_load_explicit(pong, memory_order_acquire)) > done * PARTS + part);
        for (uint32_t index = part * PART, end = part + 1 < PARTS ? index + PART : WORDS; index < end; index++)
            differing |= data[index] ^ ~(done + index);
    }
    NEED(!differing);
{% endif %}
}

/* Launch the kernel with its mailbox at `start` words, time round trips in batches, and stop it. */
static double round_trip_ns(char *memory, cl_mem report, cl_uint start, uint64_t budget_ns)
{
    start += -(uintptr_t)memory % (2 * LINE_BYTES) / 4;
    char *mailbox = memset(memory + 4 * start, 0, 2 * LINE_BYTES);
    set_integer(1, start);
    launch(NULL);
    CL(clFlush(queue)); /* Nothing need start before a flush. */

    uint32_t done = 0, batch = 1, taken = 0;
    round_trip(mailbox, done++);
    for (uint64_t began = ns(CLOCK_MONOTONIC), last = began; taken < MAX_SAMPLES && (taken < 9 || last - began < budget_ns);) {
        for (uint32_t round = 0; round < batch; round++)
            round_trip(mailbox, done++);
        uint64_t now = ns(CLOCK_MONOTONIC);
        samples[taken++] = (double)(now - last) / batch;
        batch += now - last < 30000 ? batch : 0; /* So that reading the clock costs little. */
        last = now;
    }
{% if plan.loop == "swap" %}
    AWAIT(atomic_load((_Atomic word *)mailbox) == 2 * done);
{% endif %}
{% if plan.loop == "small" %}
    for (uint32_t index = 0; index < {{ given.words }}; index++)
        atomic_store((_Atomic word *)mailbox + index, STOP);
{% else %}
    atomic_store((_Atomic word *)mailbox, STOP);
{% endif %}
    NEED(first_word(report) == done);
    return median(samples, taken);
}

/* The kernel's first argument is how often it polls in vain before it gives up. */
static void measure(void)
{
    enum { PLACES = {{ plan.mailbox_starts | length }}, PLACE_WORDS = {{ plan.mailbox_starts[1] }} };
    char *memory = set_shared(2);
    cl_mem report = set_zeros(3);
    double times[PLACES];
    /* A driver may compile at the first launch, and start its threads. */
    memset(memory, 0xFF, LINE_BYTES);
    set_integer(1, 0);
    launch(NULL);
    CL(clFinish(queue));
    place_threads();
    /* The time depends on where in the cache the mailbox lies. */
{% if given.seeks_best_place %}
    int best = 0;
    for (int place = 0; place < PLACES; place++) {
        times[place] = round_trip_ns(memory, report, place * PLACE_WORDS, 1000000);
        best = times[place] < times[best] ? place : best;
    }
    printf("%.1f ns per round trip\n", round_trip_ns(memory, report, best * PLACE_WORDS, 30000000));
{% else %}
    for (int place = 0; place < PLACES; place++)
        times[place] = round_trip_ns(memory, report, place * PLACE_WORDS, 5000000);
    printf("%.1f ns per round trip\n", median(times, PLACES));
{% endif %}
}
