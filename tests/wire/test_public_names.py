"""What these packages export is a promise, so the manual must name all of it."""

import re
from pathlib import Path

import pytest

from goldwire import capture, check, wire

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("package", "page"), [(wire, "wire.md"), (capture, "wire.md"), (check, "check.md")]
)
def test_every_public_name_is_in_the_manual(package, page):
    documented = set(re.findall(r"`(\w+)[`(]", (DOCS / page).read_text()))
    assert set(package.__all__) <= documented
