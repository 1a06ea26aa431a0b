// Decouples two parts of the pipeline: no combinational path crosses it.
//
// Depth 1 is a bare register that takes an item every other cycle, for configurations whose items
// are wide and rare. Depth 2 is a skid buffer, and anything deeper is a FIFO in RAM.
module gw_flow_queue #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 2
) (
  input  logic clk_i,
  input  logic rst_i,
  input  logic in_valid_i,
  output logic in_ready_o,
  input  T     in_data_i,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_data_o
);
  if (Depth == 1) begin : gen_register
    assign in_ready_o = !out_valid_o;

    always_ff @(posedge clk_i) begin
      if (rst_i) out_valid_o <= 1'b0;
      else out_valid_o <= out_valid_o ? !out_ready_i : in_valid_i;
    end

    always_ff @(posedge clk_i) begin
      if (in_ready_o) out_data_o <= in_data_i;
    end
  end else if (Depth == 2) begin : gen_skid
    gw_stream_reg #(.T(T)) u_skid (.*);
  end else begin : gen_fifo
    gw_stream_fifo #(.T(T), .Depth(Depth)) u_fifo (.*);
  end
endmodule
