// N token buckets, which all refill on tick_i. admits_o tells, combinationally, whether one of
// them holds bytes_i, charge_i takes them, and fill_i fills it. One frame per cycle, to any bucket.
module gw_flow_meters import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter int unsigned N = 4
) (
  input  logic                 clk_i,
  input  logic                 tick_i,
  input  command_t             command_i,
  input  meter_t               meter_i,
  input  logic [$clog2(N)-1:0] index_i,
  input  pos_t                 bytes_i,
  output logic                 admits_o,
  input  logic                 charge_i,
  input  logic                 fill_i
);
  typedef logic [23:0] bytes_t;

  typedef struct packed {
    bytes_t      bytes;
    logic [23:0] fraction;
  } tokens_t;

  logic [N-1:0] limited_q;
  logic [N-1:0] running_q;  // limited since the cycle before, in which the bucket was filled
  tokens_t rates_q[N], tokens_q[N];
  bytes_t bursts_q[N];

  assign admits_o = !running_q[index_i] || tokens_q[index_i].bytes >= bytes_t'(bytes_i);

  function automatic tokens_t refilled(tokens_t tokens, tokens_t rate, bytes_t burst, logic fill);
    logic [$bits(tokens_t):0] sum = {1'b0, tokens} + (tick_i ? {1'b0, rate} : '0);
    logic overflows = sum[$bits(tokens_t)-:$bits(bytes_t)+1] >= {1'b0, burst};
    return fill || overflows ? {burst, 24'd0} : tokens_t'(sum);
  endfunction

  always_ff @(posedge clk_i) begin
    for (int unsigned i = 0; i < N; i++) begin
      if (limited_q[i]) begin
        automatic logic chosen = 32'(index_i) == i;
        automatic logic fill = !running_q[i] || (chosen && fill_i);
        automatic tokens_t tokens = refilled(tokens_q[i], rates_q[i], bursts_q[i], fill);
        tokens.bytes -= chosen && charge_i ? bytes_t'(bytes_i) : '0;
        tokens_q[i] <= tokens;
      end
      if (command_i.write_meter && 32'(command_i.index) == i) begin
        limited_q[i] <= meter_i.limited;
        rates_q[i]   <= meter_i.rate;
        bursts_q[i]  <= meter_i.burst;
      end
    end
    running_q <= limited_q;
    if (command_i.sweep) limited_q <= '0;
  end
endmodule
