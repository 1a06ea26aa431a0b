"""The table and the JUnit file. Both are current after every test, in case the simulator dies."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from goldwire.errors import InputError
from goldwire_tb.conformance.case import Case
from goldwire_tb.conformance.declaration import Declaration
from goldwire_tb.junit import junit_text

_SUITE = "conformance"


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "FAIL"
    NOT_SUPPORTED = "not supported"
    NOT_RUN = "not run"


class Result(NamedTuple):
    verdict: Verdict
    detail: str = ""


class Report:
    def __init__(
        self, cases: Sequence[Case], declaration: Declaration, folder: Path, seed: int
    ) -> None:
        self.seed = seed
        self._cases = cases
        self._folder = folder
        self.results = {case.name: _first_result(case, declaration) for case in cases}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for case in cases:
                self.capture(case).unlink(missing_ok=True)
            self._write()
        except OSError as error:
            raise InputError(f"{folder}: cannot hold the results: {error.strerror}") from error

    def capture(self, case: Case) -> Path:
        return self._folder / f"{case.name}.pcap"

    def record(self, case: Case, verdict: Verdict, detail: str = "") -> None:
        self.results[case.name] = Result(verdict, detail)
        if verdict is Verdict.PASS:
            self.capture(case).unlink(missing_ok=True)
        self._write()

    def table(self) -> str:
        width = max(map(len, self.results))
        lines = [f"{'Test':{width}}  Result"]
        for name, (verdict, detail) in self.results.items():
            reason = f": {detail}" if verdict is Verdict.NOT_SUPPORTED else ""
            lines.append(f"{name:{width}}  {verdict}{reason}")
        for case in self._cases:
            if self.results[case.name].verdict is Verdict.FAIL:
                lines += ["", f"FAIL {case.name}", self._explanation(case)]
        counts = self._counts()
        totals = (
            f"{counts[Verdict.PASS]} passed, {counts[Verdict.FAIL]} failed, "
            f"{counts[Verdict.NOT_SUPPORTED]} not supported, {counts[Verdict.NOT_RUN]} not run"
        )
        return "\n".join([*lines, "", totals])

    def _counts(self) -> Counter[Verdict]:
        return Counter(result.verdict for result in self.results.values())

    def _explanation(self, case: Case) -> str:
        return (
            f"  rule:    {case.rule}\n"
            f"  found:   {self.results[case.name].detail}\n"
            f"  seed:    {self.seed}\n"
            f"  capture: {self.capture(case)}"
        )

    def _write(self) -> None:
        (self._folder / "report.txt").write_text(self.table() + "\n", encoding="utf-8")
        cases = [self._test_case(case) for case in self._cases]
        (self._folder / "junit.xml").write_text(junit_text(_SUITE, cases), encoding="utf-8")

    def _test_case(self, case: Case) -> ElementTree.Element:
        verdict, detail = self.results[case.name]
        element = ElementTree.Element("testcase", classname=_SUITE, name=case.name)
        properties = ElementTree.SubElement(element, "properties")
        ElementTree.SubElement(properties, "property", name="rule", value=case.rule)
        if verdict is Verdict.FAIL:
            failure = ElementTree.SubElement(element, "failure", message=detail)
            failure.text = self._explanation(case)
        elif verdict is not Verdict.PASS:
            message = f"{verdict}: {detail}" if detail else verdict
            ElementTree.SubElement(element, "skipped", message=message)
        return element


def _first_result(case: Case, declaration: Declaration) -> Result:
    if unmet := case.unmet_needs(declaration):
        return Result(Verdict.NOT_SUPPORTED, "needs " + ", ".join(unmet))
    return Result(Verdict.NOT_RUN)
