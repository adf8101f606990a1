/* A driver that loads a real one and plants one fault in its dispatch table.
 *
 *   -DREAL="library"  -DFAULT=one of the names below
 *   -DFIND="text" -DREPLACE="text"   for MISCOMPILE, or beside any other
 *   -DPERCENT=n                      for SLOW_FINISH and SLOW_EVENT; for DRIFT, in each second since -DSINCE=seconds
 *                                    for STALL, of a millisecond
 *   -DEVERY=n                        a fault strikes one call in n; FAIL_START strikes n times in a row
 *   -DFILE_="path" -DNTH=n           EXCLUSIVE locks this file. FAIL_START and VANISH count contexts in it.
 *   -DSTAMP=n                        for MOVED_STAMP: the timestamp that comes a second early
 *   -DVERSION="text"  -DNAME="text"  what the device calls its driver and itself
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NONE, EARLY_FINISH, EARLY_AFTER_FLUSH, EARLY_EVENT, EARLY_CALLBACK, EARLY_READ, EARLY_MAP, NO_WAIT_LISTS,
       DROP_LAUNCHES, DROP_WRITES, MISCOMPILE, HANG_IN_CALLBACK, HANG_IN_EVERY_LAUNCH, HANG_IN_EVERY_FINISH, CRASH_IN_MAP,
       ERROR_IN_MID_LOOP, WRONG_TIMESTAMPS, MOVED_STAMP, NO_SVM_ATOMICS, BROKEN_SVM, MAP_IS_A_COPY, CACHING_GPU, CHATTY,
       FORK_UNSAFE, SLOW_FINISH, SLOW_EVENT, STALL, LEAK, DRIFT, EXCLUSIVE, FAIL_START, VANISH, NO_COMPILER,
       CRASH_IN_GET_BINARY, CRASH_IN_LOAD_BINARY, CRASH_IN_UUID, ROCM, GFX8, NEO, RUSTICL, CLVK, MALI };

#define BY_NAME "clIcdGetFunctionAddressForPlatformKHR"
#ifndef FIND
#define FIND ""
#define REPLACE ""
#endif
#ifndef PERCENT
#define PERCENT 100
#endif
#ifndef EVERY
#define EVERY 1
#endif
#ifndef SINCE
#define SINCE 0
#endif
#ifndef STAMP
#define STAMP 0
#endif
#ifndef NTH
#define NTH 0
#endif
#ifndef FILE_
#define FILE_ ""
#endif

static cl_icd_dispatch real;
static void *(*lookup)(const char *);
static pid_t loaded_in;
static double enqueued_at;
static int flushed;
static void *volatile leaked;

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

#include "modelled_gpus.h"

static int crash(void) { abort(); }

static int strikes(void) { return random() % EVERY == 0; }

static void slow_down(double percent)
{
    double ended = now();
    while (enqueued_at && now() < ended + (ended - enqueued_at) * percent / 100)
        ;
    enqueued_at = 0;
}

static cl_int flush(cl_command_queue queue)
{
    flushed = 1;
    return real.clFlush(queue);
}

static cl_int finish(cl_command_queue queue)
{
    if (FAULT == HANG_IN_EVERY_FINISH)
        hang();
    int early = (FAULT == EARLY_FINISH || (FAULT == EARLY_AFTER_FLUSH && flushed)) && strikes();
    cl_int status = early ? real.clFlush(queue) : real.clFinish(queue);
    flushed = 0;
    if (FAULT == SLOW_FINISH)
        slow_down(PERCENT);
    if (FAULT == DRIFT)
        slow_down(PERCENT * (now() - SINCE));
    if (FAULT == STALL && strikes())
        usleep(1000 * PERCENT / 100);
    if (FAULT == LEAK)
        memset(leaked = malloc(4096), 1, 4096);
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int status = FAULT == EARLY_EVENT && strikes() ? CL_SUCCESS : real.clWaitForEvents(count, events);
    if (FAULT == SLOW_EVENT)
        slow_down(PERCENT);
    return status;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *into,
                          cl_uint waits, const cl_event *list, cl_event *event)
{
    return event ? real.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, into, waits, list, event) : CL_SUCCESS;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           const void *from, cl_uint waits, const cl_event *list, cl_event *event)
{
    return blocking ? real.clEnqueueWriteBuffer(queue, buffer, 1, offset, size, from, waits, list, event) : CL_SUCCESS;
}

static long contexts_so_far(void)
{
    struct stat file;
    return stat(FILE_, &file) ? 0 : file.st_size;
}

static cl_context context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                          void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
    int file = open(FILE_, O_WRONLY | O_CREAT | O_APPEND, 0666);
    write(file, ".", 1);
    if (FAULT == FAIL_START && contexts_so_far() >= NTH && contexts_so_far() < NTH + EVERY)
        abort();
    if (FAULT == EXCLUSIVE && flock(file, LOCK_EX | LOCK_NB)) {
        *status = CL_DEVICE_NOT_AVAILABLE;
        return NULL;
    }
    return real.clCreateContext(properties, count, devices, notify, data, status);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count)
{
    cl_device_id all[8];
    cl_uint found, gone = contexts_so_far() >= NTH;
    real.clGetDeviceIDs(platform, type, 8, all, &found);
    if (devices)
        memcpy(devices, all + gone, (found - gone) * sizeof *all);
    if (count)
        *count = found - gone;
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *items, const size_t *group, cl_uint waits, const cl_event *list, cl_event *event)
{
    static long calls;
    if (FAULT == SLOW_FINISH || FAULT == SLOW_EVENT || FAULT == DRIFT)
        enqueued_at = now();
    if (FAULT == NO_WAIT_LISTS)
        waits = 0, list = NULL;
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
    return (IS_MODEL ? model_launch : real.clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, waits, list, event);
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
    if (FAULT == HANG_IN_CALLBACK)
        hang();
    callback(event, status, data);
    return CL_SUCCESS;
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size,
                 cl_uint waits, const cl_event *list, cl_event *event, cl_int *status)
{
    if (FAULT == CRASH_IN_MAP)
        return *(void *volatile *)NULL;
    blocking &= FAULT != EARLY_MAP;
    void *mapped = real.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, waits, list, event, status);
    if (FAULT == MAP_IS_A_COPY) {
        /* What the kernel finds in the buffer is then whatever was there before, as on a real card. */
        memset(mapped, 0x7F, size);
        return calloc(size, 1);
    }
    return mapped;
}

static cl_int unmap(cl_command_queue queue, cl_mem buffer, void *copy, cl_uint waits, const cl_event *list, cl_event *event)
{
    return real.clEnqueueMarkerWithWaitList(queue, waits, list, event);
}

static cl_int event_info(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_out)
{
    static long calls;
    return ++calls > 2 ? CL_OUT_OF_RESOURCES : real.clGetEventInfo(event, name, size, value, size_out);
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *size_out)
{
    cl_int status = real.clGetEventProfilingInfo(event, name, size, value, size_out);
    if (value && FAULT == WRONG_TIMESTAMPS)
        *(cl_ulong *)value /= 42;
    /* The first few are spared, as a proof before the timing would be. */
    static long calls;
    if (value && FAULT == MOVED_STAMP && name == CL_PROFILING_COMMAND_QUEUED + STAMP && ++calls % EVERY == 0)
        *(cl_ulong *)value -= 1000000000;
    return status;
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return flags & CL_MEM_SVM_ATOMICS ? NULL : real.clSVMAlloc(context, flags, size, alignment);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_out)
{
    const char *text = IS_MODEL ? model_text(name) : NULL;
    if (FAULT == CRASH_IN_UUID && name == CL_DEVICE_EXTENSIONS)
        text = "cl_khr_device_uuid";
    if (FAULT == CRASH_IN_UUID && name == CL_DEVICE_UUID_KHR)
        crash();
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
    if (FAULT == NO_COMPILER && name == CL_DEVICE_COMPILER_AVAILABLE && value)
        *(cl_bool *)value = CL_FALSE;
    if (IS_MODEL && value)
        model_number(name, value);
    if (FAULT == CACHING_GPU && name == CL_DEVICE_TYPE && value)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return status;
}

static cl_int program_info(cl_program program, cl_program_info name, size_t size, void *value, size_t *size_out)
{
    return name == CL_PROGRAM_BINARY_SIZES ? crash() : real.clGetProgramInfo(program, name, size, value, size_out);
}

#define WRAPPED(X) \
    X(clGetProgramInfo, program_info, FAULT == CRASH_IN_GET_BINARY) \
    X(clCreateProgramWithBinary, (void *)crash, FAULT == CRASH_IN_LOAD_BINARY) \
    X(clCreateBuffer, model_buffer, IS_MODEL) \
    X(clEnqueueMapBuffer, model_map, IS_MODEL) \
    X(clEnqueueUnmapMemObject, model_unmap, IS_MODEL) \
    X(clCreateCommandQueueWithProperties, model_queue, FAULT == GFX8 || FAULT == MALI) \
    X(clFinish, finish, 1) \
    X(clEnqueueNDRangeKernel, launch, 1) \
    X(clGetDeviceInfo, device_info, 1) \
    X(clCreateProgramWithSource, program, *FIND) \
    X(clSetEventCallback, set_callback, FAULT == HANG_IN_CALLBACK || FAULT == EARLY_CALLBACK) \
    X(clEnqueueMapBuffer, map, FAULT == CRASH_IN_MAP || FAULT == EARLY_MAP || FAULT == MAP_IS_A_COPY) \
    X(clEnqueueUnmapMemObject, unmap, FAULT == MAP_IS_A_COPY) \
    X(clFlush, flush, FAULT == EARLY_AFTER_FLUSH) \
    X(clWaitForEvents, wait_for_events, FAULT == EARLY_EVENT || FAULT == SLOW_EVENT) \
    X(clEnqueueReadBuffer, read_buffer, FAULT == EARLY_READ) \
    X(clEnqueueWriteBuffer, write_buffer, FAULT == DROP_WRITES) \
    X(clCreateContext, context, FAULT == EXCLUSIVE || FAULT == FAIL_START || FAULT == VANISH) \
    X(clGetDeviceIDs, device_ids, FAULT == VANISH) \
    X(clGetEventInfo, event_info, FAULT == ERROR_IN_MID_LOOP) \
    X(clGetEventProfilingInfo, profile, FAULT == WRONG_TIMESTAMPS || FAULT == MOVED_STAMP) \
    X(clSVMAlloc, allocate_svm, FAULT == BROKEN_SVM)

/* Under version 2 of cl_khr_icd the loader asks for each function by name, and makes its own table. */
static void *function_named(cl_platform_id platform, const char *name)
{
#define OFFER(function, ours, when) if ((when) && !strcmp(name, #function)) return ours;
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
    srandom(loaded_in = getpid());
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
        /* Each build of this file is a new driver, for which PoCL would compile every kernel again. */
        if (getenv("FAULTY_POCL_CACHE"))
            setenv("POCL_CACHE_DIR", getenv("FAULTY_POCL_CACHE"), 1);
        lookup = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
        ((cl_int (*)(cl_uint, cl_platform_id *, cl_uint *))lookup("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
        plant(*(cl_icd_dispatch **)platform);
    }
    if (!strcmp(name, BY_NAME) && lookup(name))
        return function_named;
    return strcmp(name, "clGetPlatformInfo") ? lookup(name) : (void *)real.clGetPlatformInfo;
}
