"""The OpenCL entry points that we call ourselves, with their C types, and the constants that they take."""

import ctypes

from clsyncbench.native.language import external

# The types of the specification. A handle is a pointer, and cl_bitfield has 64 bits in any process.
POINTER, SIZE, INT, UINT, BITFIELD = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int32, ctypes.c_uint32, ctypes.c_uint64
EVENTS = (UINT, POINTER, POINTER)  # The wait list's length, the list, and where the new event goes.
QUERY = (POINTER, UINT, SIZE, POINTER, POINTER)

COMPLETE = 0
BLOCKING = 1
MAP_READ, MAP_WRITE = 1, 2
EXECUTION_STATUS = 0x11D3
PROFILING_QUEUED = 0x1280  # SUBMIT, START and END follow it.

clEnqueueNDRangeKernel = external("clEnqueueNDRangeKernel", INT, POINTER, POINTER, UINT, *[POINTER] * 3, *EVENTS)
clFlush = external("clFlush", INT, POINTER)
clFinish = external("clFinish", INT, POINTER)
clWaitForEvents = external("clWaitForEvents", INT, UINT, POINTER)
clRetainEvent = external("clRetainEvent", INT, POINTER)
clReleaseEvent = external("clReleaseEvent", INT, POINTER)
clGetDeviceInfo = external("clGetDeviceInfo", INT, *QUERY)
clGetEventInfo = external("clGetEventInfo", INT, *QUERY)
clGetEventProfilingInfo = external("clGetEventProfilingInfo", INT, *QUERY)
clSetEventCallback = external("clSetEventCallback", INT, POINTER, INT, POINTER, POINTER)
clCreateUserEvent = external("clCreateUserEvent", POINTER, POINTER, POINTER)
clSetUserEventStatus = external("clSetUserEventStatus", INT, POINTER, INT)
clEnqueueReadBuffer = external("clEnqueueReadBuffer", INT, POINTER, POINTER, UINT, SIZE, SIZE, POINTER, *EVENTS)
clEnqueueWriteBuffer = external("clEnqueueWriteBuffer", INT, POINTER, POINTER, UINT, SIZE, SIZE, POINTER, *EVENTS)
clEnqueueMapBuffer = external(
    "clEnqueueMapBuffer", POINTER, POINTER, POINTER, UINT, BITFIELD, SIZE, SIZE, *EVENTS, POINTER
)
clEnqueueUnmapMemObject = external("clEnqueueUnmapMemObject", INT, POINTER, POINTER, POINTER, *EVENTS)
clEnqueueSVMMap = external("clEnqueueSVMMap", INT, POINTER, UINT, BITFIELD, POINTER, SIZE, *EVENTS)
clEnqueueSVMUnmap = external("clEnqueueSVMUnmap", INT, POINTER, POINTER, *EVENTS)
clSetKernelArgSVMPointer = external("clSetKernelArgSVMPointer", INT, POINTER, UINT, POINTER)
clCreateBufferNV = external("clCreateBufferNV", POINTER, POINTER, BITFIELD, BITFIELD, SIZE, POINTER, POINTER)

clHostMemAllocINTEL = external("clHostMemAllocINTEL", POINTER, POINTER, POINTER, SIZE, UINT, POINTER)
clMemBlockingFreeINTEL = external("clMemBlockingFreeINTEL", INT, POINTER, POINTER)
clSetKernelArgMemPointerINTEL = external("clSetKernelArgMemPointerINTEL", INT, POINTER, UINT, POINTER)

# These are alike in all 0.9 versions of cl_khr_command_buffer.
clCreateCommandBufferKHR = external("clCreateCommandBufferKHR", POINTER, UINT, POINTER, POINTER, POINTER)
clCommandNDRangeKernelKHR = external(
    "clCommandNDRangeKernelKHR", INT, *[POINTER] * 4, UINT, *[POINTER] * 3, *EVENTS, POINTER
)
clFinalizeCommandBufferKHR = external("clFinalizeCommandBufferKHR", INT, POINTER)
clEnqueueCommandBufferKHR = external("clEnqueueCommandBufferKHR", INT, UINT, POINTER, POINTER, *EVENTS)
clReleaseCommandBufferKHR = external("clReleaseCommandBufferKHR", INT, POINTER)

clCreateSemaphoreWithPropertiesKHR = external("clCreateSemaphoreWithPropertiesKHR", POINTER, *[POINTER] * 3)
clEnqueueSignalSemaphoresKHR = external("clEnqueueSignalSemaphoresKHR", INT, POINTER, UINT, POINTER, POINTER, *EVENTS)
clEnqueueWaitSemaphoresKHR = external("clEnqueueWaitSemaphoresKHR", INT, POINTER, UINT, POINTER, POINTER, *EVENTS)
clReleaseSemaphoreKHR = external("clReleaseSemaphoreKHR", INT, POINTER)
