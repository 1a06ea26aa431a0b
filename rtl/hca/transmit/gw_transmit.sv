// The transmit side of the HCA's control, around the engine: plans before it decides, and headers
// afterwards. Memory windows are here too, since send WQEs bind and invalidate them.
module gw_transmit
  import gw_dma_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
#(
  parameter int unsigned NumQps      = 16,
  parameter int unsigned NumRegions  = 16,
  parameter int unsigned NumPages    = 512,
  parameter int unsigned Outstanding = 16,
  parameter bit          RunsAhead   = 1'b0
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  setup_t setup_i,
  input  port_t  port_i,
  output logic   idle_o,

  output logic          turn_room_o,
  input  logic          turn_push_i,
  input  turn_t         turn_i,
  input  source_write_t source_i,
  output logic          turn_end_valid_o,
  input  logic          turn_end_ready_i,
  output turn_end_t     turn_end_o,
  output logic          plan_valid_o,
  input  logic          plan_ready_i,
  output plan_t         plan_o,
  output logic          departure_room_o,
  input  logic          departs_i,
  input  departure_t    departure_i,

  output logic          window_is_used_o,
  output logic          window_exists_o,
  output windows_t      windows_o,
  output logic          hold_receive_o,
  input  logic          receive_is_still_i,
  input  logic          invalidates_i,
  input  window_index_t invalidated_i,
  output logic          query_valid_o,
  output region_query_t query_o,
  input  logic          answer_valid_i,
  input  logic          answer_allows_i,
  input  position_t     answer_position_i,

  output logic          fetch_valid_o,
  input  logic          fetch_ready_i,
  output dma_range_t    fetch_o,
  input  logic          fetched_valid_i,
  output logic          fetched_ready_o,
  input  logic [1023:0] fetched_data_i,
  input  logic          fetched_error_i,
  output logic          gather_valid_o,
  input  logic          gather_ready_i,
  output gather_t       gather_o,
  input  logic          gathered_valid_i,
  output logic          gathered_ready_o,
  input  logic          gathered_error_i,
  output logic          tx_valid_o,
  input  logic          tx_ready_i,
  output tx_desc_t      tx_desc_o
);
  logic    planner_idle, builder_idle, planned_valid, planned_ready, fields_ready;
  plan_t   planned;
  fields_t fields;

  assign idle_o = planner_idle && builder_idle;

  gw_tx_planner #(
    .NumQps     (NumQps),
    .NumRegions (NumRegions),
    .NumPages   (NumPages),
    .Outstanding(Outstanding),
    .RunsAhead  (RunsAhead)
  ) u_planner (
    .idle_o        (planner_idle),
    .fields_ready_i(fields_ready),
    .fields_o      (fields),
    .windows_i     (windows_o),
    .plan_valid_o  (planned_valid),
    .plan_ready_i  (planned_ready),
    .plan_o        (planned),
    .*
  );

  gw_windows #(
    .NumQps    (NumQps),
    .NumRegions(NumRegions)
  ) u_windows (
    .is_used_o        (window_is_used_o),
    .exists_o         (window_exists_o),
    .planned_valid_i  (planned_valid),
    .planned_ready_o  (planned_ready),
    .planned_i        (planned),
    .fields_i         (fields),
    .fields_taken_i   (fields_ready),
    .engine_has_room_i(departure_room_o),
    .decided_i        (departs_i && departure_i.from_plan),
    .runs_i           (departs_i && departure_i.runs_locally),
    .*
  );

  gw_header_builder #(
    .NumQps(NumQps)
  ) u_builder (
    .idle_o        (builder_idle),
    .room_o        (departure_room_o),
    .push_i        (departs_i),
    .fields_ready_o(fields_ready),
    .fields_i      (fields),
    .*
  );
endmodule
