"""This machine as hwloc sees it."""

import ctypes
import os

from leat import _native


def save(path):
    """As XML, by the hwloc that Leat is linked to."""
    hwloc = ctypes.CDLL(_native.__file__)
    machine = ctypes.c_void_p()
    assert hwloc.hwloc_topology_init(ctypes.byref(machine)) == 0
    assert hwloc.hwloc_topology_load(machine) == 0
    assert hwloc.hwloc_topology_export_xml(machine, os.fsencode(path), ctypes.c_ulong(0)) == 0
    hwloc.hwloc_topology_destroy(machine)
