"""Rules and frames for numbered flows."""

import struct

from goldwire.driver.flow import RuleChecker
from goldwire.flow import Attr, Item, Output, Rule
from goldwire.wire import Ethernet, Ipv4, Udp
from goldwire_tb.launcher import configuration


def checker(config):
    return RuleChecker(configuration("gw_flow", config))


def transfer(pattern, actions=None, **attributes):
    return Rule(0, Attr(transfer=True, **attributes), pattern, actions or [Output(1)])


def flow_rule(flow, actions=None):
    """The low 32 bits of a flow's number are its source address, and the next 16 its port."""
    pattern = [Item.exact("ipv4", src=flow % 2**32), Item.exact("udp", dst=flow >> 32)]
    return transfer(pattern, actions)


def flow_frame(flow, length=60):
    ip = Ipv4(struct.pack("!I", flow % 2**32), bytes(4), 17, length - 14).with_checksum()
    headers = Ethernet(b"\2" * 6, b"\4" * 6, 0x0800).pack() + ip.pack()
    return (headers + Udp(7, flow >> 32, length - 34).pack()).ljust(length, b"\0")
