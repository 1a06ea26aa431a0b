"""The codec: Ethernet, IP, UDP and VXLAN headers, and RDMA packets in every framing.

Only the names in `__all__` are public. Those imported as `X as X` serve Goldwire's own packages.
"""

from goldwire.wire.crc import ICRC_SIZE as ICRC_SIZE
from goldwire.wire.crc import VCRC_SIZE as VCRC_SIZE
from goldwire.wire.crc import icrc as icrc
from goldwire.wire.crc import vcrc as vcrc
from goldwire.wire.decoder import Decoded, decode, decode_native
from goldwire.wire.encoder import Encoder as Encoder
from goldwire.wire.encoder import encode
from goldwire.wire.fields import Difference, first_difference
from goldwire.wire.fields import Field as Field
from goldwire.wire.fields import describe as describe
from goldwire.wire.malformed import Malformed, Reason
from goldwire.wire.network import ECN_MASK as ECN_MASK
from goldwire.wire.network import ETHERNET_SIZE as ETHERNET_SIZE
from goldwire.wire.network import GENEVE_PORT as GENEVE_PORT
from goldwire.wire.network import IPV4_DONT_FRAGMENT as IPV4_DONT_FRAGMENT
from goldwire.wire.network import IPV4_FRAGMENT_MASK as IPV4_FRAGMENT_MASK
from goldwire.wire.network import IPV4_SIZE as IPV4_SIZE
from goldwire.wire.network import IPV6_SIZE as IPV6_SIZE
from goldwire.wire.network import MIN_FRAME_SIZE as MIN_FRAME_SIZE
from goldwire.wire.network import ROCE_V2_PORT as ROCE_V2_PORT
from goldwire.wire.network import UDP_SIZE as UDP_SIZE
from goldwire.wire.network import VLAN_SIZE as VLAN_SIZE
from goldwire.wire.network import VLAN_TYPES as VLAN_TYPES
from goldwire.wire.network import VXLAN_PORT as VXLAN_PORT
from goldwire.wire.network import VXLAN_SIZE as VXLAN_SIZE
from goldwire.wire.network import VXLAN_VNI_VALID as VXLAN_VNI_VALID
from goldwire.wire.network import Ecn as Ecn
from goldwire.wire.network import Ethernet as Ethernet
from goldwire.wire.network import EtherType as EtherType
from goldwire.wire.network import IpProtocol as IpProtocol
from goldwire.wire.network import Ipv4 as Ipv4
from goldwire.wire.network import Ipv6 as Ipv6
from goldwire.wire.network import Udp as Udp
from goldwire.wire.network import Vlan
from goldwire.wire.network import Vxlan as Vxlan
from goldwire.wire.network import internet_checksum as internet_checksum
from goldwire.wire.network import transport_checksum as transport_checksum
from goldwire.wire.opcodes import CNP_OPCODE as CNP_OPCODE
from goldwire.wire.opcodes import OPCODES as OPCODES
from goldwire.wire.opcodes import PATH_MTUS as PATH_MTUS
from goldwire.wire.opcodes import SERVICE_MASK as SERVICE_MASK
from goldwire.wire.opcodes import Opcode, Service
from goldwire.wire.opcodes import OpcodeInfo as OpcodeInfo
from goldwire.wire.opcodes import Operation as Operation
from goldwire.wire.psn import PSN_MASK as PSN_MASK
from goldwire.wire.psn import PSN_WINDOW as PSN_WINDOW
from goldwire.wire.psn import packet_count as packet_count
from goldwire.wire.psn import psn_add as psn_add
from goldwire.wire.psn import psn_distance as psn_distance
from goldwire.wire.route import GRH_SIZE as GRH_SIZE
from goldwire.wire.route import Framing, Route
from goldwire.wire.route import Lrh as Lrh
from goldwire.wire.route import address_to_gid as address_to_gid
from goldwire.wire.route import default_flow_label as default_flow_label
from goldwire.wire.route import gid_to_address as gid_to_address
from goldwire.wire.route import udp_source_port as udp_source_port
from goldwire.wire.syndrome import ACK_WITHOUT_CREDITS as ACK_WITHOUT_CREDITS
from goldwire.wire.syndrome import CREDITS as CREDITS
from goldwire.wire.syndrome import RNR_DELAY_NS as RNR_DELAY_NS
from goldwire.wire.syndrome import AckKind as AckKind
from goldwire.wire.syndrome import Nak as Nak
from goldwire.wire.transport import DEFAULT_PKEY as DEFAULT_PKEY
from goldwire.wire.transport import MULTICAST_QPN as MULTICAST_QPN
from goldwire.wire.transport import Aeth, AtomicEth, Deth, Packet, Reth
from goldwire.wire.transport import cnp as cnp

__all__ = [
    "Aeth",
    "AtomicEth",
    "Decoded",
    "Deth",
    "Difference",
    "Framing",
    "Malformed",
    "Opcode",
    "Packet",
    "Reason",
    "Reth",
    "Route",
    "Service",
    "Vlan",
    "decode",
    "decode_native",
    "encode",
    "first_difference",
]
