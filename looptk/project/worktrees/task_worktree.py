"""A task's work, wherever it is: in an agent's checkout, in a person's, or on its branch alone."""

import contextlib
from collections.abc import Callable, Iterator

from looptk.git.checkouts import Checkout
from looptk.git.occupants import occupants
from looptk.process.supervisor import Supervisor
from looptk.project.names import AGENT
from looptk.project.project import Project
from looptk.project.worktrees.by_hand import HandWorktree
from looptk.project.worktrees.own import OwnCheckout
from looptk.project.worktrees.refs import TaskRefs
from looptk.state import files


class TaskWorktree:
    def __init__(
        self,
        project: Project,
        key: str,
        by_hand: bool = False,
        require_held: Callable[[], None] = lambda: None,
    ) -> None:
        """`require_held` is called before anything is changed in a checkout."""
        self.refs = TaskRefs(project.trunk, key)
        self._project = project
        self._objects = project.repository.objects
        self._own = OwnCheckout(project, self.refs)
        self._persons = HandWorktree(project, self.refs)
        self._by_hand = by_hand
        self._require_held = require_held
        self._has_opened = False

    def checkout(self) -> Checkout | None:
        """Return the checkout that has the task's work, if there is one."""
        own = self._own.find()
        is_in_use = own and (self._has_opened or own.path == self._project.repository.here)
        if own and (is_in_use or not self._by_hand):
            return own
        persons = self._persons.find()
        # The loop takes nothing from a worktree that looptk did not make.
        if persons and (self._by_hand or persons.preparation is not None):
            return persons
        return own

    def is_in(self, checkout: Checkout) -> bool:
        """Return whether this checkout is the task's own, and not one that was lent for a step."""
        own = self._own.find()
        return own is not None and own.path == checkout.path

    def open(self, supervisor: Supervisor) -> Checkout:
        """Return the checkout for an agent, made and prepared if it is not there."""
        self._require_held()
        self._has_opened = True
        with self._one_at_a_time():
            checkout = self._own.find()
            if checkout:
                return checkout
            self.refs.keep(self.refs.begin())
            commit = self.work()
            assert commit
            self.refs.keep(commit)
            return self._own.make(commit, supervisor)

    def open_by_hand(self, supervisor: Supervisor) -> Checkout:
        """Return the worktree for a person, made and prepared if it is not there."""
        with self._one_at_a_time():
            self.hand_back()
            checkout = self._persons.find()
            if checkout:
                return checkout
            self._put_own_away()
            try:
                return self._persons.make(supervisor)
            except BaseException:
                if self.refs.is_unused():
                    self.refs.delete()
                raise

    @contextlib.contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        lock = files.file_lock(self._project.runtime / "locks" / f"task-{self.refs.key}")
        with files.holding(lock):
            yield

    def _put_own_away(self) -> None:
        """Commit an agent's work to the branch. Its checkout stays if the agent is still in it."""
        own = self._own.find()
        if own:
            self.save(own)
        if not own or not any(occupants(own.path)):
            with self._project.lock.held():
                self._own.remove(with_ignored_files=False)

    def take_over(self) -> None:
        """For the loop: move the work that a person has left in their worktree to the branch."""
        persons = self._persons.find()
        if persons and persons.preparation is None:
            return
        if persons:
            self.hand_back()
            self._persons.save(persons)
        with self._project.lock.held():
            self._persons.remove()

    def hand_back(self) -> None:
        """After an agent's step by hand: bring its work into the person's worktree, if any."""
        own = self._own.find()
        persons = self._persons.find() if own else None
        if not own or not persons:
            return
        if not self._has_opened and any(occupants(own.path)):
            return
        assert own.preparation, "which is the commit that it was made from"
        commit = self._own.work_in(own)
        self.refs.keep(commit)
        meanwhile = self._persons.work_in(persons)
        if self._objects.tree(meanwhile) != self._objects.tree(own.preparation):
            tree, _ = self._objects.merge(own.preparation, meanwhile, commit)
            commit = self._objects.draft(tree, [commit], f"Work on {self.refs.key}\n", AGENT)
        self._persons.reset(persons, commit)
        with self._project.lock.held():
            self._own.remove()
        self._has_opened = False

    def work(self) -> str | None:
        """Return a commit of the work as it stands, or None if there is no branch. No ref moves."""
        checkout = self.checkout()
        if checkout:
            return self.work_in(checkout)
        return self.refs.tip()

    def work_in(self, checkout: Checkout) -> str:
        """Return a commit of what is in one of the task's checkouts. No ref moves."""
        if self._is_persons(checkout):
            return self._persons.work_in(checkout)
        return self._own.work_in(checkout)

    def _is_persons(self, checkout: Checkout) -> bool:
        is_main_worktree = checkout.path == self._project.main_worktree
        return is_main_worktree or (checkout.path / ".git").is_file()

    def save(self, checkout: Checkout) -> str:
        """Commit whatever is in a checkout to the branch, and return that commit."""
        self._require_held()
        if self._is_persons(checkout):
            return self._persons.save(checkout)
        self._own.repair(checkout)
        commit = self._own.work_in(checkout)
        self.refs.move(commit)
        return commit

    def reset(self, commit: str, start: str | None = None) -> None:
        """Put the branch and any checkout at `commit`. What was there is kept as a snapshot.

        `start` is the commit of trunk under it, if that is a new one.
        """
        checkout = self.checkout()
        tip = self.refs.tip()
        if checkout and self._is_persons(checkout):
            self._require_held()
            self._persons.reset(checkout, commit)
            self.refs.move(commit, start)
        elif checkout:
            self._own.reset(checkout, self.save(checkout), commit, start)
        elif tip:
            self.refs.keep(tip)
            self.refs.move(commit, start)

    def close(self) -> None:
        """Commit the work to the branch. Remove the checkouts, and a branch that holds nothing."""
        checkout = self.checkout()
        if checkout and self.save(checkout) != self.refs.tip():
            self._project.warn(
                f"{self.refs.branch} is in use by a person, so it was not moved. "
                f"The agent's work is in {self.refs.snapshots}."
            )
        self._remove_checkouts()
        if self.refs.is_unused():
            self.refs.delete()

    def abandon(self) -> None:
        """For the loop, when a person has taken the task: keep the agent's work as a snapshot."""
        own = self._own.find()
        if own:
            self.refs.keep(self._own.work_in(own))
        with self._project.lock.held():
            self._own.remove()

    def close_if_unused(self) -> None:
        """After a release by hand: close a worktree in which nobody has written anything."""
        self.hand_back()
        self._put_own_away()
        persons = self._persons.find()
        if persons:
            has_changes = self._persons.work_in(persons) != self.refs.tip()
            if has_changes or self._persons.held_nowhere_else(persons):
                return
        if self.refs.is_unused() and not self._own.find():
            self._remove_checkouts()
            self.refs.delete()

    def clear_away(self, landed: str | None) -> None:
        """Remove a finished task's checkouts, branch and record, unless they hold other work.

        `landed` is the commit that was landed from.
        """
        objects = self._objects
        refs = self.refs
        latest = self.work()
        has_landed = bool(latest and landed and self._is_same_work(latest, landed))
        if latest and not has_landed and not self._is_on_trunk(latest):
            self._project.warn(f"{refs.branch} holds work that did not land, so it stays.")
            return
        if latest and has_landed:
            refs.keep(latest)
        self._remove_checkouts()

        persons = self._persons.find()
        tip = refs.tip()
        if persons:
            self._project.warn(f"looptk did not make the worktree {persons.path}, so it stays.")
        elif tip and not refs.holds(tip) and not objects.contains(self._project.trunk.tip(), tip):
            self._project.warn(f"{refs.branch} holds work that did not land, so it stays.")
            return
        refs.delete(with_record=True)

    def _is_same_work(self, one: str, other: str) -> bool:
        return self._objects.has(other) and self._objects.tree(one) == self._objects.tree(other)

    def _is_on_trunk(self, commit: str) -> bool:
        is_the_start = commit == self.refs.start()
        return is_the_start or self._objects.contains(self._project.trunk.tip(), commit)

    def _remove_checkouts(self) -> None:
        with self._project.lock.held():
            self._own.remove(with_ignored_files=not self._by_hand)
            self._persons.remove()
