"""What a device advertises. Queries are gated on its version, since old drivers answer newer ones falsely."""

import re
import sys
from typing import Any

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.devices import Kind
from clsyncbench.opencl.api import Api
from clsyncbench.opencl.binding import cl

HOST_MEM_CAPABILITIES_INTEL, USM_ACCESS, USM_CONCURRENT_ATOMICS = 0x4190, 1 << 0, 1 << 3


def version_in(text: str) -> tuple[int, int]:
    found = re.search(r"(\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else (1, 0)


def language_version(device: Any) -> tuple[int, int]:
    if not device.compiler_available:
        return 0, 0
    if version_in(device.version) < (3, 0):
        # AMD's gfx8 is a 1.2 device with a 2.0 compiler, whose pipes and device queues it cannot run.
        return min(version_in(device.opencl_c_version), version_in(device.version))
    newest = max((entry.version for entry in device.opencl_c_all_versions), default=0)
    return newest >> 22, (newest >> 12) & 0x3FF


def has_ptx(device: Any) -> bool:
    return "cl_nv_compiler_options" in device.extensions.split() and device.compute_capability_major_nv >= 7


def advertised(device: Any) -> frozenset[Capability]:
    version, language = version_in(device.version), language_version(device)
    extensions = set(device.extensions.split())
    features = {feature.name for feature in device.opencl_c_features} if language >= (3, 0) else set()
    svm = device.svm_capabilities if version >= (2, 0) else 0
    kinds, ptx = cl.device_svm_capabilities, has_ptx(device)

    usm = 0
    if "cl_intel_unified_shared_memory" in extensions:
        usm = int.from_bytes(Api(device).device_info(HOST_MEM_CAPABILITIES_INTEL, 8) or b"", sys.byteorder)

    def has(*names: str) -> bool:
        """OpenCL C 2.0 has all that 3.0 made optional."""
        return language == (2, 0) or all(f"__opencl_c_{name}" in features for name in names)

    svm_atomics = svm & kinds.FINE_GRAIN_BUFFER and svm & kinds.ATOMICS and has("atomic_scope_all_devices")
    present = {
        Capability.COARSE_SVM: svm & kinds.COARSE_GRAIN_BUFFER,
        Capability.FINE_SVM: svm & kinds.FINE_GRAIN_BUFFER,
        Capability.SVM_ATOMICS: svm_atomics,
        Capability.SYSTEM_SVM: svm & kinds.FINE_GRAIN_SYSTEM,
        Capability.ACQ_REL: ptx or has("atomic_order_acq_rel", "atomic_scope_device"),
        Capability.SEQ_CST: ptx or has("atomic_order_acq_rel", "atomic_order_seq_cst", "atomic_scope_device"),
        Capability.ALL_DEVICES: ptx or has("atomic_scope_all_devices"),
        Capability.ATOMICS_64: {"cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"} <= extensions,
        Capability.ADDRESSES_64: device.address_bits == 64,
        Capability.PIPES: has("pipes") and device.max_pipe_args,
        Capability.SUB_GROUPS: "cl_khr_subgroups" in extensions or "__opencl_c_subgroups" in features,
        Capability.BLOCK_READS: "cl_intel_subgroups" in extensions,
        Capability.IMAGES: device.image_support and version >= (1, 2),
        Capability.TIMESTAMPS: device.profiling_timer_resolution,
        Capability.OUT_OF_ORDER: device.queue_properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE,
        Capability.COMMAND_BUFFERS: "cl_khr_command_buffer" in extensions,
        Capability.SEMAPHORES: "cl_khr_semaphore" in extensions,
        Capability.DEVICE_ENQUEUE: has("device_enqueue") and device.max_on_device_queues,
        Capability.USM: usm & USM_ACCESS,
        Capability.USM_CONCURRENT: usm & USM_CONCURRENT_ATOMICS,
        # From 2.0 on, the older atomic functions hold only within a work-group.
        Capability.DEVICE_SCOPE: ptx or language < (2, 0) or has("atomic_scope_device"),
        Capability.FORWARD_PROGRESS: version >= (2, 1) and device.sub_group_independent_forward_progress,
        Capability.PRIORITY_HINTS: "cl_khr_priority_hints" in extensions and version >= (2, 0),
        Capability.SUB_DEVICES: version >= (1, 2)
        and device.partition_max_sub_devices > 1
        and cl.device_partition_property.EQUALLY in device.partition_properties,
    }
    return frozenset(need for need, there in present.items() if there)


def kind_of(device: Any) -> Kind:
    if "Oclgrind" in device.platform.name or "Emulation" in device.platform.name:
        return "simulator"
    if device.type & cl.device_type.CPU:
        return "cpu"
    return "gpu" if device.type & cl.device_type.GPU else "accelerator"
