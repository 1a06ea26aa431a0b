"""Coverage and the test plan on a regression's page."""

import re

from goldwire_tb.coverage import planned
from goldwire_tb.regress.page import page
from goldwire_tb.regress.results import Result, ResultFile, Run
from goldwire_tb.regress.summary import Summary

POINT = "hca.response_by_fault"
BINS = planned()[POINT]


def cells_after(text, first_cell):
    row = text.partition(f"<td>{first_cell}</td>")[2].partition("</tr>")[0]
    return re.findall("<td>(.*?)</td>", row, re.DOTALL)


def test_kept_results_give_the_bins_and_each_rules_verdict(tmp_path):
    file = ResultFile(tmp_path / "results.jsonl")
    file.add(Result(Run("hca_lost_frames", "small", 1), "", hits={POINT: {BINS[0]: 2}}))
    file.add(Result(Run("hca_lost_frames", "small", 2), "", hits={POINT: {BINS[1]: 1}}))
    file.add(Result(Run("hca_lost_frames", "fast", 1), "", "Mismatch"))
    file.add(Result(Run("hca_random_rtl_peer", "fast", 1), ""))
    results = {result.run: result for result in ResultFile(file.path).results}

    text = page(Summary(list(results), results), tmp_path)

    share = f"2 of {len(BINS)}"
    assert cells_after(text, POINT) == [share]
    holes = text.partition(f"{POINT}: {len(BINS) - 2} bins not hit")[2].partition("</details>")[0]
    assert re.search("<pre>(.*)</pre>", holes, re.DOTALL)[1].splitlines() == BINS[2:]
    assert cells_after(text, "requester.sequence_nak")[1:3] == ["1 of 3 failed", share]
    assert cells_after(text, "requester.exactly_once")[1] == "1 passed"
    assert cells_after(text, "congestion.watchdog")[1] == "not run"
