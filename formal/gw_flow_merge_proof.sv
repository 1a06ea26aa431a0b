// The merge never mixes two frames, starts one only on an open input, and takes inputs in turn.
module gw_flow_merge_proof #(
  parameter  int unsigned N      = 4,
  localparam int unsigned IndexW = $clog2(N)
) (
  input logic         clk_i,
  input logic [N-1:0] open_i,
  input logic [N-1:0] in_valid_i,
  input logic [N-1:0] in_last_i,
  input logic         out_ready_i
);
  logic              rst_i, out_valid_o, out_last_o, is_taken, in_frame_q;
  logic [N-1:0]      in_ready_o, may_go;
  logic [IndexW-1:0] index_o, sender_q;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_flow_merge #(.N(N)) u_merge (.*);

  assign is_taken = out_valid_o && out_ready_i;
  assign may_go   = in_valid_i & (in_frame_q ? N'(1) << sender_q : open_i);

  always_ff @(posedge clk_i) begin
    if (rst_i) in_frame_q <= 1'b0;
    else if (is_taken) {in_frame_q, sender_q} <= {!in_last_i[index_o], index_o};

    if (!rst_i) begin
      leaves_no_gap : assert (out_valid_o == (may_go != '0));
      keeps_frames_whole : assert (!out_valid_o || may_go[index_o]);
      takes_what_it_sends : assert ((in_ready_o & in_valid_i) == N'(is_taken) << index_o);
      passes_the_end_on : assert (!out_valid_o || out_last_o == in_last_i[index_o]);

      waits_in_a_frame : cover (in_frame_q && !out_valid_o && (in_valid_i & open_i) != '0);
    end
  end

  for (genvar i = 0; i < N; i++) begin : gen_input
    logic [IndexW:0] passed_q;  // frames of other inputs that ended while this one waited

    always_ff @(posedge clk_i) begin
      if (rst_i || !in_valid_i[i] || !open_i[i] || in_ready_o[i]) passed_q <= '0;
      else if (is_taken && out_last_o) passed_q <= passed_q + 1'b1;

      if (!rst_i) begin
        is_fair : assert (passed_q < N);
        waits_for_all_others : cover (passed_q == N - 1 && in_ready_o[i]);
      end
    end
  end
endmodule
