"""The limits on a run's memory and scratch space, and the end of all that it started."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from jupyter_client.manager import AsyncKernelManager

MARK = "COURSEKIT_RUN"  # in the environment of every process that a notebook starts
_EVERY = 0.2  # seconds
_BLOCK = 4096  # bytes that even an empty file is charged
_OPEN_FILES = 4096


class Watch:
    """Kills a kernel, and all that it started, once they pass a limit or the run ends.

    A limit set by the system would raise an exception, which a student's code could swallow.
    """

    def __init__(self, kernel: AsyncKernelManager, home: Path, memory: int, disk: int) -> None:
        """The limits are in megabytes. What lies in `home` already does not count."""
        self.exceeded = ""  # what the notebook did, if it passed one
        self._kernel, self._home, self._memory, self._disk = kernel, home, memory, disk
        self._brought = _size_of(home)
        self._ended = Event()
        self._thread = Thread(target=self._watch, daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._ended.set()
        self._thread.join()
        self.kill()

    def kill(self) -> None:
        """Processes that left the family are found by the mark in their environment."""
        doomed = self._family()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError, SystemError):  # the last from psutil 7 on macOS
                if process.environ().get(MARK) == str(self._home):
                    doomed.append(process)
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()

    def _family(self) -> list[psutil.Process]:
        if self._kernel.has_kernel:
            with suppress(psutil.Error):
                if pid := getattr(self._kernel.provisioner, "pid", None):  # LocalProvisioner's
                    first = psutil.Process(pid)
                    return [first, *first.children(recursive=True)]
        return []

    def _watch(self) -> None:
        while not self._ended.wait(_EVERY):
            with suppress(OSError):  # such as too many open files: the next look may succeed
                self.exceeded = self.exceeded or self._excess()
                if self.exceeded:
                    self.kill()

    def _excess(self) -> str:
        held = 0
        for process in self._family():
            with suppress(psutil.Error):
                held += process.memory_info().rss
        if held > self._memory * 10**6:
            return f"took over {self._memory} MB of memory"
        if _size_of(self._home) - self._brought > self._disk * 10**6:
            return f"wrote over {self._disk} MB of files"
        return ""


def allow_enough_open_files() -> None:
    """macOS starts a process with 256, which a kernel on each core uses up."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _size_of(folder: Path) -> int:
    size = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(OSError):  # it has gone meanwhile
                size += max(os.lstat(os.path.join(parent, name)).st_size, _BLOCK)
    return size
