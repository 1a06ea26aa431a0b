// Executes one atomic request on a native-order 64-bit integer in host memory. The receive side
// writes nothing else meanwhile, so it is atomic among all QPs. The request holds until done_o.
module gw_atomic_unit (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        valid_i,
  input  logic        is_fetch_add_i,
  input  logic [63:0] swap_or_add_i,
  input  logic [63:0] compare_i,
  output logic        done_o,  // until taken_i
  input  logic        taken_i,
  output logic        failed_o,
  output logic        found_o,  // a pulse, with the value that was there
  output logic [63:0] original_o,
  output logic        fetch_valid_o,
  input  logic        fetch_ready_i,
  input  logic        fetched_valid_i,
  output logic        fetched_ready_o,
  input  logic [63:0] fetched_data_i,
  input  logic        fetched_error_i,
  output logic        store_valid_o,
  input  logic        store_ready_i,
  output logic [63:0] store_data_o,
  input  logic        stored_valid_i,
  input  logic        stored_error_i
);
  typedef enum logic [2:0] {
    Idle,
    Fetch,
    AwaitValue,
    Compute,
    Store,
    AwaitStore,
    Done
  } phase_e;

  phase_e phase_q;
  logic   changes;

  assign fetch_valid_o   = phase_q == Fetch;
  assign fetched_ready_o = phase_q == AwaitValue;
  assign found_o         = phase_q == Compute;
  assign store_valid_o   = phase_q == Store;
  assign done_o          = phase_q == Done;
  assign changes         = !failed_o && (is_fetch_add_i || original_o == compare_i);

  always_ff @(posedge clk_i) begin
    unique case (phase_q)
      Idle:       if (valid_i) phase_q <= Fetch;
      Fetch:      if (fetch_ready_i) phase_q <= AwaitValue;
      AwaitValue: if (fetched_valid_i) phase_q <= Compute;
      Compute:    phase_q <= changes ? Store : Done;
      Store:      if (store_ready_i) phase_q <= AwaitStore;
      AwaitStore: if (stored_valid_i) phase_q <= Done;
      default:    if (taken_i) phase_q <= Idle;
    endcase
    if (rst_i) phase_q <= Idle;
  end

  always_ff @(posedge clk_i) begin
    if (phase_q == AwaitValue) {original_o, failed_o} <= {fetched_data_i, fetched_error_i};
    if (phase_q == AwaitStore) failed_o <= stored_error_i;
    if (phase_q == Compute) store_data_o <= (is_fetch_add_i ? original_o : '0) + swap_or_add_i;
  end
endmodule
