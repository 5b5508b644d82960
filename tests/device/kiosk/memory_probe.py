"""Loaded into the server under test: on SIGUSR2, it writes its live heap usage to the file MEMORY_PROBE_OUTPUT.

The resident size moves by megabytes with fragmentation. These counts show a leak of one object a capture.
"""

import ctypes
import gc
import json
import os
import signal
import sys
from pathlib import Path

MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905


class Mallinfo2(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in MALLINFO_FIELDS)


get_mallinfo = ctypes.CDLL(None).mallinfo2
get_mallinfo.restype = Mallinfo2


def write_heap_usage(signal_number, stack_frame):
    # CPython's attribute cache retains up to 4,096 name strings, and takes thousands of captures to fill.
    (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
    del sys.modules["picamera2"].opened_devices[:-1]  # the fake retains a camera for each stall
    gc.collect()
    mallinfo = get_mallinfo()
    usage = {"python_blocks": sys.getallocatedblocks(), "malloc_bytes": mallinfo.uordblks + mallinfo.hblkhd}
    output_path = Path(os.environ["MEMORY_PROBE_OUTPUT"])
    temporary_path = output_path.with_suffix(".partial")
    temporary_path.write_text(json.dumps(usage))
    temporary_path.replace(output_path)


signal.signal(signal.SIGUSR2, write_heap_usage)
