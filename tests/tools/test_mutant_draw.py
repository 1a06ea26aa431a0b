from functools import partial

import pytest
from pyslang.ast import ScriptSession

from goldwire.errors import InputError
from tests.tools.tally import DESIGNS, ROOT
from tools.mutants.batch import prepare
from tools.mutants.draw import all_compile, draw, find_sites
from tools.mutants.mutant import Form, Kind, Mutant
from tools.mutants.weave import weave

compiles = partial(all_compile, designs=DESIGNS, root=ROOT)


@pytest.fixture(scope="module")
def sites():
    return find_sites(DESIGNS, ROOT)


def test_all_run_time_logic_has_sites_and_nothing_else_does(sites):
    found = {site[0].describe(ROOT).removeprefix("tally.sv:") for site in sites}
    assert found == {
        "13: operator: `value << 1` to `(value) >> (1)`",
        "13: constant: `1` to `(1) ^ $bits(1)'(1)`",
        "19: condition: `rst_i` to `!(rst_i)`",
        "19: dropped assignment: `sum_o <= '0;`",
        "19: constant: `'0` to `('0) ^ 1'b1`",
        "20: dropped assignment: `sum_o <= sum_o + step_i;`",
        "20: operator: `sum_o + step_i` to `(sum_o) - (step_i)`",
        "24: dropped assignment: `assign is_odd_o = sum_o[Limit-9+:1] inside {1'b1};`",
        "24: constant: `Limit-9` to `(Limit-9) ^ $bits(Limit-9)'(1)`",
        "24: constant: `sum_o[Limit-9+:1] inside {1'b1}` to "
        "`sum_o[Limit-9+:1] inside {(1'b1) ^ 1'b1}`",
        "25: dropped assignment: `assign is_special_o = twice(int'(sum_o)) == Special;`",
        "25: operator: `twice(int'(sum_o)) == Special` to `(twice(int'(sum_o))) != (Special)`",
        "25: constant: `Special` to `(Special) ^ $bits(Special)'(1)`",
    }


@pytest.mark.parametrize("width", [1, 2, 40])
def test_a_faulty_constant_keeps_its_width_and_sign(sites, width):
    (mutant,) = (site[0] for site in sites if "constant: `Special`" in site[0].describe(ROOT))
    faulty = mutant.template.format(f"{width}'(0)")
    evaluate = ScriptSession().eval
    assert int(evaluate(f"$bits({faulty})").value) == width
    assert evaluate(faulty).value.isSigned
    assert evaluate(f"({faulty}) != 0").isTrue()


def test_a_seed_repeats_its_draw_and_another_does_not(sites):
    first, again, other = (draw(sites, seed, 6, compiles) for seed in (1, 1, 2))
    assert first == again != other


def test_a_mutant_that_does_not_compile_gives_way_to_another(sites):
    drawn, refused = draw(sites, 1, len(sites) - 2, compiles)
    assert len(set(drawn)) == len(sites) - 2
    # A parameter's value comes from the function on that line, and no plusarg can choose it.
    assert refused and all(each.describe(ROOT).startswith("tally.sv:13:") for each in refused)


def test_a_draw_larger_than_the_rtl_is_refused(sites):
    with pytest.raises(InputError, match="cannot draw 99 mutants: the RTL has room for 11"):
        draw(sites, 1, 99, compiles)


def test_a_mutant_inside_another_keeps_its_switch():
    outer = Mutant("", (0, 5), Kind.OPERATOR, Form.EXPRESSION, "{0} - {1}", ((0, 1), (4, 5)))
    inner = Mutant("", (4, 5), Kind.CONSTANT, Form.EXPRESSION, "3")
    woven = weave("a + 2;", {7: inner, 8: outer})
    alone = weave("a + 2;", {7: inner}).removesuffix(";")
    assert woven.startswith("(gw_mutant_pkg::gw_mutant_is_on(8, ")
    assert woven.endswith(f" : ({alone}));")


def test_the_two_seeds_of_a_pair_share_their_sources(tmp_path):
    second, third, fourth = (prepare(DESIGNS, ROOT, tmp_path, seed=n, count=4) for n in (2, 3, 4))
    assert second.instrumentation == third.instrumentation != fourth.instrumentation
    assert second.mutants != third.mutants
