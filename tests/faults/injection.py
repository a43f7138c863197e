"""Runs a function in a forked child, and injects one fault at one of its write steps.

The product does not know of it. An audit hook sees Python's file operations, wrappers see `write` and `fsync`, and
SQLite's own table of system calls (`xSetSystemCall`) sees each page that SQLite writes.
"""

import _sqlite3
import builtins
import ctypes
import errno
import gc
import io
import mmap
import os
import pickle
import shutil
import signal
import sys
import traceback
import warnings
from typing import NamedTuple

KILL, INTERRUPT, FULL_DISK, TRANSIENT_ERROR, READ_ONLY = FAULTS = (
    "kill",
    "interrupt",
    "full-disk",
    "transient-error",
    "read-only",
)
"""`full-disk` and `read-only` last from their step until the process exits. The others occur once."""
DELETED_CACHE = "deleted-cache"
KILLED = "killed"
IS_SUPPORTED = sys.platform == "linux"

_RESULT_BYTES = 4 * 1024 * 1024
_ALLOCATING_OPERATIONS = {"create", "mkdir", "write", "fsync"}
_AUDITED_OPERATIONS = {"rename", "remove", "mkdir", "rmdir", "chmod", "utime", "truncate"}
_SQLITE_CALLS = {
    "pwrite64": ("write", ctypes.c_ssize_t, (ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64)),
    "pwrite": ("write", ctypes.c_ssize_t, (ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64)),
    "ftruncate": ("truncate", ctypes.c_int, (ctypes.c_int, ctypes.c_int64)),
    "unlink": ("remove", ctypes.c_int, (ctypes.c_char_p,)),
}


class WriteStep(NamedTuple):
    operation: str
    path: str
    """Relative to the home directory."""
    is_sqlite: bool


class _Vfs(ctypes.Structure):
    """`struct sqlite3_vfs`, up to its system call methods."""

    _fields_ = (
        ("integers", ctypes.c_int * 3),
        ("pointers", ctypes.c_void_p * 16),
        ("set_system_call", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)),
        ("get_system_call", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)),
    )


class Injector:
    """Records the write steps below the home directory, and injects `fault` at the step `step_index`.

    The database pages that one transaction writes to one file form two steps: the first page and the second.
    """

    def __init__(self, fault=None, step_index=None):
        self.fault = fault
        self.step_index = step_index
        self.steps = []
        self.is_enabled = True
        self._home = os.path.join(os.path.expanduser("~"), "")
        self._callbacks = []
        self._page_count = 0

    def install_hooks(self):
        sys.addaudithook(self._audit_operation)
        self._wrap_descriptor_function("fsync")
        self._wrap_descriptor_function("write")
        self._wrap_open()
        self._wrap_sqlite()

    def _enter_step(self, operation, path, *, is_sqlite=False):
        """Return the `errno` with which the operation fails, or 0."""
        if not self.is_enabled:
            return 0
        path = os.readlink(f"/proc/self/fd/{path}") if isinstance(path, int) else os.path.abspath(os.fsdecode(path))
        if not path.startswith(self._home):
            return 0
        step = WriteStep(operation, path.removeprefix(self._home), is_sqlite)
        is_repeated = is_sqlite and self.steps[-1:] == [step]
        self._page_count = self._page_count + 1 if is_repeated else 1
        is_new_step = self._page_count <= (1 if path.endswith("-shm") else 2)
        if is_new_step:
            self.steps.append(step)
        if self.fault is None or len(self.steps) <= self.step_index:
            return 0
        if self.fault == READ_ONLY:
            return errno.EROFS
        if self.fault == FULL_DISK:
            return errno.ENOSPC if operation in _ALLOCATING_OPERATIONS else 0
        if self.fault == KILL:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == INTERRUPT and is_sqlite:
            return 0  # Python handles a signal only after SQLite returns.
        fault, self.fault = self.fault, None
        if fault == DELETED_CACHE:
            self.is_enabled = False
            shutil.rmtree(os.path.join(self._home, ".cache"), ignore_errors=True)
            return 0
        if fault == INTERRUPT:
            raise KeyboardInterrupt
        return errno.ENOSPC if operation in _ALLOCATING_OPERATIONS else errno.EIO

    def _require_success(self, operation, path):
        if code := self._enter_step(operation, path):
            raise OSError(code, os.strerror(code), *(() if isinstance(path, int) else (os.fspath(path),)))

    def _audit_operation(self, event, arguments):
        if event == "open":
            path, _, flags = arguments
            if flags & (os.O_WRONLY | os.O_RDWR) and not isinstance(path, int):
                self._require_success("open" if os.path.exists(path) else "create", path)
        elif event.startswith("os.") and event[3:] in _AUDITED_OPERATIONS:
            self._require_success(event[3:], arguments[0])

    def _wrap_descriptor_function(self, name):
        function = getattr(os, name)

        def call_function(descriptor, *arguments):
            self._require_success(name, descriptor)
            return function(descriptor, *arguments)

        setattr(os, name, call_function)

    def _wrap_open(self):
        original_open, require_success = builtins.open, self._require_success

        class InjectedFile(io.FileIO):
            def write(self, content):
                """Write in two halves, so that a fault can leave a partial write."""
                half = len(content) // 2
                require_success("write", self.fileno())
                super().write(content[:half])
                require_success("write", self.fileno())
                return half + super().write(content[half:])

        def open_file(file, mode="r", *arguments, **options):
            if mode in ("wb", "xb", "ab"):
                return io.BufferedWriter(InjectedFile(file, mode, opener=options.get("opener")))
            return original_open(file, mode, *arguments, **options)

        builtins.open = io.open = open_file

    def _wrap_sqlite(self):
        find_vfs = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_vfs_find
        find_vfs.restype = ctypes.c_void_p
        address = find_vfs(None)
        vfs = _Vfs.from_address(address)
        for name, (operation, result_type, argument_types) in _SQLITE_CALLS.items():
            if original := vfs.get_system_call(address, name.encode()):
                prototype = ctypes.CFUNCTYPE(result_type, *argument_types, use_errno=True)
                self._callbacks.append(prototype(self._build_system_call(operation, prototype(original))))
                vfs.set_system_call(address, name.encode(), ctypes.cast(self._callbacks[-1], ctypes.c_void_p))

    def _build_system_call(self, operation, original):
        def call_system(target, *arguments):
            if code := self._enter_step(operation, target, is_sqlite=True):
                ctypes.set_errno(code)
                return -1
            return original(target, *arguments)

        return call_system


def run_in_child(function):
    """Return `function()` from a forked child, or KILLED. An exception in the child raises AssertionError here.

    An open SQLite connection must not cross the fork, so call `gc.collect` first if this process has used one.
    """
    with mmap.mmap(-1, _RESULT_BYTES) as shared, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if not (process_id := os.fork()):
            try:
                gc.freeze()
                shared.write(pickle.dumps((function(), None)))
            except BaseException:
                shared.write(pickle.dumps((None, traceback.format_exc())))
            finally:
                os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]) == -signal.SIGKILL:
            return KILLED
        result, failure = pickle.loads(shared)
    assert failure is None, failure
    return result
