"""The threads of a gateway. They outlast an outage, and if one is lost they all stop."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rasura.errors import RasuraError
from rasura.store.database import MovedError

#: Told the kind of an event, and its facts. Any thread may call it, but one at a time.
Report = Callable[[str, dict[str, Any]], None]

_TICK_SECONDS = 0.05


class Crew:
    def __init__(self, report: Report) -> None:
        self._on_event, self._reporting = report, threading.Lock()
        self._threads: list[threading.Thread] = []
        self._hiring = threading.Lock()
        self._crash: BaseException | None = None
        #: Anyone may set this, even a signal handler. The event follows it, in `dismiss`.
        self.stopping = False
        self.stop = threading.Event()

    def report(self, event: str, facts: dict[str, Any]) -> None:
        with self._reporting:
            self._on_event(event, facts)

    def spawn(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=self.guarded, args=[work])
        with self._hiring:
            thread.start()
            self._threads = [*(each for each in self._threads if each.is_alive()), thread]

    def guarded(self, work: Callable[[], None]) -> None:
        """A gateway that has lost a thread stops, rather than seem to work."""
        try:
            work()
        except BaseException as error:
            self._crash, self.stopping = self._crash or error, True

    def repeat(self, paces: Mapping[Callable[[], None], float]) -> None:
        """Run each chore at its own pace, until the end. One that fails holds up no other."""
        due = dict.fromkeys(paces, 0.0)
        while not self.stopping:
            for chore, pace in paces.items():
                if time.monotonic() >= due[chore]:
                    with self.surviving():
                        chore()
                    due[chore] = time.monotonic() + pace
            time.sleep(_TICK_SECONDS)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """Outlast a database that is away for a while. Nothing is acknowledged meanwhile."""
        try:
            yield
        except MovedError:
            raise
        except RasuraError as error:
            if not self.stopping:
                self.report("problem", {"code": error.code, "reason": error.message})
                time.sleep(0.5)

    def dismiss(self) -> None:
        """Wait for every thread to end, and raise what any of them was lost to."""
        self.stopping = True
        self.stop.set()
        while True:
            with self._hiring:
                running = [thread for thread in self._threads if thread.is_alive()]
            if not running:
                break
            running[0].join()
        if self._crash:
            raise self._crash
