// The chain of lookup stages, from parsed packets to a queue of jobs for the egress.
//
// The order is ingress ACL, main table, egress rules, egress ACL. The main table has Stages stages
// that hold the same rules. A frame that visits no more of its groups than that takes one cycle in
// each; the last stage loops for any further ones. Every other table is one stage that loops.
module gw_flow_match import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter int unsigned KeyW           = OuterKeyW,
  parameter int unsigned ExactWays      = 4,
  parameter int unsigned Rows           = 64,
  parameter int unsigned WildcardWays   = 16,
  parameter int unsigned Steps          = 512,
  parameter int unsigned Stages         = 1,
  parameter int unsigned Meters         = 4,
  parameter int unsigned SideRows       = 0,
  parameter int unsigned SideWildcards  = 0,
  parameter int unsigned SideSteps      = 0,
  parameter bit          ParallelSearch = 1'b0,
  parameter int unsigned QueueDepth     = 1
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic               tick_i,
  input  logic [1:0][31:0]   acl_groups_i,
  input  command_t           command_i,
  input  logic [RecordW-1:0] record_i,
  input  logic [KeyW-1:0]    entry_key_i,
  output count_t             count_o,
  input  logic               in_valid_i,
  output logic               in_ready_o,
  input  packet_t            packet_i,
  output logic               out_valid_o,
  input  logic               out_ready_i,
  output job_t               job_o
);
  localparam int unsigned FirstMain = SideWildcards != 0 ? 1 : 0;
  localparam int unsigned LastMain = FirstMain + Stages - 1;
  localparam int unsigned Length = SideWildcards != 0 ? Stages + 3 : Stages;

  function automatic table_id_e table_at(int unsigned stage);
    if (stage + 1 == FirstMain) return TableIdIngressAcl;
    if (stage <= LastMain) return TableIdMain;
    return stage == LastMain + 1 ? TableIdEgress : TableIdEgressAcl;
  endfunction

  packet_t packets[Length+1];
  count_t counts[Length];
  logic [Length:0] valid, ready;
  table_id_e read_table_q;

  assign packets[0] = packet_i;
  assign valid[0]   = in_valid_i;
  assign in_ready_o = ready[0];

  for (genvar s = 0; s < Length; s++) begin : gen_stage
    localparam table_id_e Table = table_at(s);
    localparam bit IsMain = Table == TableIdMain;

    packet_t queued;
    logic queued_valid, queued_ready;

    gw_flow_queue #(.T(packet_t), .Depth(ParallelSearch ? 2 : 1)) u_queue (
      .clk_i,
      .rst_i,
      .in_valid_i (valid[s]),
      .in_ready_o (ready[s]),
      .in_data_i  (packets[s]),
      .out_valid_o(queued_valid),
      .out_ready_i(queued_ready),
      .out_data_o (queued)
    );

    gw_flow_stage #(
      .Table         (Table),
      .KeyW          (KeyW),
      .ExactWays     (IsMain ? ExactWays : SideWays),
      .Rows          (IsMain ? Rows : SideRows),
      .WildcardWays  (IsMain ? WildcardWays : SideWildcards),
      .Steps         (IsMain ? Steps : SideSteps),
      .Meters        (Meters),
      .ParallelSearch(ParallelSearch),
      .Loop          (!IsMain || s == LastMain)
    ) u_stage (
      .*,
      .acl_groups_i(acl_groups_i[Table==TableIdEgressAcl]),
      .command_i   (command_for(Table, command_i)),
      .count_o     (counts[s]),
      .in_valid_i  (queued_valid),
      .in_ready_o  (queued_ready),
      .in_packet_i (queued),
      .out_valid_o (valid[s+1]),
      .out_ready_i (ready[s+1]),
      .out_packet_o(packets[s+1])
    );
  end

  always_ff @(posedge clk_i) read_table_q <= command_i.target;

  always_comb begin
    count_o = '0;
    for (int unsigned s = 0; s < Length; s++) begin
      if (Length == 1 || table_at(s) == read_table_q) begin
        count_o.frames += counts[s].frames;
        count_o.bytes += counts[s].bytes;
      end
    end
  end

  // While a long frame leaves, the short ones that arrive wait here, so that neither side idles.
  gw_flow_queue #(.T(job_t), .Depth(QueueDepth)) u_jobs (
    .clk_i,
    .rst_i,
    .in_valid_i(valid[Length]),
    .in_ready_o(ready[Length]),
    .in_data_i ({packets[Length].frame, packets[Length].verdict}),
    .out_valid_o,
    .out_ready_i,
    .out_data_o(job_o)
  );
endmodule
