"""Which drivers are registered, and what the loaded one says of its devices."""

import hashlib
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from clsyncbench.host.current import system
from clsyncbench.host.fingerprint import fingerprint
from clsyncbench.host.registrations import why_no_device
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.protocol import DriverBuild, DriverDescription
from clsyncbench.opencl import capabilities, optional
from clsyncbench.opencl.api import Api
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.driver import load_driver

KHR_PCI_BUS_INFO, AMD_TOPOLOGY, KHR_DEVICE_UUID = 0x410F, 0x4037, 0x106A


def describe_driver(library: str, memos: Path) -> DriverDescription:
    from importlib import metadata  # Slow to import, and only this one worker of a run needs it.

    driver = load_driver(library)
    devices = driver.devices
    for device in devices[:1]:  # Drivers load most of themselves only once they have a context.
        with suppress(cl.Error):
            cl.Context([device])
    files = tuple(sorted(system.loaded_libraries() - driver.before | {driver.path}))
    packages = {name: metadata.version(name) for name in ("numba", "numpy", "pyopencl")}
    return DriverDescription(
        DriverBuild(driver.path, files, fingerprint(files, memos) if devices else ""),
        tuple(map(_describe, devices)),
        {"python": ".".join(map(str, sys.version_info[:3])), **packages},
        "" if devices else why_no_device(driver.path, dict(os.environ)),
    )


def proven_device(library: str, described: DriverDescription, index: int) -> Any:
    """The device that had this place when the run began. Places shift when a device goes, so they prove nothing."""
    wanted = described.devices[index]
    alike = [device for device in load_driver(library).devices if _describe(device) == wanted]
    if len(alike) != described.devices.count(wanted):
        raise CaseAborted(Outcome.CRASHED, "the driver no longer offers the device that it had when the run began")
    return alike[described.devices[:index].count(wanted)]


def prove_build(library: str, build: DriverBuild, memos: Path) -> None:
    if load_driver(library).path != build.path or fingerprint(build.files, memos) != build.hash:
        raise CaseAborted(Outcome.ERROR, "the driver's files were replaced during the run")


def _uuid(device: Any) -> str:
    told = "cl_khr_device_uuid" in device.extensions.split() and Api(device).device_info(KHR_DEVICE_UUID, 16)
    return hashlib.sha256(told).hexdigest()[:12] if told and any(told) else ""


def _pci_address(device: Any) -> str:
    extensions = device.extensions.split()
    if "cl_khr_pci_bus_info" in extensions and (raw := Api(device).device_info(KHR_PCI_BUS_INFO, 16)):
        place = struct.unpack("4I", raw)
    elif "cl_amd_device_attribute_query" in extensions and (raw := Api(device).device_info(AMD_TOPOLOGY, 24)):
        place = (0, *raw[21:])
    else:
        return ""
    return "{:04x}:{:02x}:{:02x}.{:x}".format(*place)


def _describe(device: Any) -> DeviceInfo:
    address = optional.attempt("asking for the PCI address", lambda: _pci_address(device), "")
    return DeviceInfo(
        platform=device.platform.name,
        platform_version=device.platform.version,
        name=device.name,
        vendor=device.vendor,
        version=device.version,
        driver_version=device.driver_version,
        opencl_c_version="{}.{}".format(*capabilities.language_version(device)),
        kind=capabilities.kind_of(device),
        compute_units=device.max_compute_units,
        address_bits=device.address_bits,
        pci_address=address,
        pci_product=system.pci_product(address) if address else "",
        capabilities=tuple(sorted(map(str, capabilities.advertised(device)))),
        uuid=optional.attempt("asking for the UUID", lambda: _uuid(device), ""),
    )
