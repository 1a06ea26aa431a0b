// Owns the completion queues: gives each completion its entry, or loses it when the ring is full,
// and takes the doorbells and commands that concern a CQ.
module gw_cq_owner
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic         clk_i,
  input  logic [511:0] args_i,
  input  doorbell_t    early_doorbell_i,
  input  cq_t          early_cq_i,
  input  job_t         late_job_i,
  input  cq_t          late_cq_i,
  input  entry_t       entry_i,
  output cq_t          cq_o,
  output logic         is_lost_o,
  output counts_t      counts_o,
  output events_t      events_o
);
  // ---- Early. The CQ comes straight from its RAM, so there is time for one subtraction only.

  ring_index_t filled_q, polled_q;

  always_ff @(posedge clk_i) begin
    filled_q <= early_cq_i.producer - early_cq_i.consumer;
    polled_q <= early_doorbell_i.value - early_cq_i.consumer;
  end

  // ---- Late

  ring_args_t ring;
  doorbell_t  doorbell;
  logic       is_usable, is_full;

  assign ring      = args_i[$bits(ring)-1:0];
  assign doorbell  = late_job_i.doorbell;
  assign is_usable = late_cq_i.exists && !late_cq_i.is_broken;
  assign is_full   = filled_q[late_cq_i.log_size];
  assign is_lost_o = entry_i.is_valid && (!is_usable || is_full);

  always_comb begin
    cq_o     = late_cq_i;
    counts_o = '0;
    events_o = '0;

    if (late_job_i.kind == JobOrder) begin
      if (late_job_i.order.kind inside {OrderClear, OrderDestroyCq}) cq_o.exists = 1'b0;
      if (late_job_i.order.kind == OrderCreateCq) begin
        cq_o = '{exists: 1'b1, base: ring.base[63:RingShift], log_size: ring.log_size, default: '0};
      end
      if (late_job_i.order.kind == OrderLoseCompletion) begin
        cq_o.is_broken    = 1'b1;
        events_o.cq_error = is_usable;
      end
    end else if (late_job_i.kind == JobDoorbell) begin
      if (doorbell.kind == DoorbellCq && late_cq_i.exists && polled_q <= filled_q) begin
        cq_o.consumer = doorbell.value;
      end else if (doorbell.kind == DoorbellArm && late_cq_i.exists) begin
        cq_o.is_armed = 1'b1;
        cq_o.solicited_only = doorbell.value[0]
            && (late_cq_i.solicited_only || !late_cq_i.is_armed);
      end else begin
        counts_o[CounterBadDoorbell] = doorbell.kind inside {DoorbellCq, DoorbellArm, DoorbellDead};
      end
    end else if (is_lost_o) begin
      cq_o.is_broken              = 1'b1;
      counts_o[CounterCqOverflow] = 1'b1;
      events_o.cq_error           = is_usable;
    end else if (entry_i.is_valid) begin
      cq_o.producer = late_cq_i.producer + 1'b1;
      events_o.completion = late_cq_i.is_armed
          && (!late_cq_i.solicited_only || entry_i.solicited || entry_i.status != WcStatusSuccess);
      if (events_o.completion) cq_o.is_armed = 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields =
      ^{args_i, ring, early_doorbell_i, early_cq_i, late_job_i, doorbell, entry_i};
endmodule
