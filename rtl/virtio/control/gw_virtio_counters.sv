// Frames and bytes for each vNIC and outcome. One update per cycle: clearing and a received frame
// never coincide, and a transmitted frame waits for both.
module gw_virtio_counters import gw_virtio_abi_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2
) (
  input  logic           clk_i,
  input  vnic_t          vnic_i,
  input  logic [3:0]     outcome_i,
  output frame_count_t   count_o,
  input  logic           clear_i,

  input  logic           rx_valid_i,
  input  arrival_t       rx_frame_i,
  input  frame_outcome_e rx_outcome_i,

  input  logic           tx_valid_i,
  output logic           tx_ready_o,
  input  departure_t     tx_frame_i,
  input  frame_outcome_e tx_outcome_i
);
  localparam int unsigned VnicW = Vnics > 1 ? $clog2(Vnics) : 1;

  logic [$bits(frame_count_t)-1:0] counts_q[2**VnicW * 16];
  logic [VnicW+3:0] shown, place;
  length_t octets;
  frame_count_t count;

  assign shown      = {VnicW'(vnic_i), outcome_i};
  assign count_o    = counts_q[shown];
  assign tx_ready_o = !clear_i && !rx_valid_i;

  always_comb begin
    if (rx_valid_i) begin
      place  = {VnicW'(rx_frame_i.vnic), rx_outcome_i};
      octets = rx_outcome_i == FrameOutcomeRxDelivered ? rx_frame_i.length : '0;
    end else begin
      place  = clear_i ? shown : {VnicW'(tx_frame_i.vnic), tx_outcome_i};
      octets = tx_outcome_i == FrameOutcomeTxSent ? tx_frame_i.length : '0;
    end
  end

  assign count = counts_q[place];

  always_ff @(posedge clk_i) begin
    if (clear_i || rx_valid_i || tx_valid_i) begin
      counts_q[place] <= clear_i ? '0 : {count.octets + 64'(octets), count.frames + 1'b1};
    end
  end
endmodule
