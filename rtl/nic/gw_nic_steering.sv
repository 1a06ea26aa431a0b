// Merges the frames for the vNICs into the back end's one stream, a frame at a time. They come from
// the vNICs' ports, and from the upcall channel if a rule gave them a vNIC's queue. Other upcalls
// pass on to software. Combinational.
module gw_nic_steering import gw_flow_pkg::*, gw_nic_abi_pkg::*; #(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Vnics = 2,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                        clk_i,
  input  logic                        rst_i,

  input  logic [Vnics-1:0]            port_valid_i,
  output logic [Vnics-1:0]            port_ready_o,
  input  logic [Vnics-1:0][DataW-1:0] port_data_i,
  input  logic [Vnics-1:0][Bytes-1:0] port_keep_i,
  input  logic [Vnics-1:0]            port_last_i,

  input  logic                        upcall_valid_i,
  output logic                        upcall_ready_o,
  input  logic [DataW-1:0]            upcall_data_i,
  input  logic [Bytes-1:0]            upcall_keep_i,
  input  logic                        upcall_last_i,
  input  user_t                       upcall_user_i,
  output logic                        software_valid_o,
  input  logic                        software_ready_i,

  output logic                        valid_o,
  input  logic                        ready_i,
  output logic [DataW-1:0]            data_o,
  output logic [Bytes-1:0]            keep_o,
  output logic                        last_o,
  output logic [3:0]                  vnic_o,
  output logic [2:0]                  pair_o
);
  localparam int unsigned Sources = Vnics + 1;  // the upcall channel is the last

  index_t queue;  // counted from the first vNIC's first
  logic is_steered, unused_user;

  assign unused_user      = ^upcall_user_i;
  assign queue            = upcall_user_i.queue_number - index_t'(NicQueueFirstVnic);
  assign is_steered       = upcall_user_i.queued && queue < index_t'(Vnics * NicQueuePerVnic);
  assign software_valid_o = upcall_valid_i && !is_steered;

  logic [Sources-1:0] offers, grant, held_q;
  logic [$clog2(Sources)-1:0] source;
  logic unused_any;

  assign offers = {upcall_valid_i && is_steered, port_valid_i};

  // A source that has begun a frame keeps asking through its gaps, and so keeps the grant.
  gw_rr_arbiter #(.N(Sources)) u_turn (
    .clk_i,
    .rst_i,
    .req_i  (offers | held_q),
    .ready_i(valid_o && ready_i && last_o),
    .valid_o(unused_any),
    .grant_o(grant),
    .index_o(source)
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) held_q <= '0;
    else if (valid_o && ready_i) held_q <= last_o ? '0 : grant;
  end

  logic [Sources-1:0][DataW-1:0] data;
  logic [Sources-1:0][Bytes-1:0] keep;
  logic [Sources-1:0] last;

  assign data = {upcall_data_i, port_data_i};
  assign keep = {upcall_keep_i, port_keep_i};
  assign last = {upcall_last_i, port_last_i};

  assign valid_o          = (offers & grant) != '0;
  assign data_o           = data[source];
  assign keep_o           = keep[source];
  assign last_o           = last[source];
  assign {vnic_o, pair_o} = grant[Vnics] ? queue[6:0] : {4'(source), 3'd0};
  assign port_ready_o     = ready_i ? grant[Vnics-1:0] : '0;
  assign upcall_ready_o   = is_steered ? ready_i && grant[Vnics] : software_ready_i;
endmodule
