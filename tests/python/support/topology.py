"""This machine as hwloc sees it."""

import ctypes
import os

from leat import _native

BLACKLIST = ctypes.c_ulong(1)


def save(path):
    """As XML, by the hwloc that Leat is linked to, and with the components that Leat uses."""
    hwloc = ctypes.CDLL(_native.__file__)
    machine = ctypes.c_void_p()
    assert hwloc.hwloc_topology_init(ctypes.byref(machine)) == 0
    hwloc.hwloc_topology_set_components(machine, BLACKLIST, b"x86")
    assert hwloc.hwloc_topology_load(machine) == 0
    assert hwloc.hwloc_topology_export_xml(machine, os.fsencode(path), ctypes.c_ulong(0)) == 0
    hwloc.hwloc_topology_destroy(machine)
