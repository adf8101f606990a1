/* Memory that the host and the running kernel both use. */
static char *set_shared(cl_uint place)
{
    const size_t size = {{ plan.memory.size }};
{% if plan.memory.kind == "svm" %}
    char *memory = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, size, 0);
    NEED(memory && !clSetKernelArgSVMPointer(kernel, place, memory));
{% elif plan.memory.kind == "system" %}
    char *memory = aligned_alloc(4096, size + -size % 4096);
    NEED(memory && !clSetKernelArgSVMPointer(kernel, place, memory));
{% elif plan.memory.kind == "usm" %}
    void *(*allocate)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clHostMemAllocINTEL");
    cl_int (*set_pointer)(cl_kernel, cl_uint, const void *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL");
    char *memory = allocate ? allocate(context, NULL, size, 0, &error) : NULL;
    NEED(memory && !set_pointer(kernel, place, memory));
{% else %}
    /* OpenCL leaves it undefined to keep a buffer mapped while a kernel uses it. It worked on the measured device. */
{% if plan.memory.route == "clCreateBufferNV" %}
    cl_mem (*create)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV");
    NEED(create);
    cl_mem buffer = create(context, CL_MEM_READ_WRITE, 1 /* CL_MEM_LOCATION_HOST_NV */, size, NULL, &error);
{% else %}
    cl_mem_flags flags = CL_MEM_READ_WRITE | {{ "%#x" % plan.memory.flags }} /* {{ plan.memory.route }} */;
    void *pages = flags & CL_MEM_USE_HOST_PTR ? aligned_alloc(4096, size + -size % 4096) : NULL;
    cl_mem buffer = clCreateBuffer(context, flags, size, pages, &error);
{% endif %}
    char *memory = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &error);
    NEED(memory && !clSetKernelArg(kernel, place, sizeof buffer, &buffer));
{% endif %}
    return memset(memory, 0, size);
}
