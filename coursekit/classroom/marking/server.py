"""A Jupyter server that serves only our page, behind its token, cookie and XSRF check."""

import os
import secrets
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from tornado import web
from tornado.ioloop import IOLoop

from coursekit.classroom import UserError
from coursekit.classroom.gradebook.folder import Changed, MarksFolder
from coursekit.classroom.gradebook.row import Row
from coursekit.classroom.marking import files, page
from coursekit.classroom.marking.pile import STEPS, Pile, address, waits

START = "/questions"
_TYPESET_KEPT = 12  # submissions
_REFUSALS: dict[type, int] = {Changed: 409, UserError: 422}  # which the script tells apart
_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


class Server(ServerApp):
    default_services = ()  # type: ignore[assignment]  # no kernels, terminals or files of Jupyter's

    def init_signal(self) -> None:
        """The command decides how it ends."""


def make(out: Path, launch: bool) -> Server:
    os.environ["JUPYTER_NO_CONFIG"] = "1"  # a site's settings might open it to others
    server = Server.instance(
        ip="127.0.0.1", default_url=START, open_browser=launch, allow_root=True, log_level="ERROR"
    )
    server.initialize([], find_extensions=False)
    server.identity_provider.token_generated = False  # or it would print the address again
    server.web_app.settings.update(marks=MarksFolder(out), pile=Pile({}), typeset={})
    handlers: list[Any] = [
        (START, _Questions),
        (r"/submissions/(\w+)", _Submission),
        (rf"/submissions/(\w+)/({'|'.join(STEPS)})", _Step),
        (r"/files/(\w+)/(\w+)/.*", _File),
    ]
    server.web_app.add_handlers(".*$", handlers)
    return server


class _Handler(JupyterHandler):
    """The class is read afresh whenever a command has written to the store."""

    def read(self) -> None:
        self.folder = self.settings["marks"]
        if (rows := self.folder.recent_rows()) is not self.settings["pile"].source:
            self.settings["pile"] = Pile(rows)
        self.pile = self.settings["pile"]
        self.set_header("Cache-Control", "no-store")
        self.set_header("Referrer-Policy", "same-origin")

    def row(self, key: str) -> Row:
        self.read()
        if key not in self.pile.by_key:
            raise web.HTTPError(404)
        return self.pile.by_key[key]

    def frame(self) -> dict[str, str]:
        """What a page needs in order to run our script, and no other, and to save."""
        nonce = secrets.token_hex(16)
        self.set_header("Content-Security-Policy", _POLICY.format(nonce=nonce))
        return {"nonce": nonce, "xsrf": self.xsrf_token.decode()}

    def typeset(self, row: Row) -> Awaitable[page.Typeset]:
        """Begun at once in a thread, so that the next page is ready before it is asked for."""
        kept = self.settings["typeset"]
        key = row.submission.id, row.submission.result.folder, len(self.folder.release.revisions)
        future = kept.pop(key, None)
        if future is None or (future.done() and future.exception()):
            future = IOLoop.current().run_in_executor(None, page.typeset, self.folder, row)
        kept[key] = future  # as the newest
        if len(kept) > _TYPESET_KEPT:
            del kept[next(iter(kept))]
        return future

    def send(self, html: str) -> None:
        self.finish(html.encode(errors="replace"))


class _Questions(_Handler):
    @web.authenticated
    def get(self) -> None:
        self.read()
        self.send(page.questions(self.folder, self.pile, **self.frame()))


class _Submission(_Handler):
    @web.authenticated
    async def get(self, key: str) -> None:
        row = self.row(key)
        paper = await self.typeset(row)
        self.send(page.submission(self.folder, self.pile, row, paper, **self.frame()))
        for step in ("next-waiting", "next"):
            if ahead := self.pile.step(row, self.get_argument("at", ""), step):
                self.typeset(ahead[0])

    @web.authenticated
    def post(self, key: str) -> None:
        field, seen = self.get_body_argument("field"), self.get_body_argument("seen")
        # Tornado's own reader would turn a control character into a space, without a word.
        text = self.decode_argument(self.request.body_arguments["text"][-1])
        submission = self.row(key).submission.id
        try:
            saved = self.folder.enter(submission, field, text, seen)
        except (UserError, OSError) as error:
            self.set_status(_REFUSALS.get(type(error), 503))
            self.finish({"refusal": str(error)})
            return
        row = self.row(key)
        self.pile.update(row)
        self.finish(
            {
                "seen": saved.seen(field),
                "waits": bool(text.strip()) and not row.set_aside and waits(row, field),
                "standing": page.standing(self.folder, self.pile, row),
            }
        )


class _Step(_Handler):
    @web.authenticated
    def get(self, key: str, step: str) -> None:
        row, question = self.row(key), self.get_argument("at", "")
        ahead = self.pile.step(row, question, step)
        self.finish({"address": address(*ahead) if ahead else START})


class _File(_Handler):
    @web.authenticated
    def get(self, row_key: str, key: str) -> None:
        """Only what a row's page lists. No part of the address is taken for a path."""
        row = self.row(row_key)
        listed = [*files.beside(self.folder, row), *files.as_they_came(self.folder, row)]
        file = next((file for file in listed if file.key == key and file.path.is_file()), None)
        if file is None:
            raise web.HTTPError(404)
        content, headers = file.served()
        for name, value in headers.items():
            self.set_header(name, value)
        self.finish(content)
