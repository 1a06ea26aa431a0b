"""Writes to a file, as JSON, whether each test that pytest would run has the mark `rtl`."""

import json
import sys
from pathlib import Path

import pytest


class Lister:
    def pytest_collection_finish(self, session):
        on_rtl = {}
        for item in session.items:
            if not item.get_closest_marker("skip"):
                name = item.nodeid.removeprefix("tests/").partition("[")[0]
                on_rtl[name] = on_rtl.get(name) or bool(item.get_closest_marker("rtl"))
        Path(sys.argv[1]).write_text(json.dumps(on_rtl))


if __name__ == "__main__":
    sys.exit(pytest.main(["--collect-only", "-qq"], plugins=[Lister()]))
