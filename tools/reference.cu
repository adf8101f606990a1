// The launch round trip and the ping-pong as one would plainly write them in CUDA. Prints seconds as JSON.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <sched.h>
#include <vector>

constexpr unsigned BATCH = 16, BATCHES = 1000, LAUNCHES = 3000, KERNEL_POLLS = 500000;

__global__ void count(unsigned *counter) { ++*counter; }

__global__ void answer(volatile unsigned *ping, volatile unsigned *pong)
{
    for (unsigned round = 1; round <= BATCH * BATCHES; round++) {
        for (unsigned polls = 0; *ping != round; polls++)
            if (polls == KERNEL_POLLS)
                return;
        *pong = round;
    }
}

static double now_s()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static double median(std::vector<double> laps)
{
    std::sort(laps.begin(), laps.end());
    return laps[laps.size() / 2];
}

int main()
{
    unsigned *counter, *shared, counted = 0;
    if (cudaMalloc(&counter, 4) || cudaMemset(counter, 0, 4) || cudaHostAlloc(&shared, 4096, cudaHostAllocMapped))
        return 1;
    cpu_set_t allowed, last;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed)) {
            CPU_ZERO(&last);
            CPU_SET(cpu, &last);
        }
    sched_setaffinity(0, sizeof last, &last);

    std::vector<double> launches, rounds;
    for (unsigned launch = 0; launch < LAUNCHES; launch++) {
        double start = now_s();
        count<<<1, 1>>>(counter);
        cudaStreamSynchronize(0);
        launches.push_back(now_s() - start);
    }
    cudaMemcpy(&counted, counter, 4, cudaMemcpyDeviceToHost);

    volatile unsigned *ping = shared, *pong = shared + 32;
    *ping = *pong = 0;
    answer<<<1, 1>>>(ping, pong);
    cudaStreamQuery(0);
    for (unsigned round = 1; round <= BATCH * BATCHES;) {
        double start = now_s();
        for (unsigned turn = 0; turn < BATCH; turn++, round++) {
            *ping = round;
            for (unsigned polls = 1; *pong != round; polls++)
                if (polls % 65536 == 0 && now_s() - start > 2)
                    return 1;
        }
        rounds.push_back((now_s() - start) / BATCH);
    }
    if (cudaDeviceSynchronize() || counted != LAUNCHES)
        return 1;
    std::printf("{\"launch_s\": %g, \"pingpong_s\": %g}\n", median(launches), median(rounds));
}
