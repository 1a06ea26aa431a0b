"""The C flow driver, held to the Python driver's tables and to the model's forwarding."""

import errno
from random import Random

import pytest

from goldwire.driver.flow import FlowDriver
from goldwire.firmware import PipelineDevice
from goldwire.flow import ErrorType, FlowError, Jump, Pipeline, Settings
from goldwire.regs import flow as regs
from goldwire_tb.flow.design import flow_design
from goldwire_tb.flow.traffic import Traffic
from goldwire_tb.launcher import configuration, simulate
from tests.firmware.c_rules import Call, build_interpreter, interpret
from tests.firmware.flow_rules import FLOWS, RANDOM, REFUSALS, REFUSED, RULES
from tests.firmware.tables import Tables


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_interpreter(RULES, tmp_path_factory.mktemp("flows"))


def python_code(driver, rule):
    try:
        driver.create(rule)
    except FlowError as error:
        return error.code
    return 0


def check_group_numbers(numbers, rules):
    """Within a table, the groups that rules name and the numbers that they got are one to one."""
    pairs = set()
    for serial, used in numbers.items():
        attr, actions = rules[serial].attr, rules[serial].actions
        names = [attr.group, *(action.group for action in actions if isinstance(action, Jump))]
        for name, number in zip(names, used, strict=True):
            assert number == name or not (attr.acl or name == 0)
            pairs.add(((attr.egress, attr.acl, name), (attr.egress, attr.acl, number)))
    assert len(pairs) == len(dict(pairs)) == len({number for _, number in pairs})


@pytest.mark.parametrize("config", ["small", "fast"])
def test_the_tables_mean_what_the_python_drivers_do(program, config):
    in_c, in_python = Tables(config), Tables(config)
    driver, random = FlowDriver(in_python), Random(3)
    created, standing = [], []

    def create(index):
        rule, writes = RULES[index], in_c.writes
        verdict = yield Call.VALIDATE, index
        assert in_c.writes == writes
        assert (yield Call.CREATE, index) == verdict
        if verdict.type is ErrorType.ATTR_GROUP:  # the one limit that only C has
            assert rule.attr.acl and rule.attr.group > 31
        else:
            assert verdict.code == python_code(driver, rule), (verdict, rule)
        if verdict.code:
            assert in_c.writes == writes
        else:
            created.append(rule)
            standing.append(index)

    def script():
        for index in RANDOM:
            yield from create(index)
            if len(standing) > (3 if config == "small" else 12):
                victim = standing.pop(random.randrange(len(standing)))
                assert not (yield Call.DESTROY, victim).code
                driver.destroy(RULES[victim])
            meanings, numbers = in_c.rules()
            assert meanings == in_python.rules()[0], RULES[index]
            check_group_numbers(numbers, created)
            for acl in range(regs.ACL_GROUPS.count):
                assert in_c.read32(regs.ACL_GROUPS.at(acl)) == in_python.read32(
                    regs.ACL_GROUPS.at(acl)
                )

    assert interpret(program, in_c, script()) == 0
    assert len(created) > 200


def test_each_refusal_names_its_cause_and_writes_nothing(program):
    tables = Tables("fast")

    def script():
        writes = tables.writes
        for index, (_, code, kind, words) in zip(REFUSED, REFUSALS, strict=True):
            answer = yield Call.CREATE, index
            assert answer[:2] == (getattr(errno, code), ErrorType[kind]), (answer, words)
            assert words in answer.detail
        assert (yield Call.DESTROY, 0)[:2] == (errno.ENOENT, ErrorType.HANDLE)
        assert (yield Call.FLUSH, 8).code == errno.EINVAL
        assert tables.writes == writes
        assert not (yield Call.CREATE, FLOWS[0]).code
        assert (yield Call.CREATE, FLOWS[0]).code == errno.EEXIST
        assert not (yield Call.DESTROY, FLOWS[0]).code
        assert (yield Call.QUERY, FLOWS[0]).code == errno.ENOENT

    assert interpret(program, tables, script()) == 0


def fill(tables):
    """Create flows until one is refused, and return how many stand."""
    for count, index in enumerate(FLOWS):
        writes = tables.writes
        if code := (yield Call.CREATE, index).code:
            assert (code, tables.writes, len(tables.rules()[0])) == (errno.ENOMEM, writes, count)
            return count
    raise AssertionError("the table never filled")


def test_a_table_fills_by_moving_entries_and_leaks_nothing(program):
    tables = Tables("small")

    def script():
        count = yield from fill(tables)
        assert count > 256 and tables.moves > 50
        assert not (yield Call.FLUSH, 1).code and len(tables.rules()[0]) == count
        assert not (yield Call.FLUSH, 0).code and not tables.rules()[0]
        for index in [*RANDOM, *REFUSED]:
            yield Call.VALIDATE, index
        assert (yield from fill(tables)) == count

    assert interpret(program, tables, script()) == 0


def test_a_destroyed_rules_room_waits_for_its_frames(program):
    tables = Tables("small")

    def script():
        yield from fill(tables)
        tables.values[regs.FRAMES_FINISHED.offset] = 0xFFFF_FFFE
        tables.values[regs.FRAMES_ENTERED.offset] = 1
        yield Call.FLUSH, 0
        assert (yield Call.CREATE, RANDOM[3]).code == errno.EBUSY and tables.waited_ns == 1_000_000
        tables.values[regs.FRAMES_FINISHED.offset] = 1
        tables.values[regs.FRAMES_ENTERED.offset] = 5
        assert not (yield Call.CREATE, RANDOM[3]).code

    assert interpret(program, tables, script()) == 0


@pytest.mark.parametrize(
    ("register", "code"),
    [(regs.IDENTITY, errno.EIO), (regs.MATCH_LIMITS, errno.EIO), (regs.STATUS, errno.ETIMEDOUT)],
    ids=["identity", "limits", "busy"],
)
def test_a_dead_pipeline_is_refused(program, register, code):
    tables = Tables("small")
    tables.values[register.offset] = 0xFFFF_FFFF
    assert interpret(program, tables, None) == code


@pytest.mark.parametrize("config", ["small", "fast"])
def test_the_model_that_c_programmed_forwards_as_the_rules_say(program, config):
    parameters, random = configuration("gw_flow", config), Random(4)
    device, model = PipelineDevice(parameters), Pipeline(Settings(ports=parameters["Ports"]))
    frames, hits = Traffic(random).frames(100), []

    def script():
        for _ in range(12):
            standing = []
            for index in random.sample(RANDOM, 30):
                if not (yield Call.CREATE, index).code:
                    model.create(RULES[index])
                    standing.append(index)
            for frame in frames:
                port = random.randrange(4)
                assert device.process(port, frame) == model.process(port, frame)
            for index in standing:
                hits.append(model.query(RULES[index]).hits)
                assert (yield Call.QUERY, index).detail == model.query(RULES[index])
                assert not (yield Call.DESTROY, index).code
                model.destroy(RULES[index])

    assert interpret(program, device, script()) == 0
    assert sum(hits) > 600


@pytest.mark.rtl
def test_the_rtl_that_c_programmed_forwards_as_the_model_does(program):
    settings = {"program": str(program)}
    result = simulate(
        flow_design("small"), "tests.firmware.flow_bench", settings=settings, random_start=True
    )
    assert len(result.tests) == 2
