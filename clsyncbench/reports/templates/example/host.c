/* {{ case }}
 *
 *   {{ build }} && ./host [PLATFORM DEVICE]
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NEED(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d failed: %s\n", __LINE__, #holds), _exit(1)))
#define CL(call) NEED((call) == CL_SUCCESS)
/* Spin until something holds, but for no more than two seconds. The clock is read only once the wait has grown long. */
#define AWAIT(holds) \
    for (uint64_t give_up = 0;;) { \
        uint32_t polls_left = 65536; \
        while (!(holds) && --polls_left) {} \
        if (polls_left) break; \
        NEED(ns(CLOCK_MONOTONIC) < (give_up = give_up ? give_up : ns(CLOCK_MONOTONIC) + 2000000000)); \
    }
enum { MAX_SAMPLES = 1 << 16 };

static cl_platform_id platform;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_int error;
static const size_t items = {{ plan.items }}, group = {{ plan.group }};
static double samples[MAX_SAMPLES];

static uint64_t ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static int rising(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, rising);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* This thread gets a CPU of its own. A driver's thread on the same one would have to wait for a time slice. */
static void place_threads(void)
{
#ifdef __linux__
    cpu_set_t mine = {0}, others = {0};
    CPU_SET({{ placement.timing_cpu }}, &mine);
    for (const int *cpu = (int[]){ {{- placement.driver_cpus | join(", ") }}, -1}; *cpu >= 0; cpu++)
        CPU_SET(*cpu, &others);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));)
        sched_setaffinity(atoi(thread->d_name), sizeof others, &others);
    closedir(threads);
    if (sched_setaffinity(0, sizeof mine, &mine))
        fputs("This machine has other CPUs: change their numbers in place_threads.\n", stderr);
#endif
}

static void build_kernel(cl_uint platform_number, cl_uint device_number)
{
    static char text[1 << 16];
    cl_platform_id platforms[64];
    cl_device_id devices[64];
    cl_uint count;
    NEED(!clGetPlatformIDs(64, platforms, &count) && platform_number < count);
    platform = platforms[platform_number];
    NEED(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 64, devices, &count) && device_number < count);
    cl_device_id device = devices[device_number];
    CL(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text, text, NULL));
    puts(text);
    NEED(context = clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    NEED(queue = clCreateCommandQueue(context, device, 0, &error));

    FILE *file = fopen("{{ plan.files[0] }}", "rb");
    NEED(file);
    size_t length = fread(text, 1, sizeof text, file);
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){text}, &length, &error);
    if ((error = clBuildProgram(program, 1, &device, "-I . {{ plan.options }}", NULL, NULL))) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
    }
    NEED(!error && (kernel = clCreateKernel(program, "{{ plan.kernel }}", &error)));
}

static void set_integer(cl_uint place, cl_uint value) { CL(clSetKernelArg(kernel, place, sizeof value, &value)); }

static void launch(cl_event *event) { CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, event)); }

static cl_mem set_zeros(cl_uint place)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 2 * sizeof(cl_uint), NULL, &error);
    CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 2 * sizeof(cl_uint), (cl_uint[2]){0}, 0, NULL, NULL));
    CL(clSetKernelArg(kernel, place, sizeof buffer, &buffer));
    return buffer;
}

static cl_uint first_word(cl_mem buffer)
{
    cl_uint word;
    CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL));
    return word;
}

{% if plan.memory %}
{% include "memory.c" %}

{% endif %}
{% include "launch.c" if plan.loop == "launch" else "resident.c" %}

int main(int count, char **arguments)
{
    build_kernel(count > 2 ? atoi(arguments[1]) : 0, count > 2 ? atoi(arguments[2]) : 0);
{% for place, value in plan.integers | dictsort if plan.loop == "launch" or place != 1 %}
    set_integer({{ place }}, {{ value }}u);
{% endfor %}
    measure();
    return 0;
}
