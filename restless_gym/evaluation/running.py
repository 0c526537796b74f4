"""Handing out tasks until every job is done. No result depends on how the work was cut, or where it ran."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace

from restless_gym.evaluation.contender import group_end
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.journal import Journal
from restless_gym.evaluation.progress import Progress
from restless_gym.evaluation.tasks import Done, Task, perform
from restless_gym.evaluation.workers import CRASH, Workers
from restless_gym.waiting import waiting


class Run:
    """Tasks go to the `workers` if there are any, and what they give goes to the `journal`."""

    def __init__(self, workers: Workers | None, progress: Progress, journal: Journal | None) -> None:
        self._workers, self._progress, self._journal = workers, progress, journal
        self._waiting: deque[tuple[Job, Task]] = deque()
        self._running: dict[Future[Done], tuple[Job, Task]] = {}
        #: For the jobs where it has been tried, whether workers play as this process does.
        self._travels: dict[Job, bool] = {}
        # Tasks that were under way when a worker died. Each is tried alone, to find the one at fault.
        self._suspects: list[tuple[Job, Task]] = []

    def finish(self, jobs: list[Job]) -> None:
        # Tuning cannot be shared out, so it starts first.
        for job in sorted(jobs, key=lambda job: not job.contender.space):
            self._waiting += [(job, task) for task in job.tasks()]
        with waiting(self._progress.show):
            self._work()

    def _work(self) -> None:
        while self._waiting or self._running or self._suspects:
            slots = self._workers.slots() if self._workers else 1
            if self._suspects and not self._running:
                self._start(*self._suspects.pop(), ways=1)
                while self._running:
                    self._collect(alone=True)
            elif self._waiting and len(self._running) < slots and not self._suspects:
                self._start(*self._waiting.popleft(), ways=slots - len(self._waiting))
            else:
                self._collect()

    def _start(self, job: Job, task: Task, ways: int) -> None:
        """Only one of `ways` shares of the task is started, so that no worker idles near the end."""
        episodes = task.episodes
        if job.fault and episodes.start >= (job.fault.episode or 0):
            return
        if ways > 1 and episodes:
            cut = group_end(episodes.start + max(len(episodes) // ways, 1), job.group)
            if cut < episodes.stop:
                self._waiting.appendleft((job, replace(task, episodes=range(cut, episodes.stop))))
                task = replace(task, episodes=range(episodes.start, cut))
        self._progress.note(job)
        if self._workers and self._travels.get(job, True):
            if future := self._workers.submit(job, task):
                self._running[future] = job, task
                return
            self._stay_here(job, "cannot be pickled")
        self._enter(job, task, perform(task, job.scenario, job.contender))

    def _collect(self, alone: bool = False) -> None:
        assert self._workers
        for future in wait(self._running, 0.25, FIRST_COMPLETED).done:
            job, task = self._running.pop(future)
            if not (alone or future.cancelled()) and isinstance(future.exception(), BrokenExecutor):
                self._suspects.append((job, task))
                continue
            done = self._workers.result(future, task)
            if done.fault and done.fault.error != CRASH and job.has_users_code:
                self._travels[job] = False  # It may need something that only this process has.
            if job not in self._travels and (done.played or done.trials):
                self._travels[job] = True
                if job.has_users_code and not job.confirms(done, done.start):
                    self._stay_here(job, "plays in another way on a worker")
            if self._travels.get(job, True):
                self._enter(job, task, done)
            else:
                self._waiting.appendleft((job, task))

    def _stay_here(self, job: Job, reason: str) -> None:
        self._travels[job] = False
        self._progress.say(f"{job.label} on {job.env} {reason}, so it runs in this process.")

    def _enter(self, job: Job, task: Task, done: Done) -> None:
        job.enter(done)
        if self._journal:
            self._journal.keep(job, done)
        if done.trials:
            self._waiting.extendleft((job, follower) for follower in job.tasks())
        elif done.played and not done.fault and (rest := task.episodes[len(done.played) :]):
            self._waiting.appendleft((job, replace(task, episodes=rest)))
        self._progress.note(job, len(done.played or ()))
