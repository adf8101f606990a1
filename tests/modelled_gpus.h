/* GPUs that we lack, as their drivers' source describes them, on top of a CPU driver. Part of faulty_driver.c.
 *
 *   ROCM      no SVM atomics; only USE_HOST_PTR with SVM_ATOMICS is coherent; a pipe takes 2 µs for each work-item
 *   GFX8      an OpenCL 1.2 device with OpenCL C 2.0, which hangs on a device queue
 *   NEO       coarse SVM; USM with no promise of concurrent access; a map is a copy but for FORCE_HOST_MEMORY
 *   RUSTICL   no SVM; a map is a copy unless the buffer has a host pointer
 *   CLVK      one compute unit; every map is a copy
 *   MALI      no SVM; priority hints; each long kernel is noted in FILE_, with its time
 */
#include <pthread.h>

#define IS_MODEL (FAULT >= ROCM)
#define FORCE_HOST_MEMORY (1 << 20)
#define MAX_OBJECTS 4096
#define WIDE_ATOMICS "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics "

static struct { cl_mem buffer; cl_mem_flags flags; } buffers[MAX_OBJECTS];
static struct { void *copy; size_t offset, size; int is_written; } maps[MAX_OBJECTS];
static unsigned buffers_made, maps_made;

static cl_mem model_buffer(cl_context context, cl_mem_flags flags, size_t size, void *pointer, cl_int *status)
{
    cl_mem_flags special = FAULT == NEO ? FORCE_HOST_MEMORY : FAULT == ROCM || FAULT == GFX8 ? CL_MEM_SVM_ATOMICS : 0;
    cl_mem buffer = real.clCreateBuffer(context, flags & ~special, size, pointer, status);
    buffers[buffers_made % MAX_OBJECTS].buffer = buffer;
    buffers[buffers_made++ % MAX_OBJECTS].flags = flags;
    return buffer;
}

static int is_live(cl_mem buffer)
{
    unsigned newest = buffers_made - 1;
    while (buffers[newest % MAX_OBJECTS].buffer != buffer)
        newest--;
    cl_mem_flags flags = buffers[newest % MAX_OBJECTS].flags;
    if (FAULT == ROCM || FAULT == GFX8)
        return flags & CL_MEM_USE_HOST_PTR && flags & CL_MEM_SVM_ATOMICS;
    return FAULT == MALI || (FAULT == NEO && flags & FORCE_HOST_MEMORY) || (FAULT == RUSTICL && flags & CL_MEM_USE_HOST_PTR);
}

static void *model_map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                       size_t size, cl_uint waits, const cl_event *list, cl_event *event, cl_int *status)
{
    if (is_live(buffer))
        return real.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, waits, list, event, status);
    void *copy = aligned_alloc(4096, size + -size % 4096);
    maps[maps_made++ % MAX_OBJECTS] = (typeof(*maps)){copy, offset, size, flags != CL_MAP_READ};
    *status = real.clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, copy, waits, list, event);
    return copy;
}

static cl_int model_unmap(cl_command_queue queue, cl_mem buffer, void *copy, cl_uint waits, const cl_event *list,
                          cl_event *event)
{
    if (is_live(buffer))
        return real.clEnqueueUnmapMemObject(queue, buffer, copy, waits, list, event);
    unsigned newest = maps_made - 1;
    while (maps[newest % MAX_OBJECTS].copy != copy)
        newest--;
    typeof(*maps) map = maps[newest % MAX_OBJECTS];
    if (map.is_written)
        real.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, map.offset, map.size, copy, waits, list, NULL);
    free(copy);
    return event ? real.clEnqueueMarkerWithWaitList(queue, 0, NULL, event) : CL_SUCCESS;
}

static cl_command_queue model_queue(cl_context context, cl_device_id device, const cl_queue_properties *properties,
                                    cl_int *status)
{
    if (FAULT == GFX8 && properties && properties[0] == CL_QUEUE_PROPERTIES && properties[1] & CL_QUEUE_ON_DEVICE)
        hang();
    if (FAULT == MALI && properties && properties[0] && properties[2] == CL_QUEUE_PRIORITY_KHR)
        properties = properties[3] == CL_QUEUE_PRIORITY_HIGH_KHR ? NULL : properties; /* Only a hint. */
    return real.clCreateCommandQueueWithProperties(context, device, properties, status);
}

static const char *model_text(cl_device_info name)
{
    if (name == CL_DEVICE_EXTENSIONS)
        return FAULT == NEO                      ? WIDE_ATOMICS "cl_intel_mem_force_host_memory cl_intel_unified_shared_memory"
               : FAULT == ROCM || FAULT == GFX8 ? WIDE_ATOMICS "cl_amd_device_attribute_query"
               : FAULT == MALI                  ? WIDE_ATOMICS "cl_khr_priority_hints"
                                                : "";
    if (FAULT == GFX8)
        return name == CL_DEVICE_VERSION ? "OpenCL 1.2 " : name == CL_DEVICE_OPENCL_C_VERSION ? "OpenCL C 2.0 " : NULL;
    return NULL;
}

static void model_number(cl_device_info name, void *value)
{
    if (name == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_SVM_CAPABILITIES)
        *(cl_bitfield *)value &= FAULT == ROCM ? ~CL_DEVICE_SVM_ATOMICS : FAULT == NEO ? CL_DEVICE_SVM_COARSE_GRAIN_BUFFER : 0;
    if (name == 0x4190) /* CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL: access and atomics, but not concurrently */
        *(cl_bitfield *)value = 3;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && FAULT == CLVK)
        *(cl_uint *)value = 1;
}

/* The CPU time of the driver's threads, which a busy host does not stretch. */
static clockid_t callers_clock;

static double worked_s(void)
{
    struct timespec all, caller;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    clock_gettime(callers_clock, &caller);
    return all.tv_sec - caller.tv_sec + 1e-9 * (all.tv_nsec - caller.tv_nsec);
}

static void note_long_kernel(const char *name, double seconds)
{
    if (seconds > 0.1)
        dprintf(open(FILE_, O_WRONLY | O_CREAT | O_APPEND, 0666), "%s %.3f\n", name, seconds);
}

struct running { double since_s; int threads; char name[64]; };

static void kernel_ended(cl_event event, cl_int status, void *data)
{
    struct running *kernel = data;
    note_long_kernel(kernel->name, (worked_s() - kernel->since_s) / kernel->threads);
    free(kernel);
}

static cl_int model_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                           const size_t *items, const size_t *group, cl_uint waits, const cl_event *list, cl_event *event)
{
    struct running started = {0, group && *items == *group ? 1 : 2};
    real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof started.name, started.name, NULL);
    if (FAULT == ROCM && strstr(started.name, "_by_pipe")) {
        note_long_kernel(started.name, 2e-6 * *items);
        usleep(2 * *items);
    }
    if (FAULT != MALI)
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, waits, list, event);
    cl_event ours;
    pthread_getcpuclockid(pthread_self(), &callers_clock);
    started.since_s = worked_s();
    cl_int status = real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, waits, list, &ours);
    if (status)
        return status;
    real.clSetEventCallback(ours, CL_COMPLETE, kernel_ended, memcpy(malloc(sizeof started), &started, sizeof started));
    if (event)
        *event = ours;
    return event ? CL_SUCCESS : real.clReleaseEvent(ours);
}
