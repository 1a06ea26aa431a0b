// The control plane: the register bus, the manager, and the filters and counters that it keeps.
module gw_virtio_control import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2,
  parameter int unsigned Pairs = 2
) (
  input  logic                clk_i,
  input  logic                rst_i,
  output vnic_state_t         states_o[MaxVnics],
  output limit_t              default_limit_o,
  output logic [MaxVnics-1:0] refill_o,
  output logic                idle_o,
  output event_t              event_o,
  input  logic                all_idle_i,
  input  logic [MaxVnics-1:0] sending_i,

  input  logic                control_valid_i,
  output logic                control_ready_o,
  input  control_t            control_i,
  input  notice_t             notice_i,
  input  logic [MaxVnics-1:0] bus_errors_i,
  output logic [MaxVnics-1:0] halted_o,
  input  logic [MaxVnics-1:0] queues_busy_i,
  input  logic [MaxVnics-1:0] log_busy_i,
  input  logic [7:0]          backlog_i,
  output logic                setup_valid_o,
  input  logic                setup_ready_i,
  output setup_t              setup_o,
  input  ring_index_t         position_i,

  input  logic                arrival_valid_i,
  input  arrival_t            arrival_i,
  input  logic                frame_decided_i,
  output logic                screened_o,
  output frame_outcome_e      screening_o,
  input  logic                rx_count_i,
  input  frame_outcome_e      rx_outcome_i,
  input  logic                tx_count_valid_i,
  output logic                tx_count_ready_o,
  input  departure_t          departure_i,
  input  frame_outcome_e      tx_outcome_i,

  input  logic [17:0] s_axil_awaddr,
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
  input  logic [17:0] s_axil_araddr,
  input  logic [2:0]  s_axil_arprot,
  input  logic        s_axil_arvalid,
  output logic        s_axil_arready,
  output logic [31:0] s_axil_rdata,
  output logic [1:0]  s_axil_rresp,
  output logic        s_axil_rvalid,
  input  logic        s_axil_rready
);
  access_t access;
  block_t record, answer, old_block, new_block;
  frame_count_t count;
  vnic_result_e result;
  vnic_t vnic;
  logic [31:0] read;
  logic [4:0] index;
  logic access_valid, read_done, write_done, write_block, execute, clear_count;

  gw_virtio_registers #(.Vnics(Vnics), .Pairs(Pairs)) u_registers (
    .*,
    .states_i      (states_o),
    .idle_i        (all_idle_i),
    .access_valid_o(access_valid),
    .access_o      (access),
    .record_o      (record),
    .read_done_i   (read_done),
    .read_i        (read),
    .write_done_i  (write_done),
    .result_i      (result),
    .answer_i      (answer)
  );

  gw_virtio_manager #(.Vnics(Vnics), .Pairs(Pairs)) u_manager (
    .*,
    .access_valid_i(access_valid),
    .access_i      (access),
    .record_i      (record),
    .read_done_o   (read_done),
    .read_o        (read),
    .write_done_o  (write_done),
    .result_o      (result),
    .answer_o      (answer),
    .vnic_o        (vnic),
    .index_o       (index),
    .block_i       (old_block),
    .write_block_o (write_block),
    .block_o       (new_block),
    .execute_o     (execute),
    .count_i       (count),
    .clear_count_o (clear_count)
  );

  gw_virtio_filter #(.Vnics(Vnics)) u_filter (
    .clk_i, .arrival_i, .screened_o, .screening_o, .control_i,
    .states_i (states_o),
    .changes_i(event_o.valid || !arrival_valid_i || frame_decided_i),
    .vnic_i   (vnic),
    .block_i  (index),
    .block_o  (old_block),
    .write_i  (write_block),
    .data_i   (new_block),
    .execute_i(execute)
  );

  gw_virtio_counters #(.Vnics(Vnics)) u_counters (
    .clk_i, .rx_outcome_i, .tx_outcome_i,
    .vnic_i    (vnic),
    .outcome_i (index[3:0]),
    .count_o   (count),
    .clear_i   (clear_count),
    .rx_valid_i(rx_count_i),
    .rx_frame_i(arrival_i),
    .tx_valid_i(tx_count_valid_i),
    .tx_ready_o(tx_count_ready_o),
    .tx_frame_i(departure_i)
  );
endmodule
