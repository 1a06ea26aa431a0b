"""Reading and writing capture files."""

from goldwire.capture.link import ethernet_frame
from goldwire.capture.reader import CaptureReader, read_frames
from goldwire.capture.record import LinkType, Record
from goldwire.capture.writer import PcapWriter, write_pcap

__all__ = [
    "CaptureReader",
    "LinkType",
    "PcapWriter",
    "Record",
    "ethernet_frame",
    "read_frames",
    "write_pcap",
]
