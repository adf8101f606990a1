/* What a running kernel and the host see of each other. */
#include "portable.h"

#if defined(ATOMIC)
#define PUT(at, value) shared_store(at, value)
#define GET(at) shared_load(at)
#elif defined(VOLATILE)
#define PUT(at, value) (*(volatile global uint *)(at) = (value))
#define GET(at) (*(volatile global uint *)(at))
#else
#define PUT(at, value) (*(at) = (value))
#define GET(at) (*(at))
#endif

/* Says hello and polls for an answer. Reports the polls that it made, and whether the answer came. */
kernel void greet(uint max_polls, global uint *memory, global uint *report, uint hello, uint answer)
{
    uint polls = 0, work = 1, heard = 0;
    PUT(memory + hello, 1);
    for (; polls < max_polls && !(heard = GET(memory + answer)); polls++)
        work = churn(work, 1);
    report[0] = polls;
    report[1] = heard;
    report[2] = work;
}
