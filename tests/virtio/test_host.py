"""What the host sets: vNICs, their MTU and their bandwidth."""

import pytest

from goldwire.driver import HostMemory
from goldwire.driver.virtio import GuestDriver, HostDriver, Migration, VirtioError
from goldwire.hca import Hca
from goldwire.regs.virtio import COMMAND, RECORD, STATUS, VnicCommand, VnicConfig, VnicResult
from goldwire.virtio import Virtio
from tests.virtio.rig import MAC, MEMORY_BYTES, OTHER_MAC, frame, nonzero


@pytest.mark.parametrize("mtu", [68, 1500, 9198])
def test_the_mtu_bounds_frames_both_ways(rig, mtu):
    vnic = rig.add(mtu=1000)
    vnic.set_mtu(mtu)
    _, guest = rig.start(vnic)
    assert guest.config.mtu == mtu
    fitting = [frame(14), frame(mtu + 14), frame(mtu + 18, vlan=1)]
    fitting.append(frame(mtu + 18, vlan=1, tpid=0x88A8))
    others = [frame(13), frame(mtu + 15), frame(mtu + 19, vlan=1), frame(20_000)]
    assert rig.received(vnic, guest, *others, *fitting) == fitting
    for each in others + fitting:
        guest.send(each)
    assert rig.sent() == fitting
    counters = vnic.counters()
    assert (counters["rx_length"], counters["tx_malformed"]) == (4, 4)


def test_the_mtu_changes_only_while_no_driver_runs(rig):
    vnic, guest = rig.start()
    with pytest.raises(VirtioError, match="its driver has started"):
        vnic.set_mtu(1400)
    guest.reset()
    vnic.set_mtu(1400)
    assert rig.start(vnic)[1].mtu == 1400


def passed_bits_per_second(rig, vnic, guest, offered_bits_per_second, length, warm_up=30):
    """The rate that gets through in each direction, once the burst has been spent."""
    gap_ns = 8 * length * 10**9 // offered_bits_per_second
    frames, data = 150, frame(length)
    received = sent = 0
    for index in range(warm_up + frames):
        if index == warm_up:
            received = sent = 0
        rig.device.advance_to(rig.device.now_ns + gap_ns)
        guest.send(data)
        rig.device.receive(vnic.number, data)
        sent += len(rig.sent())
        received += len(guest.receive())
    return [offered_bits_per_second * count / frames for count in (received, sent)]


@pytest.mark.parametrize(("limit", "length"), [(7_300_000, 100), (900_000_000, 500)])
def test_a_limit_holds_within_5_percent(rig, limit, length):
    vnic, guest = rig.start()
    vnic.set_limit(limit, burst_bytes=4 * length)
    rates = passed_bits_per_second(rig, vnic, guest, limit * 7 // 4, length)
    assert rates == pytest.approx([limit, limit], rel=0.05)
    counters = vnic.counters()
    assert counters["rx_over_limit"] + counters["rx_delivered"] == 180
    assert counters["tx_over_limit"] + counters["tx_sent"] == 180


@pytest.mark.parametrize("limit", [1000, 64_000, 1_234_567, 10**10, 10**11])
def test_any_rate_can_be_set(model_rig, limit):
    vnic, guest = model_rig.start()
    vnic.set_limit(limit, burst_bytes=3000)
    rates = passed_bits_per_second(model_rig, vnic, guest, limit * 3, 1500, warm_up=120)
    assert rates == pytest.approx([limit, limit], rel=0.05)


def burst_of(rig, vnic, guest):
    """How many of ten frames of 100 bytes pass at one moment."""
    return len(rig.received(vnic, guest, *[frame(100)] * 10))


def test_the_default_limit_binds_those_without_their_own_and_changes_act_at_once(rig):
    first = rig.start()
    rig.host.set_default_limit(1000, burst_bytes=300)
    second = rig.start()
    assert (burst_of(rig, *first), burst_of(rig, *second)) == (3, 3)
    first[0].set_limit(1000, burst_bytes=500)
    assert (burst_of(rig, *first), burst_of(rig, *second)) == (5, 0)
    rig.host.set_default_limit(None)
    assert (burst_of(rig, *first), burst_of(rig, *second)) == (0, 10)
    first[0].use_default_limit()
    assert burst_of(rig, *first) == 10


def test_a_reset_does_not_refill_the_bucket(rig):
    vnic, guest = rig.start()
    vnic.set_limit(1000, burst_bytes=300)
    assert burst_of(rig, vnic, guest) == 3
    assert burst_of(rig, *rig.start(vnic)) == 0


def test_vnics_come_and_go_under_traffic(kind, open_rig):
    rig = open_rig(kind, latency=60)
    steady, guest = rig.start(queue_size=64)
    offered, received, sent = [], [], []
    for turn in range(4):
        visitor, its_guest = rig.start(rig.add(OTHER_MAC, mtu=1000 + turn))
        assert (visitor.number, nonzero(visitor.counters())) == (1, {})
        for index in range(12):
            offered.append(frame(300, seed=len(offered)))
            guest.send(offered[-1])
            its_guest.send(frame(900, seed=index))
            rig.device.receive(0, offered[-1])
            rig.device.receive(1, frame(900))
        sent += rig.device.run(3 * turn)
        visitor.remove()
        memory = visitor.memory.read(0, 0x20000)
        used = len(its_guest.transmit_queues[0].take_used())
        rig.device.receive(1, frame())
        sent += rig.device.run()
        assert rig.device.present == 1
        assert visitor.memory.read(0, 0x20000) == memory
        theirs = [each.frame for each in sent if each.vnic == 1]
        assert theirs == [frame(900, seed=index) for index in range(used)]
        sent = [each for each in sent if each.vnic == 0]
        received += [each.frame for each in guest.receive()]
    assert received == offered == [each.frame for each in sent]
    assert steady.fault is None


def test_a_removed_vnic_leaves_nothing_to_its_successor(rig):
    old = rig.add()
    old.memory.write(MEMORY_BYTES - 6, b"secret")
    old.remove()
    new = rig.add()
    assert (new.number, new.window) == (old.number, old.window)
    with pytest.raises(VirtioError, match="has been removed"):
        old.suspend()
    assert not new.suspended
    assert new.memory.read(MEMORY_BYTES - 6, 6) == bytes(6)


def test_the_device_refuses_bad_commands_by_itself(rig):
    def result(opcode, vnic=0, index=0, **changes):
        record = VnicConfig(MAC, 1500, 0, 0x10000, 1, 2)._replace(**changes).pack()
        for word in range(8):
            rig.device.write32(RECORD.at(word), int.from_bytes(record[4 * word :][:4], "little"))
        rig.device.write32(COMMAND.offset, COMMAND.encode(opcode=opcode, vnic=vnic, index=index))
        return VnicResult(STATUS.decode(rig.device.read32(STATUS.offset))["result"]).name

    add = VnicCommand.ADD
    for changes in [{"mtu": 67}, {"mtu": 9199}, {"pairs": 0}, {"pairs": 3}, {"host_address": 8}]:
        assert result(add, **changes) == "INVALID"
    assert [result(0), result(15), result(add, guest_address=2048)] == ["INVALID"] * 3
    assert [result(add, 2), result(add, 16), result(VnicCommand.REMOVE)] == ["NO_VNIC"] * 3
    assert [result(add), result(add)] == ["OK", "WRONG_STATE"]
    for command in (VnicCommand.RESUME, VnicCommand.SAVE, VnicCommand.RESTORE):
        assert result(command) == "WRONG_STATE"
    assert [result(VnicCommand.SUSPEND), result(VnicCommand.SUSPEND)] == ["OK", "WRONG_STATE"]
    assert [result(VnicCommand.SAVE, index=at) for at in (25, 26)] == ["OK", "INVALID"]
    assert [result(VnicCommand.READ_COUNTER, index=at) for at in (8, 9)] == ["OK", "INVALID"]
    assert result(VnicCommand.SET_MTU, index=67) == "INVALID"
    assert result(VnicCommand.RESTORE) == "INCOMPATIBLE"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"mac": "02:00"}, "a MAC address must be 6 bytes"),
        ({"mac": "01:00:5e:00:00:01"}, "group address"),
        ({"mtu": 9199}, "mtu must be an integer from 68 to 9198"),
        ({"pairs": 3}, "pairs must be an integer from 1 to 2"),
        ({"memory_bytes": 5000}, "memory_bytes must be a multiple of 4096"),
        ({"memory_bytes": 1 << 31}, "no room"),
        ({"guest_address": (1 << 64) - 4096}, "guest_address must be"),
        ({"host_address": 0x1234_6000}, "in use"),
        ({"host_address": 0}, "are not memory"),
        ({"number": 0}, "exists already"),
        ({"number": 2}, "number must be"),
    ],
)
def test_a_refused_vnic_names_the_cause_and_takes_nothing(model_rig, options, complaint):
    first = model_rig.add()
    with pytest.raises(VirtioError, match=complaint):
        model_rig.add(**options)
    second = model_rig.add()
    assert (second.number, second.window.start) == (1, first.window.start + MEMORY_BYTES + 4096)
    with pytest.raises(VirtioError, match="all 2 vNICs"):
        model_rig.add()


def test_misuse_is_refused_with_its_cause(model_rig):
    vnic, guest = model_rig.start()
    for call, complaint in [
        (lambda: HostDriver(Hca(HostMemory()), HostMemory()), "no virtio back end"),
        (lambda: vnic.set_limit(0), "bits_per_second must be"),
        (lambda: vnic.set_limit(10**6, burst_bytes=1 << 24), "burst_bytes must be"),
        (vnic.save, "it is not suspended"),
        (vnic.take_dirty_pages, "not logging"),
        (lambda: guest.send(frame(), pair=1), "pair must be"),
        (lambda: guest.add_vlan(4096), "vlan_id must be"),
        (lambda: GuestDriver(vnic.registers, vnic.memory, pairs=3), "pairs must be"),
        (lambda: GuestDriver(vnic.registers, vnic.memory, queue_size=48), "power of two"),
        (lambda: GuestDriver(vnic.registers, vnic.memory, queue_size=1024), "no room"),
    ]:
        with pytest.raises(VirtioError, match=complaint):
            call()
    with pytest.raises(ValueError, match="vnics must be from 1 to 16"):
        Virtio(HostMemory(), vnics=17)
    with pytest.raises(IndexError, match="outside the guest's page"):
        vnic.registers.read32(0x1000)


def test_the_guest_of_a_removed_vnic_cannot_reach_the_next(model_rig):
    old, old_guest = model_rig.start()
    old.remove()
    new, new_guest = model_rig.start()
    assert (new.number, new.window) == (old.number, old.window)
    model_rig.deliver(new, frame())
    for trespass in (old_guest.receive, old_guest.reset):
        with pytest.raises(VirtioError, match="has been removed"):
            trespass()
    assert [each.frame for each in new_guest.receive()] == [frame()]


def test_two_drivers_cannot_both_hand_out_all_memory():
    device = Virtio(HostMemory())
    HostDriver(device, device.memory).add_vnic(MAC)
    with pytest.raises(VirtioError, match="another driver added vNIC 0"):
        HostDriver(device, device.memory).add_vnic(OTHER_MAC)


def test_no_one_takes_dirty_pages_away_from_a_migration(model_rig):
    vnic, _ = model_rig.start()
    other = Virtio(HostMemory())
    migration = Migration(vnic, HostDriver(other, other.memory))
    with pytest.raises(VirtioError, match="a migration is using the log"):
        vnic.take_dirty_pages()
    migration.cancel()
    vnic.start_log()
    assert vnic.take_dirty_pages() == []
