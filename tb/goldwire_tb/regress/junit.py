"""A regression as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement

from goldwire_tb.junit import junit_text
from goldwire_tb.regress.results import Result, Run
from goldwire_tb.regress.summary import Summary


def junit(summary: Summary) -> str:
    return junit_text("regress", [_case(run, summary.results.get(run)) for run in summary.runs])


def _case(run: Run, result: Result | None) -> Element:
    case = Element("testcase", classname=f"{run.test}.{run.config}", name=f"seed{run.seed}")
    if result is None:
        SubElement(case, "skipped", message="not run")
        return case
    case.set("time", f"{result.seconds:.3f}")
    if result.failure is not None:
        failure = SubElement(case, "failure", message=result.signature)
        failure.text = f"{run.command}\n{result.failure}"
    return case
