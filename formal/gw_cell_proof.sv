// Holds one of the stream cells to the rules of a queue, under any handshakes on both sides.
module gw_cell_proof #(
  parameter string       Cell     = "gw_stream_reg",
  parameter int unsigned Depth    = 4,
  parameter int unsigned Capacity = 2,
  parameter int unsigned Room     = 2,
  parameter int unsigned Latency  = 1,
  // A cell only moves its items and never looks into them, so a narrow type stands for all.
  localparam type        T        = logic [1:0]
) (
  input logic clk_i,
  input logic in_valid_i,
  input T     in_data_i,
  input logic out_ready_i
);
  logic rst_i, in_ready_o, out_valid_o;
  T     out_data_o;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));

  if (Cell == "gw_stream_reg") begin : gen_reg
    gw_stream_reg #(.T(T)) u_cell (.*);
  end else if (Cell == "gw_stream_stage") begin : gen_stage
    gw_stream_stage #(.T(T)) u_cell (.*);
  end else if (Cell == "gw_stream_fifo") begin : gen_fifo
    gw_stream_fifo #(.T(T), .Depth(Depth)) u_cell (.*);
  end else if (Cell == "gw_bypass_fifo") begin : gen_bypass
    gw_bypass_fifo #(.T(T), .Depth(Depth)) u_cell (.*);
  end else if (Cell == "gw_flow_queue") begin : gen_flow_queue
    gw_flow_queue #(.T(T), .Depth(Depth)) u_cell (.*);
  end else begin : gen_unknown
    $error("gw_cell_proof: no such cell");
  end

  gw_queue_rules #(.T(T), .Capacity(Capacity), .Room(Room), .Latency(Latency)) u_rules (
    .in_ready_i (in_ready_o),
    .out_valid_i(out_valid_o),
    .out_data_i (out_data_o),
    .*
  );
endmodule
