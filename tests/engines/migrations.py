"""The trials that a migration by copy and swap has to pass, on any engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from support import expect


@dataclass
class Subject:
    """A table on a running engine, and its migration as `migrate --format json` gives it."""

    run: Callable[[str], list[Any]]
    table: str
    plan: dict[str, list[str]]
    # A query that gives every row in a fixed order.
    contents: str
    # Statements with a {table} to fill in.
    add_row: str
    remove_row: str

    @property
    def copy(self) -> str:
        return next(s for s in self.plan["statements"] if s.startswith("CREATE TABLE")).split()[2]

    def definition(self) -> str:
        return self.run(f"SHOW CREATE TABLE {self.table}")[0][0]

    def failure(self, statements: list[str]) -> str:
        """Runs the statements up to the first error, and gives that error's text."""
        for statement in statements:
            try:
                self.run(statement)
            except RuntimeError as error:
                return str(error)
        return ""

    def after_copy(self, planted: str) -> list[str]:
        statements = self.plan["statements"]
        place = max(i for i, statement in enumerate(statements) if statement.startswith("INSERT")) + 1
        return [*statements[:place], planted, *statements[place:]]


def stops_before_swap(subject: Subject) -> None:
    before = subject.definition()
    for fault, planted in {
        "a row missing from the copy": subject.remove_row.format(table=subject.copy),
        "a write after the copy": subject.add_row.format(table=subject.table),
    }.items():
        error = subject.failure(subject.after_copy(planted))
        expect("The copy differs" in error and subject.definition() == before, f"{fault} stops before the swap")
        subject.run(f"DROP TABLE {subject.copy}")


def migrates_and_rolls_back(subject: Subject, wanted: list[str]) -> None:
    """`wanted` is what the new definition has to hold."""
    before, rows = subject.definition(), subject.run(subject.contents)
    error = subject.failure(subject.plan["statements"])
    after = subject.definition()
    missing = [text for text in wanted if text not in after]
    expect(not error and not missing, f"{subject.table} has its new layout {error}{missing or ''}".strip())
    expect(subject.run(subject.contents) == rows, f"its {len(rows):,} rows are unchanged")
    error = subject.failure(subject.plan["rollback"])
    is_restored = subject.definition() == before and subject.run(subject.contents) == rows
    expect(not error and is_restored, f"the rollback restores its definition and rows {error}".strip())
    subject.run(f"DROP TABLE {subject.copy}")


def rollback_keeps_newer_writes(subject: Subject) -> None:
    error = subject.failure([*subject.plan["statements"], subject.add_row.format(table=subject.table)])
    migrated = subject.definition()
    refusal = subject.failure(subject.plan["rollback"])
    is_kept = "would discard" in refusal and subject.definition() == migrated
    expect(not error and is_kept, f"the rollback refuses to discard a newer write {error}".strip())
