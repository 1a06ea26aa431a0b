// Keeps each QP's two current scatter lists: that of its receive WQE, and that of the READ or
// atomic being answered. A list is read from host memory once, for its message's first packet.
module gw_scatter_lists
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter  int unsigned NumQps = 16,
  localparam int unsigned EntryW = $clog2(MaxSge)
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  slot_t                      slot_i,
  input  logic                       open_i,
  input  replay_t                    replay_i,  // holds from the cycle after open_i
  output logic                       opened_o,  // a pulse
  output logic                       is_unreadable_o,
  input  logic [EntryW-1:0]          entry_index_i,
  output gather_entry_t              entry_o,   // one cycle later
  output logic                       fetch_valid_o,
  input  logic                       fetch_ready_i,
  output dma_range_t                 fetch_o,
  input  logic                       fetched_valid_i,
  output logic                       fetched_ready_o,
  input  gather_entry_t [MaxSge-1:0] fetched_entries_i,
  input  logic                       fetched_error_i
);
  localparam int unsigned Slots = NumQps + 1;
  localparam int unsigned SlotW = $clog2(Slots);

  logic              opens_q, awaits_q, copies;
  logic [EntryW-1:0] copied_q;

  assign copies          = awaits_q && fetched_valid_i;
  assign fetched_ready_o = copies && copied_q == EntryW'(MaxSge - 1);

  always_ff @(posedge clk_i) begin
    if (opens_q) fetch_o <= range_of(replay_i.list);
    is_unreadable_o <= fetched_ready_o && fetched_error_i;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {opens_q, awaits_q, fetch_valid_o, opened_o} <= '0;
      copied_q <= '0;
    end else begin
      opens_q  <= open_i;
      opened_o <= (opens_q && replay_i.is_cached) || fetched_ready_o;
      if (fetch_ready_i) fetch_valid_o <= 1'b0;
      if (fetched_ready_o) awaits_q <= 1'b0;
      if (opens_q && !replay_i.is_cached) {fetch_valid_o, awaits_q} <= '1;
      if (copies) copied_q <= copied_q + 1'b1;
    end
  end

  gw_ram #(.T(gather_entry_t), .Depth(2 * MaxSge * Slots)) u_entries (
    .clk_i,
    .we_i   (copies),
    .waddr_i({SlotW'(slot_i), replay_i.is_read, copied_q}),
    .wdata_i(fetched_entries_i[copied_q]),
    .re_i   (1'b1),
    .raddr_i({SlotW'(slot_i), replay_i.is_read, entry_index_i}),
    .rdata_o(entry_o)
  );

  logic unused_fields;
  assign unused_fields = ^{replay_i, slot_i};
endmodule
