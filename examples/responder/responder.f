responder_pkg.sv
responder_rx.sv
responder_tx.sv
responder.sv
