// The launch round trip and the ping-pong as one would plainly write them in CUDA. Prints seconds as JSON.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <vector>

constexpr unsigned BATCH = 16, BATCHES = 200, PLACES = 7, LAUNCHES = 3000, KERNEL_POLLS = 500000;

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

// `gap` is the distance in words from the word that the host writes to the one that it reads. 0 on a stall.
static double pingpong_s(unsigned *shared, unsigned gap)
{
    volatile unsigned *ping = shared, *pong = shared + gap;
    std::vector<double> laps;
    *ping = *pong = 0;
    answer<<<1, 1>>>(ping, pong);
    cudaStreamQuery(0);
    for (unsigned round = 1; round <= BATCH * BATCHES;) {
        double start = now_s();
        for (unsigned turn = 0; turn < BATCH; turn++, round++) {
            *ping = round;
            for (unsigned polls = 1; *pong != round; polls++)
                if (polls % 65536 == 0 && now_s() - start > 2)
                    return 0;
        }
        laps.push_back((now_s() - start) / BATCH);
    }
    return cudaDeviceSynchronize() ? 0 : median(laps);
}

// The one argument is the CPU to time on.
int main(int, char **arguments)
{
    unsigned *counter, *shared, counted = 0;
    if (cudaMalloc(&counter, 4) || cudaMemset(counter, 0, 4) || cudaHostAlloc(&shared, PLACES * 4352, cudaHostAllocMapped))
        return 1;
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(std::atoi(arguments[1]), &cpu);
    sched_setaffinity(0, sizeof cpu, &cpu);

    std::vector<double> launches, one_line, two_lines;
    for (unsigned launch = 0; launch < LAUNCHES; launch++) {
        double start = now_s();
        count<<<1, 1>>>(counter);
        cudaStreamSynchronize(0);
        launches.push_back(now_s() - start);
    }
    cudaMemcpy(&counted, counter, 4, cudaMemcpyDeviceToHost);
    for (unsigned place = 0; place < PLACES; place++) {
        one_line.push_back(pingpong_s(shared + place * 1088, 2));
        two_lines.push_back(pingpong_s(shared + place * 1088, 32));
        if (!one_line.back() || !two_lines.back())
            return 1;
    }
    std::printf("{\"launch_s\": %g, \"lines_1_s\": %g, \"lines_2_s\": %g}\n", median(launches), median(one_line),
                median(two_lines));
    return counted != LAUNCHES;
}
