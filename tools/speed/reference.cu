// The launch round trip, the ping-pong and payloads as one would plainly write them in CUDA. Prints seconds as JSON.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <vector>

constexpr unsigned BATCH = 16, BATCHES = 200, PLACES = 7, LAUNCHES = 3000, KERNEL_POLLS = 500000;
constexpr unsigned PAYLOAD_ROUNDS = 200, MAX_PAYLOAD_BYTES = 1 << 20, MAX_GROUP = 1024, COPY_BYTES = 1 << 26;
constexpr unsigned RING_BYTES = 1 << 23;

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

__global__ void invert(uint4 *data, unsigned chunks)
{
    if (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < chunks)
        data[at] = make_uint4(~data[at].x, ~data[at].y, ~data[at].z, ~data[at].w);
}

__global__ void answer_with_data(volatile unsigned *ping, volatile unsigned *pong, uint4 *data, unsigned chunks)
{
    for (unsigned round = 1; round <= PAYLOAD_ROUNDS; round++) {
        unsigned polls = 0;
        while (threadIdx.x == 0 && *ping != round && ++polls < KERNEL_POLLS)
            ;
        if (__syncthreads_or(polls == KERNEL_POLLS))
            return;
        for (unsigned at = threadIdx.x; at < chunks; at += blockDim.x) {
            uint4 got = __ldcv(data + at);
            data[at] = make_uint4(~got.x, ~got.y, ~got.z, ~got.w);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence_system();
            *pong = round;
        }
    }
}

static void need(bool holds)
{
    if (!holds)
        std::exit(1);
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

static void await(volatile unsigned *word, unsigned value)
{
    double give_up = 0;
    for (unsigned polls = 1; *word != value; polls++)
        if (polls % 65536 == 0)
            need(now_s() < (give_up = give_up ? give_up : now_s() + 2));
}

// `gap` is the distance in words from the word that the host writes to the one that it reads.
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
            await(pong, round);
        }
        laps.push_back((now_s() - start) / BATCH);
    }
    need(!cudaDeviceSynchronize());
    return median(laps);
}

// The host writes every word, has `exchange` invert them, and checks every word.
template <typename Exchange> static double payload_s(unsigned *data, unsigned words, Exchange exchange)
{
    std::vector<double> laps;
    for (unsigned round = 1; round <= PAYLOAD_ROUNDS; round++) {
        double start = now_s();
        unsigned differing = 0;
        for (unsigned at = 0; at < words; at++)
            data[at] = round + at;
        exchange(round);
        for (unsigned at = 0; at < words; at++)
            differing |= data[at] ^ ~(round + at);
        laps.push_back(now_s() - start);
        need(!differing);
    }
    need(!cudaDeviceSynchronize());
    return median(laps);
}

static double by_flag_s(unsigned *shared, unsigned *data, unsigned bytes)
{
    volatile unsigned *ping = shared, *pong = shared + 32;
    *ping = *pong = 0;
    answer_with_data<<<1, std::min(bytes / 16, MAX_GROUP)>>>(ping, pong, (uint4 *)data, bytes / 16);
    cudaStreamQuery(0);
    return payload_s(data, bytes / 4, [=](unsigned round) {
        std::atomic_thread_fence(std::memory_order_release);
        *ping = round;
        await(pong, round);
        std::atomic_thread_fence(std::memory_order_acquire);
    });
}

static double by_copies_s(uint4 *on_device, unsigned *data, unsigned bytes)
{
    return payload_s(data, bytes / 4, [=](unsigned) {
        cudaMemcpyAsync(on_device, data, bytes, cudaMemcpyHostToDevice);
        invert<<<(bytes / 16 + 255) / 256, 256>>>(on_device, bytes / 16);
        cudaMemcpyAsync(data, on_device, bytes, cudaMemcpyDeviceToHost);
        cudaStreamSynchronize(0);
    });
}

static double pinned_byte_s(uint4 *on_device, unsigned *data)
{
    std::vector<double> laps;
    for (unsigned lap = 0; lap < 9; lap++) {
        double start = now_s();
        need(!cudaMemcpy(on_device, data, COPY_BYTES, cudaMemcpyHostToDevice) && !cudaDeviceSynchronize());
        laps.push_back((now_s() - start) / COPY_BYTES);
    }
    return median(laps);
}

// What no stream from one thread can beat: it writes a ring as large as pipes.stream's, and nothing reads it.
static double written_byte_s(unsigned *data)
{
    std::vector<double> laps;
    for (unsigned lap = 0; lap < 25; lap++) {
        double start = now_s();
        for (unsigned at = 0; at < RING_BYTES / 4; at++)
            data[at] = lap + at;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        laps.push_back((now_s() - start) / RING_BYTES);
    }
    return median(laps);
}

// The one argument is the CPU to time on.
int main(int, char **arguments)
{
    unsigned *counter, *shared, *data, counted = 0;
    uint4 *on_device;
    need(!cudaMalloc(&counter, 4) && !cudaMemset(counter, 0, 4) && !cudaMalloc(&on_device, COPY_BYTES));
    need(!cudaHostAlloc(&shared, PLACES * 4352, cudaHostAllocMapped));
    need(!cudaHostAlloc(&data, COPY_BYTES, cudaHostAllocMapped));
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
    }
    std::printf("{\"launch_s\": %g, \"lines_1_s\": %g, \"lines_2_s\": %g", median(launches), median(one_line),
                median(two_lines));
    for (unsigned bytes : {64u, 4096u, 65536u, MAX_PAYLOAD_BYTES}) {
        std::printf(", \"flag_%u_s\": %g", bytes, by_flag_s(shared, data, bytes));
        std::printf(", \"copies_%u_s\": %g", bytes, by_copies_s(on_device, data, bytes));
    }
    std::printf(", \"pinned_byte_s\": %g, \"written_byte_s\": %g}\n", pinned_byte_s(on_device, data), written_byte_s(data));
    return counted != LAUNCHES;
}
