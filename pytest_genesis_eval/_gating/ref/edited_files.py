"""Finds which of the files behind a case's checks the branch has edited."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from ..._gate.baseline import Baseline, UsedFiles
from ..._gate.standard import CaseStandard, EditedFile
from ..._suite.suite import Suite
from ..._util.code_in_use import CodeInUse, Starts, Statements
from ..._util.files import path_from
from ..._util.observing import Definition
from ..used_files import CaseObservation, Layout, Usage, Uses
from .suites import Ref, RefCopy


class EditedFiles:
    """Compares one suite's files with the ref's: those that a case uses now, and used there."""

    def __init__(
        self,
        suite: Suite,
        ref: Ref,
        old_folder: Path,
        baseline: Baseline | None,
        olds: Mapping[str, CaseStandard],
    ) -> None:
        """`olds` has each case's old self, with the ref's line, under its present id."""
        self._suite = suite
        self._ref = ref
        self._merge_base = ref.merge_base(suite.folder)
        self._now = Layout(suite.folder, suite.root)
        self._then = Layout(old_folder, suite.root)
        self._olds = olds
        lists = [line.used for line in baseline.cases if line.used] if baseline else []
        self._old_application = {name for used in lists for name in used.application}
        self._is_edited: dict[Path, bool] = {}

    @cached_property
    def _copy(self) -> RefCopy:
        copy = self._ref.new_copy(self._suite.folder, self._suite.root)
        self._merge_base.copy(self._merge_base.python_files, copy.top)
        return copy

    @cached_property
    def _old_code(self) -> CodeInUse:
        folders = [self._old_place(folder) for folder in Uses(self._suite).folders]
        return CodeInUse(self._copy.place_of(self._suite.root), folders)

    def _old_place(self, file: Path) -> Path:
        """Returns where the copy of the ref has a file of the checkout."""
        return self._copy.place_of(self._then.file(self._now.name(file)))

    def _new_place(self, old: Path) -> Path:
        file = self._merge_base.top / old.relative_to(self._copy.top)
        return self._now.file(self._then.name(file))

    def of(
        self, case: CaseStandard, seen: CaseObservation, usage: Usage | None, uses: Uses
    ) -> list[EditedFile]:
        """Returns the edited files of a case that has run. One that the ref lacks has none."""
        old = self._olds.get(case.id)
        listed = old.baseline.used if old and old.baseline else None
        if old is None or not (usage or listed) or not any(check.code for check in old.checks):
            return []
        listed = listed or UsedFiles()
        at_ref = {self._now.file(name) for name in listed.standard}
        data = {file for file in at_ref if file.suffix != ".py"} | (usage.data if usage else set())
        edited = self._edited_data(data)
        old_code = {check.code for check in old.checks if check.code}
        new_code = {check.code for check in case.checks if check.code}
        if usage and old_code < new_code:
            edited -= self._brought_by_new_checks(usage, uses)
        if usage:
            is_rewritten = not old_code <= new_code
            code = self._edited_code(old, seen, usage, listed, uses, is_rewritten=is_rewritten)
            # A rewritten check may take up or drop code in a file that is as it was.
            edited |= self._edited_data(code) if is_rewritten else code

        certain = at_ref | (usage.of_checks if usage else set())
        return [
            EditedFile(
                path=path_from(self._suite.root, file),
                name=self._now.name(file),
                content_hash=sha256(_contents(file) or b"").hexdigest()[:16],
                may_be_the_applications=file not in certain,
            )
            for file in sorted(edited)
            if file in certain or self._now.name(file) not in self._old_application
        ]

    def _brought_by_new_checks(self, usage: Usage, uses: Uses) -> set[Path]:
        """Returns the data files that the ref lacks, and that none of its checks has read."""
        of_old = uses.code.statements(Starts(checks=self._checks_at_ref(usage.starts)))
        read = {one.file for one in usage.reads if any(place in of_old for place in one.places)}
        others = usage.data - read - uses.code.data_files(of_old)
        old_files = {self._then.file(self._now.name(file)): file for file in others}
        return {file for old, file in old_files.items() if not self._merge_base.has(old)}

    def _checks_at_ref(self, starts: Starts) -> frozenset[Definition]:
        """A check that is new or has moved is left to its key."""
        return frozenset(one for one in starts.checks if self._old_code.defines(self._as_old(one)))

    def _edited_data(self, files: Iterable[Path]) -> set[Path]:
        return {file for file in files if self._differs(file)}

    def _differs(self, file: Path) -> bool:
        if file not in self._is_edited:
            old = self._then.file(self._now.name(file))
            if old == file:
                self._is_edited[file] = self._merge_base.is_changed(file)
            else:
                self._merge_base.copy([old], self._copy.top)
                self._is_edited[file] = _contents(self._copy.place_of(old)) != _contents(file)
        return self._is_edited[file]

    def _edited_code(
        self,
        old: CaseStandard,
        seen: CaseObservation,
        usage: Usage,
        listed: UsedFiles,
        uses: Uses,
        *,
        is_rewritten: bool,
    ) -> set[Path]:
        at_ref = {self._now.file(name) for name in listed.standard}
        entered = {Definition(self._now.file(file), name) for file, name in listed.entered}
        starts = usage.starts
        if starts.test is None:
            entered = {one for one in entered if uses.code.defines(one)}
        application = starts.application | set(map(self._now.file, self._old_application))
        starts = starts._replace(
            definitions=starts.definitions | entered,
            checks=self._checks_at_ref(starts),
            application=frozenset(application - at_ref),
        )
        old_test = self._now.test(old.id)
        old_application = self._old_code.with_imports(map(self._old_place, starts.application))
        old_starts = Starts(
            self._as_old(old_test) if old_test else None,
            frozenset(map(self._as_old, starts.definitions)),
            frozenset(map(self._as_old, starts.checks)),
            frozenset(map(self._old_place, starts.loaded)),
            frozenset(
                file
                for file in old_application
                if (new := self._new_place(file)) not in at_ref
                and not self._now.is_of_the_tests(new)
            ),
        )
        then, now = self._old_code.statements(old_starts), uses.code.statements(starts)
        if is_rewritten:  # The edit of the check itself is in the account already.
            then, now = self._old_code.used_by(old_starts), uses.code.used_by(starts)
        gone, added = self._differences(then, now, uses)
        edited = gone | added

        is_known = bool(seen.row and listed.row)
        if seen.has_opaque_row and starts.test and old_starts.test:
            rows = uses.code.rows(starts.test, starts.application)
            old_rows = self._old_code.rows(old_starts.test, old_starts.application)
            gone, added = self._differences(old_rows, rows, uses)
            read = {one.file for one in uses.read_for_all(rows) if uses.counts(one.file)}
            gone |= self._edited_data(read)
            # Without the row's old value, all that is sure is that adding others does no harm.
            if not is_known:
                edited |= gone
            elif seen.row != listed.row:
                edited |= gone | added
        return edited

    def _as_old(self, definition: Definition) -> Definition:
        return Definition(self._old_place(definition.file), definition.name)

    def _differences(
        self, old: Statements, new: Statements, uses: Uses
    ) -> tuple[set[Path], set[Path]]:
        """Returns the files of the statements that are gone, and of those that are new."""
        gone = {self._new_place(old.hashes[one]) for one in old.hashes.keys() - new.hashes.keys()}
        added = {new.hashes[one] for one in new.hashes.keys() - old.hashes.keys()}
        return gone, added & uses.known_to_git


def _contents(file: Path) -> bytes | None:
    return file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else None
