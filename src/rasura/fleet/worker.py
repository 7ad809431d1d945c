"""Scheduled attestations as Procrastinate jobs. All workers are alike, and none leads.

A job is a batch of names. It is never retried: whatever ends it early, its devices are still due
by their records, and so are queued again. Running one twice is harmless too. Roll-outs have a
queue of their own, which gateways on SQLite share.
"""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from rasura.errors import UsageError
from rasura.fleet.crew import Crew, Report
from rasura.fleet.pulse import watching
from rasura.fleet.roller import Roller
from rasura.fleet.rounds import BrokerRounds
from rasura.protocol.appraisal import WEEK
from rasura.store.engines import URL_VARIABLE, OutageError
from rasura.store.schedule import Schedule
from rasura.transport.broker import BrokerError, ClearPasswordError
from rasura.verifier.api import DAY, Verifier
from rasura.verifier.batch import Attester

_QUEUE, _TASK = "rasura", "rasura.attest.v1"
#: What may mend by itself, or concerns only one broker.
_PASSING = (OutageError, BrokerError, ClearPasswordError)
_LONGEST_PAUSE = 5.0
_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Settings:
    #: Seconds after an attestation until the next, and after one that gave no verdict.
    attest_every: float = Schedule.every
    retry: float = Schedule.retry
    #: Batches in progress at once. They share a core, but wait for devices side by side.
    batches: int = 4
    #: Seconds without a heartbeat, after which a worker's jobs are taken from it.
    dead_after: float = 30
    #: Seconds for which a boot key counts after the last fresh boot.
    max_boot_age: float = WEEK


class Worker:
    def __init__(
        self,
        home: Path,
        database_url: str | None,
        settings: Settings,
        report: Report = lambda kind, facts: None,
    ) -> None:
        if not database_url:
            raise UsageError(
                "needs-postgresql",
                f"workers share a PostgreSQL database: run `rasura store move` and set "
                f"{URL_VARIABLE}. On SQLite, `rasura serve` attests on a schedule",
            )
        import rasura.transport.mqtt  # noqa: F401 (a missing client is refused now)
        from rasura.store import jobs

        self._jobs, self._url, self._settings, self._on_event = jobs, database_url, settings, report
        self._pause = min(settings.attest_every / 4, settings.retry / 4, settings.dead_after / 4)
        self._pause = min(self._pause, _LONGEST_PAUSE)
        self._reporting, self._last_problem = threading.Lock(), ""
        self._ended: set[int] = set()
        self._stopping = False
        self._crash: BaseException | None = None
        with contextlib.ExitStack() as resources:
            opened = resources.enter_context(Verifier(home, database_url=database_url)).home
            opened.refuse_stray_release_key()
            opened.devices.on_damage = lambda error: self._report_problem(error.code, error.message)
            jobs.apply_schema(opened.database)
            schedule = Schedule(opened, settings.attest_every, settings.retry)
            valid_for = max(DAY, 2 * settings.attest_every)
            attester = Attester(opened, valid_for, max_boot_age=settings.max_boot_age, busy=True)
            self._rounds = BrokerRounds(schedule, attester, self._report)
            self._crew = Crew(self._relay)
            self._roller = Roller(
                *(opened, attester, self._crew, lambda url, _: self._rounds.way_to(url)),
                *(settings.batches, settings.dead_after),
            )
            self._threads = resources.enter_context(ThreadPoolExecutor(settings.batches + 1))
            resources.callback(self._rounds.close)
            self._database, self._resources = opened.database, resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def serve_forever(self) -> None:
        """Work until `stop`, through any outage of the database or a broker."""
        stalled = partial(self._report_problem, "database")
        with watching(self._database, stalled, lambda: self._stopping):
            self._crew.spawn(self._roller.run)
            try:
                asyncio.run(self._serve())
            finally:
                self._crew.dismiss()
            self._threads.shutdown(cancel_futures=True)
        if self._crash:
            raise self._crash

    def stop(self) -> None:
        """End `serve_forever` soon. Safe from any thread and from a signal handler."""
        self._stopping = True

    async def _serve(self) -> None:
        asyncio.get_running_loop().set_exception_handler(self._on_stray_error)
        shifts = asyncio.create_task(self._work_shifts())
        while not (self._stopping or self._crew.stopping or shifts.done()):
            await asyncio.sleep(_TICK_SECONDS)
        self._stopping = self._crew.stopping = True
        await asyncio.to_thread(self._rounds.close)
        await _cancel(shifts)

    async def _work_shifts(self) -> None:
        """Procrastinate's worker ends when its database goes away, so start another."""
        while not self._stopping:
            with self._surviving():
                await self._work_a_shift()
            await asyncio.sleep(0 if self._stopping else self._pause)

    async def _work_a_shift(self) -> None:
        app, settings = self._jobs.new_app(self._url), self._settings
        app.task(name=_TASK, queue=_QUEUE, pass_context=True)(self._attest)
        try:
            await app.open_async()
            planning = asyncio.create_task(self._keep_planning(app))
            try:
                await app.run_worker_async(
                    queues=[_QUEUE],
                    concurrency=settings.batches,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    fetch_job_polling_interval=self._pause,
                    update_heartbeat_interval=settings.dead_after / 4,
                    stalled_worker_timeout=settings.dead_after,
                )
            finally:
                await _cancel(planning)
        finally:
            await app.close_async()

    async def _attest(self, context: Any, url: str, names: list[str]) -> None:
        with self._surviving():
            await asyncio.wrap_future(self._threads.submit(self._rounds.attest, url, names))
            self._last_problem = ""
        self._ended.add(context.job.id)

    async def _keep_planning(self, app: Any) -> None:
        overdue: set[int] = set()
        while not self._stopping:
            with self._surviving():
                ended = set(self._ended)
                if await self._plan(app, overdue):
                    self._ended -= overdue
                    overdue = ended - overdue
            await asyncio.sleep(self._pause)

    async def _plan(self, app: Any, ended: set[int]) -> bool:
        """Free the jobs that nobody will finish, and queue what is due. One worker at a time.

        `ended` are jobs that this one has run, but whose end an outage may have swallowed.
        """
        manager, dead_after = app.job_manager, self._settings.dead_after
        async with app.connector.pool.connection() as connection:
            if not await self._jobs.take_planning_turn(connection):
                return False
            stalled = await manager.get_stalled_jobs(
                queue=_QUEUE, seconds_since_heartbeat=dead_after
            )
            lost, taken = ended | {job.id for job in stalled}, set()
            # Jobs are read before records, so one that ends in between has left its verdicts.
            for job in await manager.list_jobs_async(queue=_QUEUE):
                if job.id in lost:
                    await manager.finish_job(job, self._jobs.Status.ABORTED, delete_job=True)
                    self._report("recovered", {"devices": len(job.task_kwargs["names"])})
                else:
                    taken.update(job.task_kwargs["names"])
            due = self._threads.submit(self._rounds.due, taken)
            if batches := await asyncio.wrap_future(due):
                arguments = [{"url": url, "names": names} for url, names in batches]
                await app.tasks[_TASK].batch_defer_async(*arguments)
        return True

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """Outlast an outage. A worker that is broken or set up wrongly stops instead."""
        try:
            yield
        except self._jobs.OUTAGES as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            self._report_problem("database", f"the job queue: {cause}")
        except _PASSING as error:
            self._report_problem(error.code, error.message)
        except Exception as error:
            self._crash, self._stopping = self._crash or error, True

    def _on_stray_error(self, _: object, facts: dict[str, Any]) -> None:
        if isinstance(error := facts.get("exception"), Exception):
            with self._surviving():
                raise error

    def _relay(self, event: str, facts: dict[str, Any]) -> None:
        if event == "problem":
            self._report_problem(**facts)
        else:
            self._report(event, facts)

    def _report_problem(self, code: str, reason: str) -> None:
        if reason != self._last_problem and not self._stopping:
            self._last_problem = reason
            self._report("problem", {"code": code, "reason": reason})

    def _report(self, event: str, facts: dict[str, Any]) -> None:
        with self._reporting:
            self._on_event(event, facts)


async def _cancel(task: asyncio.Task[None]) -> None:
    """Before Python 3.12, a library's `wait_for` can swallow a cancellation, so insist."""
    while task.cancel():
        await asyncio.wait([task], timeout=_LONGEST_PAUSE)
