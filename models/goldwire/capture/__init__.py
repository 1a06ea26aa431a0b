"""Reading and writing capture files.

Only the names in `__all__` are public. Those imported as `X as X` serve Goldwire's own packages.
"""

from goldwire.capture.link import ethernet_frame as ethernet_frame
from goldwire.capture.reader import CaptureReader
from goldwire.capture.reader import read_frames as read_frames
from goldwire.capture.record import LinkType, Record
from goldwire.capture.writer import PcapWriter
from goldwire.capture.writer import write_pcap as write_pcap

__all__ = ["CaptureReader", "LinkType", "PcapWriter", "Record"]
