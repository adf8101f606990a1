"""What each axis and each of its words means. Reports show this beside the results."""


def axis(name: str, meaning: str, /, **values: str) -> dict[str, str]:
    return {name: meaning} | {f"{name}={value}": text for value, text in values.items()}


WAIT = axis(
    "wait",
    "How the host learns that the kernel has run",
    finish="clFinish",
    event="clWaitForEvents",
    poll="It asks for the event's status until that is complete",
    callback="It spins until the event's callback has set a flag",
    read="A blocking read of the kernel's result",
    map="A blocking map of the kernel's result",
    flag="It spins on a word of SVM that the kernel writes",
    flag_usm="The same, in USM",
    flag_mapped="The same, in a buffer that stays mapped",
)
KERNEL_US = axis("kernel_us", "How long the kernel works, in microseconds")
STAGE = axis(
    "stage",
    "The part of a launch",
    enqueue="The call of clEnqueueNDRangeKernel",
    queued_to_start="From the event's QUEUED timestamp to START",
    run="From START to END",
    notice="The rest of the host's time for the whole trip",
)
LINK = axis(
    "link",
    "What makes each kernel wait for the one before",
    in_order="An in-order queue",
    out_of_order="Events, in an out-of-order queue",
    two_queues="Events, between two queues that take turns",
    command_buffer="A recorded command buffer",
    semaphore="Semaphores, between two queues",
    device_enqueue="Each kernel enqueues the next",
)
STEP = axis("step", "What is timed", build="clBuildProgram", first_launch="The new kernel's first launch and clFinish")
IDLE_MS = axis("idle_ms", "How long the host sleeps before the launch, in milliseconds")
FLUSH = axis(
    "flush", "Whether the waiting kernel's own queue is flushed", yes="clFlush follows its enqueue", no="Nothing does"
)
MEMORY = axis(
    "memory",
    "The memory that host and kernel share",
    svm="Fine-grained shared virtual memory (SVM), with atomics",
    usm="Host memory from Intel's extension for unified shared memory (USM)",
    mapped="A buffer that stays mapped while the kernel runs. OpenCL leaves this undefined.",
    system="Ordinary host memory, on a device with system SVM",
    buffer="An ordinary buffer, written and read by commands",
    coarse="Coarse-grained SVM, unmapped for each launch",
    fine="Fine-grained SVM, without atomics",
)
PINGPONG = (
    MEMORY
    | axis(
        "protocol",
        "How the two sides take turns",
        cas="Compare-and-swap on one word",
        loadstore="Each stores to a word of its own, and loads the other's",
    )
    | axis(
        "order",
        "The memory order of the atomic operations",
        relaxed="No ordering: enough for a bare number, but not for data behind it",
        acq_rel="Acquire and release",
        seq_cst="Sequentially consistent",
    )
    | axis("lines", "Whether the two words lie in one cache line, or in two")
    | axis(
        "polling",
        "When the kernel looks for the host's write",
        plain="At once, and without pause",
        calibrated="After a pause that was tuned to this device",
    )
    | axis("bits", "The width of the word")
)
SLOTS = MEMORY | axis("slots", "How many ping-pongs run at once, each with a work-item and a cache line of its own")
PAYLOAD_BYTES = axis("bytes", "The data that goes to the kernel and back in each round trip")
PACKET_BYTES = axis("bytes", "The size of a packet")
PACKETS = (
    PACKET_BYTES
    | axis("group", "The work-items in a work-group")
    | axis("batch", "The packets that each work-item moves")
)
RESERVE = axis(
    "reserve",
    "Who reserves room in the pipe",
    plain="Nobody: each packet is written and read on its own",
    item="Each work-item",
    work_group="Each work-group",
    sub_group="Each sub-group",
)
KIB = axis("kib", "The size of the table in KiB, when its entries have 32 bits")
INDICES = (
    KIB
    | axis("bits", "The width of an index")
    | axis("live", "How many indices each work-item holds at once, which take up its registers")
)
LANES = axis(
    "lanes",
    "Which words neighbouring work-items read",
    scattered="Words that lie far apart",
    adjacent="Neighbouring words",
)
LIST_LINK = axis(
    "link", "What each node of the list holds", pointer="A 64-bit pointer", offset="A 32-bit offset from a base"
)
VIA = axis(
    "via",
    "How the table is read",
    buffer="As a buffer, with size_t indices",
    image="As an image, with 32-bit coordinates",
    block_read="By Intel's sub-group block reads",
    **{"cl1.2": "As a buffer, compiled with -cl-std=CL1.2"},
)
KERNEL = axis("kernel", "The kernel that is run", gather="That of pointers.gather", chase="That of pointers.chase")
SCOPE = axis(
    "scope",
    "Who takes part",
    sub_group="One sub-group",
    work_group="One work-group",
    device="The whole device",
    all_devices="All devices and the host",
)
COUNTERS = axis("space", "Where the counters lie", **{"local": "In local memory", "global": "In global memory"}) | axis(
    "contended", "Whether work-items share a counter", yes="They all do", no="Each has its own"
)
MEETING = axis(
    "via",
    "How the work-groups wait for each other",
    barrier="They spin at a barrier built on atomics",
    relaunch="The kernel ends, and the next one starts",
)
LITMUS = axis(
    "test",
    "What the weak result would show",
    message_passing="A flag is seen before the data that was written ahead of it",
    store_buffering="A load passes an earlier store",
    load_buffering="A store passes an earlier load",
    coherence="Of two loads from one word, the later gives the older value",
) | axis(
    "order",
    "The memory order of the four accesses",
    relaxed="None, which forbids only the weak result of coherence",
    acq_rel="Acquire and release, which allow only that of store buffering",
    seq_cst="Sequentially consistent, which allows none",
    fence="Relaxed, with a sequentially consistent fence between each side's two. That allows none.",
)
BUSY = axis(
    "busy", "How much of the device the other kernel takes", one="One work-group", all="Every compute unit"
) | axis(
    "priority", "That of the timed launch's queue", default="As the other queue's", high="CL_QUEUE_PRIORITY_HIGH_KHR"
)
THREADS = axis("threads", "How many host threads launch at once, the timed one among them")
