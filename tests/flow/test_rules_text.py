"""Rules files as people type, paste and save them."""

import json
from pathlib import Path

import pytest

from goldwire.errors import InputError
from goldwire.flow import Console, Pipeline
from goldwire.flow.items import ITEM_FIELDS
from goldwire.flow.testpmd.actions import ACTION_NAMES
from goldwire.flow.testpmd.ports import SETTINGS
from goldwire.flow.testpmd.tunnels import TUNNEL_COMMANDS
from tests.flow.rig import OUTER_V4, rule

DATA = Path(__file__).parents[1] / "data"
VERDICTS = json.loads((DATA / "testpmd-syntax.json").read_text())
RULE = (
    "flow create 0 ingress pattern eth dst is 02:00:00:00:00:ab type is 0x86dd / end "
    "actions drop / end"
)
DEFINITIONS = f"""
set vxlan {OUTER_V4} vni 1
set sample_actions 0 count / end
"""


def load(text):
    notes = []
    console = Console(Pipeline(), note=notes.append)
    console.run(text, source="my.rules")
    return console, notes


@pytest.mark.parametrize("case", VERDICTS["cases"], ids=lambda case: case["line"][-50:])
def test_syntax_agrees_with_testpmd(case):
    # The verdicts are those of 22.11. Later releases, which we follow, have this command.
    if case["parses"] or case["line"].startswith("set sample_actions"):
        load(DEFINITIONS + case["line"])
    else:
        with pytest.raises(InputError, match="line 4"):
            load(DEFINITIONS + case["line"])


def test_a_stored_file_with_every_accepted_form_still_loads():
    text = (DATA / "every-form.rules").read_text()
    assert len(load(text)[0].rules) == 17
    fields = [field for fields in ITEM_FIELDS.values() for field in fields]
    vocabulary = {*ITEM_FIELDS, *fields, *ACTION_NAMES, *SETTINGS, *TUNNEL_COMMANDS}
    assert vocabulary - set(text.split()) == set()


@pytest.mark.parametrize(
    "saved",
    [
        f"# caf\xe9\n\n  {RULE}  # why\n".encode("latin-1"),
        f"// first\r\n{RULE}\r\n".encode(),
        f"# old Mac\r{RULE}\r".encode(),
        *(
            f"{RULE}\r\n".encode(name)
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        RULE.replace(" ", "\t").encode(),
        RULE.replace(" ", "\xa0").encode(),
        f"\x1b[1mtestpmd> \x1b[0m{RULE}\nFlow rule #0 created\ntestpmd> start\ntestpmd>".encode(),
        RULE.replace("0x86dd", "0X86DD").replace(":ab", ":AB").encode(),
        RULE.replace("02:00:00:00:00:ab", "02-00-00-00-00-ab").encode(),
        RULE.replace(" actions", " \\\n actions").encode(),
        RULE.replace(" / ", " /\n    ").encode(),
    ],
)
def test_every_way_of_saving_a_rule_gives_the_same_rule(saved, tmp_path):
    (tmp_path / "rules").write_bytes(saved)
    console = Console(Pipeline())
    console.run_file(tmp_path / "rules")
    [expected], [actual] = load(RULE)[0].rules, console.rules
    assert (actual.rule.conditions, actual.rule.actions) == (
        expected.rule.conditions,
        expected.rule.actions,
    )


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("eth / ipv5 / end actions drop / end", "line 2: at 'ipv5': .*did you mean 'ipv[46]'"),
        ("eth/ipv4 / end actions drop / end", "line 2: at 'eth/ipv4': a slash needs a space"),
        ("ipv4 dst is 10.0.0.0/8 / end actions drop / end", "line 2: at '10.0.0.0/8': .*prefix 8"),
        ("ipv4 dst spec 10.0.0.0 dst prefix 33 / end", "line 2: at '33': .*only 32 bits"),
        ("udp dst is 080 / end actions drop / end", "line 2: at '080': a leading zero"),
        ("eth / end actions drop", "line 2: at 'drop': the command ends here"),
        ("eth / end actions drop / end drop", "line 2: at 'drop': the command was complete"),
        ("eth /\n udp / end actions drop / end", "line 3: at 'udp': udp cannot follow eth"),
        ("vlan vid is 5000 / end actions drop / end", "line 2: at 'vlan': .*5000 .* 12 bits"),
        ("eth / end actions port_id id 9 / end", "line 2: at 'port_id': no port 9"),
        ("port_id id is 9 / end actions drop / end", "line 2: at 'port_id': no port 9"),
        ("eth / end actions vxlan_encap / end", "line 2: at 'vxlan_encap': no 'set vxlan'"),
        ("eth / end actions jump / end", "line 2: at '/': expected 'group'"),
        ("eth / end actions passthru / end", "line 2: at 'passthru': not supported: 'jump'"),
        ("eth / end actions port_id original 1 id 0 / end", "line 2: at '0': 'original 1'"),
        ("any / ipv4 / end actions drop / end", "line 2: at '/': 'any' can only end"),
        ("sctp / end actions drop / end", "line 2: at 'sctp': sctp must follow ipv4 or ipv6"),
        ("ipv4 / gre protocol is 0x0800 / end", "line 2: at '/': gre protocol 0x800: only keyed"),
        ("udp dst is many / end actions drop / end", "line 2: at 'many': expected a number"),
        ("vxlan / eth / ipv4 / udp / vxlan / end actions drop / end", "line 2: .*inside a tunnel"),
        ("vlan / vlan has_more_vlan is 1 / end actions drop / end", "line 2: .*the second tag"),
        ("eth / end actions sample ratio 2 index 4 / end", "line 2: .*no 'set sample_actions 4'"),
        ("eth / end actions raw_encap index 4 / end", "line 2: .*no 'set raw_encap 4'"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_word(rest, message):
    with pytest.raises(InputError, match=f"^my.rules: {message}"):
        load(f"# a comment\nflow create 0 ingress pattern {rest}")


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ("eth / vxlan vni is 1", "not all the outer headers of vxlan"),
        ("eth / ipv4 / ipv4 / vxlan", "each header may appear only once"),
        ("eth / ipv4 / udp", "must include vxlan, geneve"),
        ("eth / ipv4 / udp / geneve protocol is 0x0800", "can carry only Ethernet"),
        ("eth / ipv4 / gre", "'gre_key' must follow"),
        ("eth / ipv4 / udp / geneve / geneve-opt length is 2 data is 01020304", "'length' 4-byte"),
    ],
)
def test_raw_headers_must_form_a_whole_tunnel(headers, message):
    with pytest.raises(InputError, match=message):
        load(f"set raw_encap 0 {headers} / end_set")


def test_a_samples_actions_are_checked_where_they_are_set():
    with pytest.raises(InputError, match=r"line 1: .*no 'set vxlan'"):
        load("set sample_actions 0 vxlan_encap / end")


def test_a_raw_field_must_fit():
    with pytest.raises(InputError, match="at 'vlan': vlan vid 5000 does not fit in 12 bits"):
        load("set raw_encap eth / vlan vid is 5000 / ipv4 / nvgre / end_set")


@pytest.mark.parametrize("verb", ["create", "validate", "destroy", "flush", "query", "list"])
def test_every_call_refuses_a_port_that_does_not_exist(verb):
    with pytest.raises(InputError, match="line 1: at '9': no port 9"):
        load(f"flow {verb} 9")


def test_a_duplicate_names_its_twin():
    with pytest.raises(InputError, match=r"line 2: .*line 1 has the same pattern"):
        load(f"{RULE}\n{RULE}")


def test_each_port_numbers_its_rules_from_zero():
    rules = [
        f"flow create {port} ingress pattern udp dst is {n} / end actions drop / end"
        for port in (0, 1, 2)
        for n in (1, 2)
    ]
    console, notes = load("\n".join([*rules, "flow destroy 1 rule 0 rule 5", "flow flush 2"]))
    assert [(c.rule.port, c.id, c.line) for c in console.rules] == [(0, 0, 1), (0, 1, 2), (1, 1, 4)]
    assert notes == ["my.rules: line 7: at '5': port 1 has no such rule"]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("validate 0 ingress pattern tcp / eth", "would be refused: eth cannot follow tcp"),
        ("create 0 ingress pattern ipv4 dst spec 1.2.3.4", "covers src, which has no spec"),
        ("create 0 ingress pattern udp src is 1 dst spec 2", "dst has no mask, so it is ignored"),
        ("create 0 ingress pattern udp dst is 010", "octal, as in testpmd: this is 8"),
        ("create 0 ingress pattern udp dst is 8472 / vxlan", "'set tunnel-port vxlan 8472'"),
        ("create 0 ingress pattern ipv4 / gre / gre_key value is 1", "low byte is ignored"),
    ],
)
def test_what_would_surprise_gets_a_warning(command, warning):
    [note] = load(f"flow {command} / end actions drop / end")[1]
    assert warning in note


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (rule("geneve", "vxlan_decap"), "drops every geneve frame: use geneve_decap"),
        ("set bond 1 active-backup 3 2", "the lowest number, not the first named"),
        ("set raw_encap eth / ipv4 packet_id is 7 / nvgre / end_set", "packet_id is ignored"),
    ],
)
def test_what_would_not_be_done_as_written_gets_a_warning(command, warning):
    [note] = load(command)[1]
    assert warning in note


@pytest.mark.parametrize("fields", ["tci spec 0x2064", "vid spec 100 tci mask 0xfff"])
def test_a_tag_may_be_written_whole_and_masked_by_its_parts_or_the_reverse(fields):
    console, notes = load(rule(f"vlan {fields}", "drop"))
    [expected] = load(rule("vlan vid is 100", "drop"))[0].rules
    assert (console.rules[0].rule.conditions, notes) == (expected.rule.conditions, [])
