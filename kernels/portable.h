/* The differences between OpenCL versions and vendors.
 *
 * Build options:
 *   -DPTX        NVIDIA, compute capability 7.0 or later: its OpenCL C has no scoped atomics, its assembly has.
 *   -DORDER=n    order of the shared_* operations: 0 relaxed, 1 acquire/release (default), 2 sequentially consistent.
 *   -DBITS=64    the shared_* operations work on 64-bit words.
 *   -DWITHIN_DEVICE   they reach other work-groups, but not the host.
 */
#define STOP 0xFFFFFFFFu
#define LINE_WORDS 32
#define DATA_OFFSET_WORDS 1024

#if __OPENCL_C_VERSION__ < 120
#define static
#endif

#ifndef ORDER
#define ORDER 1
#endif

#if BITS == 64
typedef ulong word;
#else
typedef uint word;
#endif

/* Intel's compiler defines the features of 3.0 under -cl-std=CL1.2 too. */
#if __OPENCL_C_VERSION__ < 200
#elif defined(WITHIN_DEVICE) && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device))
#define HOST_SCOPE memory_scope_device
#elif __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_all_devices)
#define HOST_SCOPE memory_scope_all_svm_devices /* An atomic with no scope leaves the host out. */
#elif defined(__opencl_c_atomic_scope_device)
#define HOST_SCOPE memory_scope_device /* Reaches the host only by the driver's grace. */
#endif
#if __OPENCL_C_VERSION__ == 200 || (defined(HOST_SCOPE) && defined(__opencl_c_atomic_order_acq_rel))
#define ORDERED_ATOMICS
#endif
#if defined(cl_khr_subgroups) && __OPENCL_C_VERSION__ >= 200
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

/* shared_load, shared_store and shared_cas: words that the host uses while the kernel runs.
 * shared_cas returns the value that it found. */
#if defined(PTX)

#if BITS == 64
#define PTX_TYPE ".b64"
#define PTX_REGISTER "l"
#else
#define PTX_TYPE ".b32"
#define PTX_REGISTER "r"
#endif
#if defined(WITHIN_DEVICE)
#define PTX_SCOPE ".gpu"
#else
#define PTX_SCOPE ".sys"
#endif
#if ORDER == 0
#define PTX_LOAD "ld.relaxed"
#define PTX_STORE "st.relaxed"
#define PTX_CAS "atom.relaxed"
#elif ORDER == 1
#define PTX_LOAD "ld.acquire"
#define PTX_STORE "st.release"
#define PTX_CAS "atom.acq_rel"
#else
#define PTX_LOAD "fence.sc" PTX_SCOPE "; ld.acquire"
#define PTX_STORE "fence.sc" PTX_SCOPE "; st.relaxed"
#define PTX_CAS "fence.sc" PTX_SCOPE "; atom.acquire"
#endif

static word shared_load(global word *at)
{
    word value;
    asm volatile(PTX_LOAD PTX_SCOPE ".global" PTX_TYPE " %0, [%1];" : "=" PTX_REGISTER(value) : "l"(at) : "memory");
    return value;
}

static void shared_store(global word *at, word value)
{
    asm volatile(PTX_STORE PTX_SCOPE ".global" PTX_TYPE " [%0], %1;" : : "l"(at), PTX_REGISTER(value) : "memory");
}

static word shared_cas(global word *at, word expected, word desired)
{
    word found;
    asm volatile(PTX_CAS PTX_SCOPE ".global.cas" PTX_TYPE " %0, [%1], %2, %3;"
                 : "=" PTX_REGISTER(found)
                 : "l"(at), PTX_REGISTER(expected), PTX_REGISTER(desired)
                 : "memory");
    return found;
}

#elif defined(HOST_SCOPE) && (ORDER == 0 || defined(ORDERED_ATOMICS))

#if BITS == 64 && defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define AS_ATOMIC(at) ((volatile global atomic_ulong *)(at))
#else
#define AS_ATOMIC(at) ((volatile global atomic_uint *)(at))
#endif
#if ORDER == 0
#define ORDERED(as) memory_order_relaxed
#elif ORDER == 1
#define ORDERED(as) memory_order_##as
#else
#define ORDERED(as) memory_order_seq_cst
#endif

static word shared_load(global word *at)
{
    return atomic_load_explicit(AS_ATOMIC(at), ORDERED(acquire), HOST_SCOPE);
}

static void shared_store(global word *at, word value)
{
    atomic_store_explicit(AS_ATOMIC(at), value, ORDERED(release), HOST_SCOPE);
}

static word shared_cas(global word *at, word expected, word desired)
{
    atomic_compare_exchange_strong_explicit(AS_ATOMIC(at), &expected, desired, ORDERED(acq_rel), ORDERED(acquire),
                                            HOST_SCOPE);
    return expected;
}

#else /* OpenCL 1.2 offers nothing better, and promises nothing of this. */

#if BITS == 64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

static word shared_load(global word *at) { return *(volatile global word *)at; }
static void shared_store(global word *at, word value) { *(volatile global word *)at = value; }
static word shared_cas(global word *at, word expected, word desired)
{
#if BITS == 64
    return atom_cmpxchg((volatile global ulong *)at, expected, desired);
#else
    return atomic_cmpxchg((volatile global uint *)at, expected, desired);
#endif
}

#endif

/* device_acquire, device_release and device_peek: words that other work-groups use.
 * fence_*: sequentially consistent fences, by scope. */
#if defined(PTX)

static uint device_peek(global uint *at)
{
    uint value;
    asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

static uint device_acquire(global uint *at)
{
    uint value;
    asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

static void device_release(global uint *at, uint value)
{
    asm volatile("st.release.gpu.global.b32 [%0], %1;" : : "l"(at), "r"(value) : "memory");
}

#define device_fence() asm volatile("fence.acq_rel.gpu;" : : : "memory")
#define fence_work_group() asm volatile("fence.sc.cta;" : : : "memory")
#define fence_device() asm volatile("fence.sc.gpu;" : : : "memory")
#define fence_all_devices() asm volatile("fence.sc.sys;" : : : "memory")

#elif defined(ORDERED_ATOMICS)

#define DEVICE_ATOMIC(at) ((volatile global atomic_uint *)(at))
#define device_peek(at) atomic_load_explicit(DEVICE_ATOMIC(at), memory_order_relaxed, memory_scope_device)
#define device_acquire(at) atomic_load_explicit(DEVICE_ATOMIC(at), memory_order_acquire, memory_scope_device)
#define device_release(at, value) \
    atomic_store_explicit(DEVICE_ATOMIC(at), value, memory_order_release, memory_scope_device)
#define FENCE(order, scope) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope)
#define device_fence() FENCE(memory_order_acq_rel, memory_scope_device)
#define fence_work_group() FENCE(memory_order_seq_cst, memory_scope_work_group)
#define fence_device() FENCE(memory_order_seq_cst, memory_scope_device)
#define fence_all_devices() FENCE(memory_order_seq_cst, HOST_SCOPE)

#else

#define device_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define device_peek(at) atomic_or((volatile global uint *)(at), 0u)

static uint device_acquire(global uint *at)
{
    uint value = device_peek(at);
    device_fence();
    return value;
}

static void device_release(global uint *at, uint value)
{
    device_fence();
    atomic_xchg((volatile global uint *)at, value);
}

#endif

/* device_add: a relaxed addition that is atomic across work-groups. It returns the value before.
 * From OpenCL C 2.0 on, atomic_add promises that only within one. NVIDIA's holds for the whole device. */
#if defined(HOST_SCOPE) && !defined(PTX) && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device))
#define device_add(at, value) \
    atomic_fetch_add_explicit((volatile global atomic_uint *)(at), (uint)(value), memory_order_relaxed, memory_scope_device)
#else
#define device_add(at, value) atomic_add((volatile global uint *)(at), (uint)(value))
#endif

/* This and then one work-item's release publish the whole group's writes: happens-before is transitive. */
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

/* Let time pass without touching memory. A tick is about one clock cycle. */
static void pause_for(uint ticks)
{
#if defined(PTX)
    if (ticks == 0)
        return;
    uint start, now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(start) : : "memory");
    do
        asm volatile("mov.u32 %0, %%clock;" : "=r"(now) : : "memory");
    while (now - start < ticks);
#else
    for (volatile uint tick = 0; tick < ticks; tick += 4)
        ;
#endif
}

/* Work that cannot be skipped or done in parallel. Never 0, though no compiler can tell. */
static uint churn(uint seed, uint iterations)
{
    uint x = seed | 1;
    for (uint i = 0; i < iterations; i++) {
#define XORSHIFT x ^= x << 13; x ^= x >> 17; x ^= x << 5;
#define FOUR_TIMES(step) step step step step
        FOUR_TIMES(FOUR_TIMES(XORSHIFT))
    }
    return x;
}
