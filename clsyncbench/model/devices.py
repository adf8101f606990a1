"""What a driver says of a device, and what the doctor finds out about it."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["cpu", "gpu", "accelerator", "simulator"]


@dataclass(frozen=True)
class DeviceInfo:
    """The driver's own strings, untouched. `uuid` is a hash, since the UUID itself is a serial number."""

    platform: str
    platform_version: str
    name: str
    vendor: str
    version: str
    driver_version: str
    opencl_c_version: str
    kind: Kind
    compute_units: int
    address_bits: int
    pci_address: str
    pci_product: str
    capabilities: tuple[str, ...]
    uuid: str = ""


@dataclass(frozen=True)
class Finding:
    """`answer` is an outcome's name where the experiment itself could not be done."""

    answer: str
    detail: str = ""


@dataclass(frozen=True)
class Cpu:
    """CPUs with the same `core` are its hardware threads."""

    core: int
    is_efficient: bool = False
    node: int | None = None


@dataclass(frozen=True)
class Placement:
    """Where threads run in latency cases. The rest is of the timing CPU; its kind is empty if all cores are alike."""

    timing_cpu: int
    driver_cpus: tuple[int, ...]
    core_kind: str = ""
    node: int | None = None
    is_near_device: bool | None = None
