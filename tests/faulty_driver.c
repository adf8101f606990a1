/* A driver that loads a real one and plants one fault in its dispatch table.
 *
 *   -DREAL="library"  -DFAULT=one of the names below
 *   -DFIND="text" -DREPLACE="text"   for MISCOMPILE
 *   -DPERCENT=n                      for SLOW_FINISH
 *   -DVERSION="text"  -DNAME="text"  what the device calls its driver and itself
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { NONE, EARLY_FINISH, DROP_LAUNCHES, MISCOMPILE, HANG_IN_CALLBACK, HANG_IN_EVERY_LAUNCH, HANG_IN_EVERY_FINISH,
       CRASH_IN_MAP, ERROR_IN_MID_LOOP, WRONG_TIMESTAMPS, NO_SVM_ATOMICS, BROKEN_SVM, CHATTY, FORK_UNSAFE, SLOW_FINISH };

#define BY_NAME "clIcdGetFunctionAddressForPlatformKHR"
#ifndef FIND
#define FIND ""
#define REPLACE ""
#endif
#ifndef PERCENT
#define PERCENT 0
#endif

static cl_icd_dispatch real;
static void *(*lookup)(const char *);
static pid_t loaded_in;
static double enqueued_at;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void hang(void)
{
    for (;;)
        pause();
}

static cl_int finish(cl_command_queue queue)
{
    if (FAULT == HANG_IN_EVERY_FINISH)
        hang();
    cl_int status = FAULT == EARLY_FINISH ? real.clFlush(queue) : real.clFinish(queue);
    if (FAULT == SLOW_FINISH && enqueued_at) {
        double ended = now();
        while (now() < ended + (ended - enqueued_at) * PERCENT / 100)
            ;
        enqueued_at = 0;
    }
    return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *items, const size_t *group, cl_uint waits, const cl_event *list, cl_event *event)
{
    static long calls;
    if (FAULT == SLOW_FINISH)
        enqueued_at = now();
    if (FAULT == HANG_IN_EVERY_LAUNCH)
        hang();
    if (FAULT == FORK_UNSAFE && getpid() != loaded_in)
        abort();
    if (FAULT == CHATTY && calls++ % 16 == 0) {
        printf("{\"value\": 1}\n\xff\x1b[2J unfinished line");
        fflush(stdout);
        fprintf(stderr, "warning\n");
    }
    if (FAULT == DROP_LAUNCHES && !event && ++calls % 3 == 0)
        return CL_SUCCESS;
    return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, waits, list, event);
}

static cl_program program(cl_context context, cl_uint count, const char **sources, const size_t *sizes, cl_int *status)
{
    char *source = strndup(sources[0], sizes && sizes[0] ? sizes[0] : strlen(sources[0])), *found = strstr(source, FIND);
    char *changed = calloc(strlen(source) + sizeof REPLACE, 1);
    if (found)
        sprintf(changed, "%.*s%s%s", (int)(found - source), source, REPLACE, found + strlen(FIND));
    return real.clCreateProgramWithSource(context, count, (const char *[]){found ? changed : source}, NULL, status);
}

static cl_int set_callback(cl_event event, cl_int status, void (*callback)(cl_event, cl_int, void *), void *data)
{
    hang();
    return CL_SUCCESS;
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size,
                 cl_uint waits, const cl_event *list, cl_event *event, cl_int *status)
{
    return *(void *volatile *)NULL;
}

static cl_int event_info(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_out)
{
    static long calls;
    return ++calls > 2 ? CL_OUT_OF_RESOURCES : real.clGetEventInfo(event, name, size, value, size_out);
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *size_out)
{
    cl_int status = real.clGetEventProfilingInfo(event, name, size, value, size_out);
    if (value)
        *(cl_ulong *)value /= 42;
    return status;
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return flags & CL_MEM_SVM_ATOMICS ? NULL : real.clSVMAlloc(context, flags, size, alignment);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_out)
{
    const char *text = NULL;
#ifdef VERSION
    text = name == CL_DRIVER_VERSION ? VERSION : text;
#endif
#ifdef NAME
    text = name == CL_DEVICE_NAME ? NAME : text;
#endif
    if (text) {
        if (value)
            snprintf(value, size, "%s", text);
        if (size_out)
            *size_out = strlen(text) + 1;
        return CL_SUCCESS;
    }
    cl_int status = real.clGetDeviceInfo(device, name, size, value, size_out);
    if (FAULT == NO_SVM_ATOMICS && name == CL_DEVICE_SVM_CAPABILITIES && value)
        *(cl_bitfield *)value &= ~CL_DEVICE_SVM_ATOMICS;
    return status;
}

#define WRAPPED(X) \
    X(clFinish, finish, 1) \
    X(clEnqueueNDRangeKernel, launch, 1) \
    X(clGetDeviceInfo, device_info, 1) \
    X(clCreateProgramWithSource, program, FAULT == MISCOMPILE) \
    X(clSetEventCallback, set_callback, FAULT == HANG_IN_CALLBACK) \
    X(clEnqueueMapBuffer, map, FAULT == CRASH_IN_MAP) \
    X(clGetEventInfo, event_info, FAULT == ERROR_IN_MID_LOOP) \
    X(clGetEventProfilingInfo, profile, FAULT == WRONG_TIMESTAMPS) \
    X(clSVMAlloc, allocate_svm, FAULT == BROKEN_SVM)

/* Under version 2 of cl_khr_icd the loader asks for each function by name, and makes its own table. */
static void *function_named(cl_platform_id platform, const char *name)
{
#define OFFER(function, ours, when) if (when && !strcmp(name, #function)) return ours;
    WRAPPED(OFFER)
    return ((void *(*)(cl_platform_id, const char *))lookup(BY_NAME))(platform, name);
}

static void plant(cl_icd_dispatch *table)
{
    size_t into_page = (size_t)table % getpagesize();
    mprotect((char *)table - into_page, into_page + sizeof *table, PROT_READ | PROT_WRITE);
    real = *table;
#define PATCH(function, ours, when) if (when) table->function = ours;
    WRAPPED(PATCH)
    loaded_in = getpid();
    /* A helper process that would outlive the worker, and holds its pipes open. */
    if (FAULT == FORK_UNSAFE && fork() == 0) {
        sleep(120);
        _exit(0);
    }
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (!lookup) {
        cl_platform_id platform;
        lookup = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
        ((cl_int (*)(cl_uint, cl_platform_id *, cl_uint *))lookup("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
        plant(*(cl_icd_dispatch **)platform);
    }
    if (!strcmp(name, BY_NAME) && lookup(name))
        return function_named;
    return strcmp(name, "clGetPlatformInfo") ? lookup(name) : (void *)real.clGetPlatformInfo;
}
