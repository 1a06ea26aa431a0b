// A shared port sends each request once, and each answer goes to the client that asked.
module gw_port_share_proof #(
  parameter  int unsigned Outstanding = 4,
  localparam type         T           = logic [1:0]
) (
  input logic       clk_i,
  input logic [1:0] request_valid_i,
  input T     [1:0] request_i,
  input logic [1:0] answer_ready_i,
  input logic       request_ready_i,
  input logic       answer_valid_i
);
  typedef logic [$clog2(Outstanding + 3)-1:0] count_t;

  logic       rst_i, request_valid_o, answer_ready_o, is_asked, is_answered;
  logic [1:0] request_ready_o, answer_valid_o, asks, hears;
  T           request_o;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_port_share #(.T(T), .Outstanding(Outstanding)) u_share (.*);

  logic [Outstanding+1:0] askers_q, askers;  // the oldest first
  count_t                 count_q;

  assign asks        = request_valid_i & request_ready_o;
  assign hears       = answer_valid_o & answer_ready_i;
  assign is_asked    = request_valid_o && request_ready_i;
  assign is_answered = answer_valid_i && answer_ready_o;
  assign askers      = askers_q | $bits(askers)'(asks[1]) << count_q;

  always_ff @(posedge clk_i) begin
    askers_q <= rst_i ? '0 : askers >> is_answered;
    count_q  <= rst_i ? '0 : count_q + count_t'(is_asked) - count_t'(is_answered);

    if (!rst_i) begin
      sends_each_request_once : assert (is_asked ? asks inside {2'b01, 2'b10} : asks == '0);
      sends_it_unchanged : assert (!is_asked || request_o == request_i[asks[1]]);
      answers_the_asker : assert (!answer_valid_o[!askers_q[0]]);
      delivers_each_answer_once : assert (is_answered == (hears != '0));
      invents_no_answer : assert (answer_valid_o == '0 || (answer_valid_i && count_q != '0));
      allows_enough : assert (count_q >= Outstanding || request_valid_o == |request_valid_i);

      answers_while_both_wait : cover (hears[1] && count_q > Outstanding && !askers_q[1]);
    end
  end
endmodule
