"""Which drivers are registered, and what the loaded one says of its devices."""

import ctypes
import hashlib
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from clsyncbench.host import linux
from clsyncbench.host.fingerprint import fingerprint
from clsyncbench.host.icd import library_in
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError
from clsyncbench.model.protocol import DriverBuild, DriverDescription, Registration
from clsyncbench.opencl import capabilities
from clsyncbench.opencl.api import Api
from clsyncbench.opencl.binding import cl

KHR_PCI_BUS_INFO, AMD_TOPOLOGY, KHR_DEVICE_UUID = 0x410F, 0x4037, 0x106A
_before_driver: set[str] = set()


def registered_drivers() -> list[Registration]:
    """Found as the loader finds them."""
    where = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH") or linux.ICD_FOLDER
    libraries = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    files = sorted(Path(where).glob("*.icd"))
    if str(where).endswith(".icd") and not Path(where).is_dir():
        files = [Path(where) if os.sep in str(where) else linux.ICD_FOLDER / where]
    elif ".so" in Path(where).name:
        libraries.append(str(where))
    found = [Registration(Path(library).name, library) for library in libraries if library]
    for file in files:
        try:
            found.append(Registration(file.name, library_in(file)))
        except SetupError:
            found.append(Registration(file.name, ""))
    return found


def all_devices() -> list[Any]:
    if not _before_driver:
        _before_driver.update(linux.loaded_libraries())
    devices = []
    with suppress(cl.LogicError):  # No platform.
        for platform in cl.get_platforms():
            with suppress(cl.RuntimeError):  # No device.
                devices += platform.get_devices()
    return devices


def driver_libraries() -> list[str]:
    return sorted(linux.loaded_libraries() - _before_driver)


def _libraries_in_use(devices: list[Any]) -> list[str]:
    """Drivers load most of themselves only once they have a context."""
    for device in devices[:1]:
        with suppress(cl.Error):
            cl.Context([device])
    return driver_libraries()


def _loaded_path(library: str, devices: list[Any]) -> str:
    loaded = driver_libraries()
    # The loader hides why a driver failed; loading it again tells.
    try:
        driver = ctypes.CDLL(library)
    except OSError as error:
        raise CaseAborted(Outcome.CRASHED, f"it cannot be loaded: {error}") from None
    if not hasattr(driver, "clGetExtensionFunctionAddress"):
        raise CaseAborted(Outcome.CRASHED, "it is not an OpenCL driver: it has no clGetExtensionFunctionAddress")
    path = linux.library_holding(ctypes.cast(driver.clGetExtensionFunctionAddress, ctypes.c_void_p).value or 0)
    if devices and path not in loaded:
        raise CaseAborted(Outcome.CRASHED, "the OpenCL loader chose another driver in its place")
    return path


def describe_driver(library: str, memos: Path) -> DriverDescription:
    from importlib import metadata  # Slow to import, and only this one worker of a run needs it.

    devices = all_devices()
    path = _loaded_path(library, devices)
    files = tuple(sorted({*_libraries_in_use(devices), path}))
    packages = {name: metadata.version(name) for name in ("numba", "numpy", "pyopencl")}
    return DriverDescription(
        DriverBuild(path, files, fingerprint(files, memos) if devices else ""),
        tuple(map(_describe, devices)),
        {"python": ".".join(map(str, sys.version_info[:3])), **packages},
    )


def proven_device(described: DriverDescription, index: int) -> Any:
    """The device that had this place when the run began. Places shift when a device goes, so they prove nothing."""
    wanted, devices = described.devices[index], all_devices()
    alike = [device for device in devices if _describe(device) == wanted]
    if len(alike) != described.devices.count(wanted):
        raise CaseAborted(Outcome.CRASHED, "the driver no longer offers the device that it had when the run began")
    return alike[described.devices[:index].count(wanted)]


def prove_build(library: str, build: DriverBuild, memos: Path) -> None:
    if _loaded_path(library, all_devices()) != build.path or fingerprint(build.files, memos) != build.hash:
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
    address = _pci_address(device)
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
        pci_product=linux.pci_product(address) if address else "",
        capabilities=tuple(sorted(map(str, capabilities.advertised(device)))),
        uuid=_uuid(device),
    )
