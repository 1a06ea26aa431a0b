"""Writes JUnit XML."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def junit_text(suite_name: str, cases: Sequence[ElementTree.Element]) -> str:
    """Return a document with one suite of these `testcase` elements."""

    def count(tag: str) -> str:
        return str(sum(case.find(tag) is not None for case in cases))

    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=suite_name,
        tests=str(len(cases)),
        failures=count("failure"),
        errors="0",
        skipped=count("skipped"),
    )
    suite.extend(cases)
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, encoding="unicode", xml_declaration=True)
    return _NOT_IN_XML.sub("?", xml) + "\n"
