"""Every row of `make interop`, in the order in which they run."""

from goldwire_tb.board import linux as board
from goldwire_tb.interop import virtio_rows
from goldwire_tb.interop.ovs import rows as ovs
from goldwire_tb.interop.rdma import rows as rdma
from goldwire_tb.interop.row import Row

ROWS: list[Row] = [
    *rdma.ROWS,
    *ovs.ROWS,
    *virtio_rows.ROWS,
    *board.ROWS,
]
