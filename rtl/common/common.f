gw_ram.sv
gw_rr_arbiter.sv
gw_stream_fifo.sv
gw_stream_reg.sv
gw_stream_stage.sv
