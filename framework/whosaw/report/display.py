"""Results that show themselves, with `print` and in a notebook.

`Run` and `Audit` lie below this package and cannot call it, so the API returns these subclasses.
Most results are never shown, so each method imports what it needs.
"""

from dataclasses import dataclass, field
from typing import Any

from whosaw.audit.results import Audit
from whosaw.report.terminal import safe
from whosaw.runtime.runner import Run
from whosaw.scenario.scenario import Scenario


@dataclass(frozen=True, kw_only=True, eq=False)
class DisplayedRun(Run):
    scenario: Scenario = field(repr=False)

    def __str__(self) -> str:
        from whosaw.report.results import describe_run

        return "\n".join(map(safe, [*self._output_lines(), describe_run(self)]))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from whosaw.report.html.page import rendered

        return rendered("notebook-run.html", run=self, lines=self._output_lines())

    def _output_lines(self) -> list[str]:
        from whosaw.report.results import output_lines

        return list(output_lines(self.outputs, self.scenario, abridged=True))


class DisplayedAudit(Audit):
    def __str__(self) -> str:
        from whosaw.report.audit import audit_text

        return audit_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from whosaw.report.html.page import audit_html, rendered

        return rendered("notebook-audit.html", audit=self, page=audit_html(self).splitlines())
