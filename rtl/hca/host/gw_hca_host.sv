// The HCA's face to its driver: registers, doorbells and commands in; completions, events, the
// interrupt and counters out.
module gw_hca_host
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_host_pkg::*;
  import gw_roce_pkg::*;
#(
  parameter bit          Multicast   = 1'b0,
  parameter int unsigned NumQps      = 16,
  parameter int unsigned NumCqs      = 16,
  parameter int unsigned NumRegions  = 16,
  parameter int unsigned NumPages    = 512,
  parameter int unsigned MaxMtu      = 4096,
  parameter int unsigned Outstanding = 16
) (
  input  logic    clk_i,
  input  logic    rst_i,
  output logic    irq_o,
  output logic    idle_o,  // holds no command, doorbell or notice
  output setup_t  setup_o,
  output port_t   port_o,
  input  counts_t counts_i,
  input  logic    window_is_used_i,
  input  logic    window_exists_i,
  input  membership_t membership_i,

  output logic      doorbell_valid_o,
  input  logic      doorbell_ready_i,
  output doorbell_t doorbell_o,

  output logic   hold_tx_o,
  input  logic   tx_idle_i,
  output logic   hold_all_o,
  input  logic   all_idle_i,
  output logic   order_valid_o,
  input  logic   order_ready_i,
  output order_t order_o,
  input  logic   order_done_i,
  input  probe_t probe_i,

  output logic                    notice_room_o,
  input  logic                    notice_push_i,
  input  notice_t                 notice_i,
  input  detail_t                 detail_i,
  input  logic                    placed_i,
  input  logic                    landed_i,
  input  landing_t                landed_landing_i,
  output logic                    store_valid_o,
  input  logic                    store_ready_i,
  output dma_range_t              store_o,
  output logic [8*StoreBytes-1:0] store_data_o,
  input  logic                    stored_valid_i,
  output logic                    stored_ready_o,
  input  logic                    stored_error_i,

  input  logic [15:0] s_axil_awaddr,
  input  logic [2:0]  s_axil_awprot,
  input  logic        s_axil_awvalid,
  output logic        s_axil_awready,
  input  logic [31:0] s_axil_wdata,
  input  logic [3:0]  s_axil_wstrb,
  input  logic        s_axil_wvalid,
  output logic        s_axil_wready,
  output logic [1:0]  s_axil_bresp,
  output logic        s_axil_bvalid,
  input  logic        s_axil_bready,
  input  logic [15:0] s_axil_araddr,
  input  logic [2:0]  s_axil_arprot,
  input  logic        s_axil_arvalid,
  output logic        s_axil_arready,
  output logic [31:0] s_axil_rdata,
  output logic [1:0]  s_axil_rresp,
  output logic        s_axil_rvalid,
  input  logic        s_axil_rready
);
  logic            command_start;
  logic [7:0]      command_opcode;
  mailbox_t        arguments;
  command_status_t command_status;
  doorbell_t       rung;
  logic            rung_valid, doorbell_room, doorbell_waits, doorbells_empty, notices_idle;
  counts_t         notifier_counts, own_counts;
  logic            queue_room, loss_valid, no_losses;
  order_t          loss;

  gw_host_registers #(
    .NumQps(NumQps), .NumCqs(NumCqs), .NumRegions(NumRegions), .NumPages(NumPages), .MaxMtu(MaxMtu),
    .Multicast(Multicast)
  ) u_registers (
    .mac_o           (port_o.mac),
    .dcqcn_o         (port_o.dcqcn),
    .command_start_o (command_start),
    .command_opcode_o(command_opcode),
    .mailbox_o       (arguments),
    .command_status_i(command_status),
    .doorbell_valid_o(rung_valid),
    .doorbell_ready_i(doorbell_room),
    .doorbell_o      (rung),
    .counts_i        ({own_counts, counts_i}),
    .*
  );

  // Doorbells rung before a command go before it, and those rung later wait here until it ends.
  gw_slack_fifo #(.T(doorbell_t), .Slack(0)) u_doorbells (
    .clk_i,
    .rst_i,
    .room_o     (doorbell_room),
    .empty_o    (doorbells_empty),
    .push_i     (rung_valid && doorbell_room),
    .in_data_i  (rung),
    .out_valid_o(doorbell_waits),
    .out_ready_i(doorbell_ready_i && !hold_all_o),
    .out_data_o (doorbell_o)
  );

  assign doorbell_valid_o = doorbell_waits && !hold_all_o;

  gw_command_unit #(
    .NumQps(NumQps), .NumCqs(NumCqs), .NumRegions(NumRegions), .NumPages(NumPages), .MaxMtu(MaxMtu),
    .Multicast(Multicast)
  ) u_commands (
    .start_i     (command_start),
    .opcode_i    (command_opcode),
    .mailbox_i   (arguments),
    .status_o    (command_status),
    .unrung_i    (doorbells_empty),
    .all_idle_i  (all_idle_i && notices_idle),
    .loss_valid_i(loss_valid && queue_room),
    .loss_i      (loss),
    .*
  );

  gw_port_tables u_port_tables (
    .clk_i,
    .rst_i,
    .set_gid_i  (setup_o.set_gid),
    .set_pkey_i (setup_o.set_pkey),
    .gid_args_i (arguments[$bits(gid_args_t)-1:0]),
    .pkey_args_i(arguments[$bits(pkey_args_t)-1:0]),
    .gids_o     (port_o.gids),
    .pkeys_o    (port_o.pkeys)
  );

  notice_t         notice;
  detail_t         detail;
  receipt_t        receipt;
  modify_qp_args_t modify_args;
  logic            notice_valid, notice_ready, is_lost, is_spoiled, queue_empty, notifier_idle;
  logic            stores_completion;

  assign is_lost     = landed_i && landed_landing_i.failed;
  assign receipt     = landed_landing_i.receipt;
  assign modify_args = arguments[$bits(modify_args)-1:0];

  gw_notice_queue #(.NumQps(NumQps)) u_notices (
    .empty_o         (queue_empty),
    .room_o          (queue_room),
    .push_i          (notice_push_i),
    .spoils_i        (is_lost && receipt.cargo inside {CargoSend, CargoWrite}),
    .spoiled_slot_i  (receipt.slot),
    .renews_i        (setup_o.modify_qp && modify_args.state == QpStateInit),
    .renewed_slot_i  (setup_o.slot),
    .out_valid_o     (notice_valid),
    .out_ready_i     (notice_ready),
    .out_notice_o    (notice),
    .out_detail_o    (detail),
    .out_is_spoiled_o(is_spoiled),
    .*
  );

  gw_notifier u_notifier (
    .create_eq_i    (setup_o.create_eq),
    .ring_args_i    (arguments[$bits(ring_args_t)-1:0]),
    .idle_o         (notifier_idle),
    .counts_o       (notifier_counts),
    .notice_valid_i (notice_valid),
    .notice_ready_o (notice_ready),
    .notice_i       (notice),
    .detail_i       (detail),
    .is_completion_o(stores_completion),
    .*
  );

  gw_lost_completions #(.NumQps(NumQps), .NumCqs(NumCqs), .Outstanding(Outstanding)) u_losses (
    .stores_i       (store_valid_o && store_ready_i),
    .is_completion_i(stores_completion),
    .slot_i         (notice.slot),
    .cq_i           (notice.cq),
    .stored_i       (stored_valid_i),
    .empty_o        (no_losses),
    .order_valid_o  (loss_valid),
    .order_o        (loss),
    .*
  );

  assign notice_room_o = queue_room && no_losses;

  always_comb begin
    own_counts                      = notifier_counts;
    own_counts[CounterRespCqeError] = notice_ready && notice.has_completion && is_spoiled;
    own_counts[CounterRxWriteRequests] = landed_i && !is_lost
        && receipt.cargo == CargoWrite && receipt.ends_message;
  end

  assign notices_idle = queue_empty && notifier_idle && no_losses;
  assign idle_o       = !command_status.busy && !rung_valid && doorbells_empty && notices_idle;

  logic unused_fields;
  assign unused_fields = ^{receipt, modify_args};
endmodule
