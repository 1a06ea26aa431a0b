// The HCA's 32-bit counters. Each may go up by two in every cycle.
//
// Their values live in RAM. Each has a small tally of recent events, and a sweep adds one tally a
// cycle to its value. A read waits for the sweep, at most NumCounters + 2 cycles, and so includes
// every event before it. A counter that does not exist reads 0.
module gw_counters import gw_hca_pkg::*; #(
  parameter int unsigned ReadIndexW = 7
) (
  input  logic                  clk_i,
  input  logic                  rst_i,
  input  counts_t [1:0]         counts_i,
  input  logic                  read_i,
  input  logic [ReadIndexW-1:0] read_index_i,
  output logic                  read_done_o,
  output logic [31:0]           read_value_o
);
  typedef logic [$clog2(NumCounters)-1:0]     index_t;
  typedef logic [$clog2(2*NumCounters+1)-1:0] tally_t;

  tally_t      tallies_q[NumCounters];
  tally_t      swept_q;
  index_t      index_q, swept_index_q;
  logic        first_lap_q, swept_first_lap_q;  // the RAM holds nothing yet
  logic [31:0] stored, total;
  logic        ends_lap;

  assign ends_lap = index_q == index_t'(NumCounters - 1);
  assign total    = (swept_first_lap_q ? '0 : stored) + 32'(swept_q);

  for (genvar i = 0; i < NumCounters; i++) begin : gen_tally
    tally_t events;

    assign events = tally_t'(counts_i[0][i]) + tally_t'(counts_i[1][i]);

    always_ff @(posedge clk_i) begin
      if (rst_i) tallies_q[i] <= '0;
      else if (index_q == index_t'(i)) tallies_q[i] <= events;
      else tallies_q[i] <= tallies_q[i] + events;
    end
  end

  always_ff @(posedge clk_i) begin
    index_q           <= rst_i || ends_lap ? '0 : index_q + 1'b1;
    first_lap_q       <= rst_i || (first_lap_q && !ends_lap);
    swept_index_q     <= index_q;
    swept_first_lap_q <= first_lap_q;
    swept_q           <= tallies_q[index_q];
  end

  gw_ram #(.T(logic [31:0]), .Depth(NumCounters)) u_values (
    .clk_i,
    .we_i   (1'b1),
    .waddr_i(swept_index_q),
    .wdata_i(total),
    .re_i   (1'b1),
    .raddr_i(index_q),
    .rdata_o(stored)
  );

  logic                  reading_q, exists, answers;
  logic [ReadIndexW-1:0] wanted_q;

  assign exists  = wanted_q < ReadIndexW'(NumCounters);
  assign answers = reading_q && (!exists || index_t'(wanted_q) == swept_index_q);

  always_ff @(posedge clk_i) begin
    reading_q   <= !rst_i && (read_i || (reading_q && !answers));
    read_done_o <= !rst_i && answers;
    if (read_i) wanted_q <= read_index_i;
    if (answers) read_value_o <= exists ? total : '0;
  end
endmodule
