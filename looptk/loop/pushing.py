"""When a run pushes: before it pays any agent, after each task, and at its end."""

from looptk.errors import Cancelled
from looptk.project import journal
from looptk.project.stops import Reason, Stop
from looptk.task.session import Session, supervisor_for
from looptk.trunk import push
from looptk.trunk.push import PushFailed


class Pushes:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._project = session.project
        self._supervisor = supervisor_for(session.project, journal.PUSH_OUTPUT, session.cancel)
        self._tasks_pushed: int | None = None
        """How many tasks had ended at the last look. None before the first."""
        self._has_pushed = False

    def catch_up(self, tasks_ended: int) -> None:
        """Push if a task has ended since the last call, or an earlier run left that undone."""
        if not self._session.trunk.current().config.push or tasks_ended == self._tasks_pushed:
            return
        if tasks_ended or push.is_owed(self._project.trunk):
            if not push.between_deployments(self._project, self._supervisor):
                return
            self._has_pushed = True
        self._tasks_pushed = tasks_ended

    def at_the_end(self, stop: Stop, tasks_ended: int) -> None:
        """Push the last landing and the stop's note. A failure is only a note by now."""
        is_due = self._project.trunk_config().push and (tasks_ended or self._has_pushed)
        if not is_due or isinstance(stop, PushFailed) or stop.reason is Reason.CANCELLED:
            return
        try:
            push.between_deployments(self._project, self._supervisor)
        except PushFailed as failed:
            self._session.note(failed.why)
        except Cancelled:
            self._session.note("The last push was cut short. The next run makes it.")
