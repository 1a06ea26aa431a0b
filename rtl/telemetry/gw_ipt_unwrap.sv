// Sends stored arrivals to the pipeline without their blocks, and releases their room.
//
// Latency 6, one beat per cycle. A malformed arrival is one beat without bytes.
module gw_ipt_unwrap
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
  import gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
#(
  parameter  int unsigned DataW      = 64,
  parameter  int unsigned QueueDepth = 32,
  parameter  type         UserT      = logic,
  localparam int unsigned Bytes      = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             arrival_valid_i,
  output logic             arrival_ready_o,
  input  arrival_t         arrival_i,
  input  UserT             user_i,

  output ipt_pointer_t     oldest_o,
  output logic             read_o,
  output ipt_pointer_t     read_base_o,
  output logic [15:0]      read_place_o,
  input  logic [DataW-1:0] stored_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [DataW-1:0] data_o,
  output logic [Bytes-1:0] keep_o,
  output logic             last_o,
  output bare_label_t      label_o,
  output UserT             user_o
);
  typedef struct packed {
    bare_label_t label;
    UserT        user;
  } labels_t;

  typedef struct packed {
    labels_t      labels;
    ipt_pointer_t base;
    pos_t         stored_length;
    pos_t         length;
    pos_t         block_at;
    pos_t         block_bytes;
    fixes_t       inner_fixes;
  } removal_t;

  // ---- The packet inside a probe's tunnel is made whole by its lengths

  typedef struct packed {
    removal_t removal;
    carrier_t outer;
    carrier_t inner;
    word_t    added;  // to the sum of the outer payload, apart from the inner fixes
  } halfway_t;

  function automatic fix_t moved(fix_t fix, logic wanted, pos_t removed);
    return '{valid: fix.valid && wanted, place: fix.place - removed, value: fix.value};
  endfunction

  halfway_t halfway_d, halfway;
  logic halfway_valid, halfway_ready;

  always_comb begin
    trace_t trace;
    fixes_t fixes;
    pos_t removed, outer_end;
    logic is_cut, has_transport;
    trace         = arrival_i.trace;
    is_cut        = arrival_i.label.tag.was_cut;
    removed       = arrival_i.has_block ? block_bytes(trace.head) : '0;
    outer_end     = pos_t'(trace.carrier.ip_end);
    has_transport = is_cut && is_found(arrival_i.inner, outer_end);
    fixes = fixes_after(
        arrival_i.inner, growth_t'(outer_end) - growth_t'(arrival_i.inner.ip_end),
        arrival_i.inner_sum
    );
    halfway_d.removal = '{
      labels: '{label: arrival_i.label, user: user_i},
      base: arrival_i.base,
      stored_length: trace.length,
      length: arrival_i.label.malformed ? '0 : (is_cut ? outer_end : trace.length) - removed,
      block_at: arrival_i.has_block ? trace.carrier.payload : '0,
      block_bytes: removed,
      inner_fixes: '{
        ip_length: moved(fixes.ip_length, is_cut, removed),
        ip_checksum: moved(fixes.ip_checksum, has_transport, removed),
        udp_length: moved(fixes.udp_length, has_transport, removed),
        checksum: moved(fixes.checksum, has_transport, removed)
      }
    };
    halfway_d.outer = trace.carrier;
    halfway_d.inner = arrival_i.inner;
    halfway_d.added = fold_sum(minus(head_sum(trace.head)) + (is_cut ? plus(trace.cut_sum) : '0));
  end

  gw_stream_stage #(.T(halfway_t)) u_halfway (
    .clk_i, .rst_i,
    .in_valid_i (arrival_valid_i),
    .in_ready_o (arrival_ready_o),
    .in_data_i  (halfway_d),
    .out_valid_o(halfway_valid),
    .out_ready_i(halfway_ready),
    .out_data_o (halfway)
  );

  // ---- The outer packet loses its block

  typedef struct packed {
    removal_t removal;
    fixes_t   outer_fixes;
  } unwrapping_t;

  function automatic logic [31:0] change_by(fix_t fix, word_t old);
    return fix.valid ? plus(fix.value) + minus(old) : '0;
  endfunction

  unwrapping_t job_d, job;
  logic job_valid, job_ready;

  always_comb begin
    fixes_t inner_fixes;
    logic [31:0] added;
    inner_fixes = halfway.removal.inner_fixes;
    added = plus(halfway.added) + change_by(inner_fixes.ip_length, halfway.inner.ip_length)
        + change_by(inner_fixes.ip_checksum, halfway.inner.ip_checksum)
        + change_by(inner_fixes.udp_length, halfway.inner.udp_length)
        + change_by(inner_fixes.checksum, halfway.inner.checksum);
    job_d.removal = halfway.removal;
    job_d.outer_fixes = fixes_after(
        halfway.outer, -growth_t'(halfway.removal.block_bytes), fold_sum(added)
    );
    if (halfway.removal.block_bytes == '0) job_d.outer_fixes = '0;
  end

  gw_stream_fifo #(.T(unwrapping_t), .Depth(QueueDepth)) u_jobs (
    .clk_i, .rst_i,
    .in_valid_i (halfway_valid),
    .in_ready_o (halfway_ready),
    .in_data_i  (job_d),
    .out_valid_o(job_valid),
    .out_ready_i(job_ready),
    .out_data_o (job)
  );

  splice_t splice;
  logic [15:0] unused_trace_place;

  always_comb begin
    splice             = '0;
    splice.base        = job.removal.base;
    splice.headers_end = job.removal.block_at;
    splice.head_end    = job.removal.block_at;
    splice.gap_end     = job.removal.block_at;
    splice.records_end = job.removal.block_at;
    splice.tail_at     = job.removal.block_at + job.removal.block_bytes;
    splice.length      = job.removal.length;
  end

  assign read_base_o = splice.base;

  gw_ipt_splicer #(.DataW(DataW), .Fixes(2 * FixesPerCarrier), .UserT(labels_t)) u_splicer (
    .clk_i, .rst_i, .read_o, .valid_o, .ready_i, .data_o, .keep_o, .last_o,
    .job_valid_i  (job_valid),
    .job_ready_o  (job_ready),
    .splice_i     (splice),
    .fixes_i      ({job.outer_fixes, job.removal.inner_fixes}),
    .user_i       (job.removal.labels),
    .frame_place_o(read_place_o),
    .trace_place_o(unused_trace_place),
    .frame_i      (stored_i),
    .trace_i      ('0),
    .user_o       ({label_o, user_o})
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) oldest_o <= '0;
    else if (job_valid && job_ready) begin
      oldest_o <= splice.base + beats_of(job.removal.stored_length, Bytes);
    end
  end
endmodule
