// The share of the last whole window of 8,192 ns in which a port's wire was busy.
//
// utilisation_o follows now_ns_i without latency, however far the time jumps. 65,536 is 100%. A
// frame that starts before the last has had its time on the wire is counted after it.
module gw_ipt_utilisation import gw_flow_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic [63:0] now_ns_i,
  input  logic [39:0] byte_time_i,  // in 2^-32 ns
  input  logic        start_i,      // a frame's first beat leaves
  input  pos_t        length_i,
  output logic [16:0] utilisation_o
);
  localparam int unsigned FractionW = 32;
  localparam int unsigned WindowW = 13;
  localparam int unsigned ShareW = 16;
  localparam int unsigned AheadW = 19;  // the wire is never taken as busy for more windows
  localparam pos_t ShortestFrame = 60;
  localparam pos_t FrameOverhead = 24;  // FCS, preamble and gap

  typedef logic [FractionW+WindowW-1:0] part_t;  // of a window
  typedef logic [FractionW+WindowW:0] busy_t;    // up to a whole window

  // A time from the start of the current window.
  typedef struct packed {
    logic [AheadW-1:0] windows;
    part_t             part;
  } ahead_t;

  localparam busy_t WholeWindow = busy_t'(1) << (FractionW + WindowW);

  logic [63-WindowW:0] window_q, window, turns;
  ahead_t busy_until_q, busy_until;
  part_t idle_q, idle;  // in the current window, before busy_until
  busy_t last_busy_q, last_busy;

  assign window = now_ns_i[63:WindowW];
  assign turns  = window - window_q;

  always_comb begin
    logic [63-WindowW:0] windows;
    windows                       = $bits(windows)'(busy_until_q.windows);
    {busy_until, idle, last_busy} = {busy_until_q, idle_q, last_busy_q};
    if (turns != '0) begin
      idle = '0;
      if (windows >= turns) begin
        last_busy = WholeWindow;
        busy_until.windows -= AheadW'(turns);
      end else begin
        last_busy  = windows + 1'b1 == turns ? busy_t'(busy_until_q.part) : '0;
        busy_until = '0;
      end
      if (turns == 1) last_busy -= busy_t'(idle_q);
    end
  end

  // To the nearest, and from a tie to the even.
  localparam int unsigned DroppedW = FractionW + WindowW - ShareW;
  logic rounds_up;

  assign rounds_up = last_busy[DroppedW-1]
      && (last_busy[DroppedW] || last_busy[DroppedW-2:0] != '0);
  assign utilisation_o = last_busy[DroppedW+:ShareW+1] + (ShareW + 1)'(rounds_up);

  ahead_t now, begins;
  logic [$bits(ahead_t):0] ends;
  pos_t wire_bytes;

  assign now        = '{windows: '0, part: {now_ns_i[WindowW-1:0], FractionW'(0)}};
  assign begins     = now > busy_until ? now : busy_until;
  assign wire_bytes = (length_i < ShortestFrame ? ShortestFrame : length_i) + FrameOverhead;
  assign ends       = $bits(ends)'(begins) + $bits(ends)'(wire_bytes) * $bits(ends)'(byte_time_i);

  always_ff @(posedge clk_i) begin
    {window_q, busy_until_q, idle_q, last_busy_q} <= {window, busy_until, idle, last_busy};
    if (start_i) begin
      busy_until_q <= ends[$bits(ahead_t)] ? '1 : ends[$bits(ahead_t)-1:0];
      idle_q       <= idle + part_t'(begins - busy_until);
    end
    if (rst_i) {window_q, busy_until_q, idle_q, last_busy_q} <= '0;
  end
endmodule
