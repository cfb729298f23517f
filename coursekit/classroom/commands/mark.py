"""`coursekit mark`: the marking page, served until Ctrl+C, and then an export."""

import os
import signal
import sys
from pathlib import Path

from coursekit.classroom.commands.export import export
from coursekit.classroom.commands.opening import open_marks
from coursekit.classroom.gradebook import sheet

_HANG_UP = getattr(signal, "SIGHUP", None)  # the terminal was closed; Windows has no such signal


def mark(out: Path, launch: bool = True) -> None:
    with open_marks(out) as folder:  # and no longer, so that late work can be graded meanwhile
        sheet.update(folder)  # so that points typed there are shown here
    _serve(out.resolve(), launch)
    export(out)


def _serve(out: Path, launch: bool) -> None:
    from coursekit.classroom.marking.server import START, make

    server = make(out, launch)
    address = f"http://127.0.0.1:{server.port}{START}?token={server.identity_provider.token}"
    greeting = (
        f"Mark at {address}\nIf no page opens, or the browser shows an error, paste that address "
        "into it.\nMarks are saved as you go. Ctrl+C here ends."
    )
    server.io_loop.add_callback(print, greeting, flush=True)  # once it is listening

    def stop(number: int, _: object) -> None:
        """As a KeyboardInterrupt, Ctrl+C could be swallowed by a request that is being served."""
        if number == _HANG_UP:  # printing would now fail, and end the export
            sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        server.stop(from_signal=True)

    endings = filter(None, [signal.SIGINT, signal.SIGTERM, _HANG_UP])
    usual = {number: signal.signal(number, stop) for number in endings}
    server.start()
    signal.signal(signal.SIGINT, usual[signal.SIGINT])
