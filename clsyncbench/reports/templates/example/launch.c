{% set wait = plan.settings.wait %}
{% set has_event = wait in ("event", "poll", "callback") %}
{% if wait == "callback" %}
static void CL_CALLBACK count_call(cl_event event, cl_int status, void *calls)
{
    (void)event, (void)status;
    atomic_fetch_add_explicit((_Atomic cl_uint *)calls, 1, memory_order_release);
}

{% endif %}
/* The kernel adds one to a counter. Its first argument is how long it works before that. */
static void measure(void)
{
    const clockid_t cpu_clock = {{ "CLOCK_THREAD_CPUTIME_ID; /* The other threads run the kernel. */" if on_host_cores else "CLOCK_PROCESS_CPUTIME_ID;" }}
    cl_mem counter = set_zeros(1);
{% if wait == "flag" %}
    _Atomic cl_uint *flag = (_Atomic cl_uint *)set_shared(2);
{% elif wait == "callback" %}
    static _Alignas(128) _Atomic cl_uint calls;
{% endif %}
    cl_uint count = 1;
    launch(NULL); /* A driver may compile now, and start its threads. */
    CL(clFinish(queue));
    place_threads();

    int taken = 0;
    uint64_t began = ns(CLOCK_MONOTONIC), cpu_began = ns(cpu_clock);
    for (uint64_t end = began; taken < MAX_SAMPLES && (taken < 20 || end - began < 100000000);) {
        count++;
        uint64_t start = ns(CLOCK_MONOTONIC);
{% if has_event %}
        cl_event event;
{% endif %}
        launch({{ "&event" if has_event else "NULL" }});
{% if wait == "finish" %}
        CL(clFinish(queue));
{% elif wait == "event" %}
        CL(clWaitForEvents(1, &event));
{% elif wait == "poll" %}
        cl_int status;
        CL(clFlush(queue));
        AWAIT(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL) || status <= CL_COMPLETE);
        CL(clWaitForEvents(1, &event)); /* A query is no synchronization point. */
{% elif wait == "callback" %}
        CL(clSetEventCallback(event, CL_COMPLETE, count_call, &calls));
        CL(clFlush(queue));
        AWAIT(atomic_load_explicit(&calls, memory_order_acquire) == count - 1);
{% elif wait == "read" %}
        NEED(first_word(counter) == count);
{% elif wait == "map" %}
        cl_uint *mapped = clEnqueueMapBuffer(queue, counter, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &error);
{% else %}
        CL(clFlush(queue));
        AWAIT(atomic_load_explicit(flag, memory_order_acquire) == count);
{% endif %}
        samples[taken++] = (end = ns(CLOCK_MONOTONIC)) - start;
{% if has_event %}
        CL(clReleaseEvent(event));
{% elif wait == "map" %}
        NEED(mapped && *mapped == count);
        CL(clEnqueueUnmapMemObject(queue, counter, mapped, 0, NULL, NULL));
{% endif %}
{% if wait != "finish" %}
        CL(clFinish(queue)); /* Each launch meets an idle queue. */
{% endif %}
    }
    double cpu_ns = (double)(ns(cpu_clock) - cpu_began) / taken;
    NEED(first_word(counter) == count);
    printf("%.1f ns elapsed per launch\n%.1f ns of host CPU per launch\n", median(samples, taken), cpu_ns);
}
