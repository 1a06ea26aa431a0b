-F ../../common/common.f
-F ../../common/dma.f
gw_roce_pkg.sv
gw_frame_pkg.sv
gw_deparser.sv
gw_field_capture.sv
gw_hca_datapath.sv
gw_host_reads.sv
gw_host_writes.sv
gw_icrc.sv
gw_icrc_inserter.sv
gw_rx_buffer.sv
gw_rx_checks.sv
gw_rx_framer.sv
gw_rx_parser.sv
gw_rx_path.sv
gw_tx_assembler.sv
gw_tx_buffer.sv
gw_tx_header.sv
