// Checks a fetched send WQE: its form, the key of each entry and its total length. It gives the
// entries as spans, then the verdict. An answer's source passes as a WQE of one entry.
// One entry per cycle, in order; the outputs cannot stall.
module gw_wqe_check
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumRegions = 16
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  setup_t        setup_i,
  input  windows_t      windows_i,
  input  logic          wqe_valid_i,
  output logic          wqe_ready_o,
  input  logic [1023:0] wqe_i,
  input  logic          wqe_error_i,
  input  origin_t       origin_i,
  output fields_t       fields_o,  // with wqe_ready_o
  output logic          span_valid_o,
  output span_t         span_o,
  output logic          checked_valid_o,
  output checked_wqe_t  checked_o
);
  localparam int unsigned EntriesOffset = 64;  // in bytes; inline data lies there instead
  localparam int unsigned MaxInline     = 64;
  localparam int unsigned EntryIndexW   = $clog2(MaxSge);
  localparam int unsigned TotalW        = 32 + EntryIndexW;

  typedef struct packed {
    checked_wqe_t wqe;
    span_t        span;  // with the position that inline data would have
  } tag_t;

  // ---- Walking the entries

  send_header_t               header;
  address_vector_t            vector;
  gather_entry_t [MaxSge-1:0] entries;
  gather_entry_t              entry;
  logic [EntryIndexW-1:0]     entry_index_q;
  wr_opcode_e                 verb;
  logic                       is_malformed, is_last_entry;
  region_query_t              query;
  tag_t                       tag;

  assign {entries, vector, header} = wqe_i;

  assign entry = entries[entry_index_q];
  assign verb  = wr_opcode_e'(header.opcode);

  always_comb begin
    if (header.opcode > 8'(WrOpcodeSendWithInv)) is_malformed = 1'b1;
    else if (is_local_verb(verb)) is_malformed = 1'b0;
    else if (header.is_inline)
      is_malformed = header.inline_length > 8'(MaxInline) || awaits_data(verb);
    else is_malformed = header.num_sge > 8'(MaxSge);
  end

  assign is_last_entry = origin_i.is_answer || header.is_inline || &entry_index_q
      || header.num_sge[EntryIndexW:0] <= {1'b0, entry_index_q} + 1'b1;
  assign wqe_ready_o = wqe_valid_i && is_last_entry;

  assign fields_o = '{
    address:    origin_i.is_answer ? origin_i.source.address : header.remote_address,
    key:        origin_i.is_answer ? origin_i.source.key : header.remote_key,
    length:     '0,
    immediate:  header.immediate,
    remote_qpn: header.remote_qpn,
    segment:    vector
  };

  always_comb begin
    query = '{
      key:       entry.lkey,
      address:   entry.address,
      length:    entry.length,
      pd:        origin_i.pd,
      access:    '0,
      is_remote: origin_i.is_answer,
      qpn:       origin_i.qpn
    };
    if (awaits_data(verb)) query.access = 8'(AccessLocalWrite);

    tag.wqe.message = '{
      status:        WcStatusSuccess,
      verb:          verb,
      signaled:      header.signaled,
      solicited:     header.solicited,
      fence:         header.fence,
      entries:       header.num_sge[EntryIndexW:0],
      length:        '0,
      uses_window:   1'b0,
      names_a_gid:   vector.sgid_index < 8'(NumGids),
      own_gid_index: gid_index_t'(vector.sgid_index),
      peer_is_ipv4:  is_ipv4_gid(gid_from_record(vector.dgid))
    };
    if (wqe_error_i) tag.wqe.message.status = WcStatusFatalErr;
    else if (is_malformed) tag.wqe.message.status = WcStatusLocQpOpErr;

    tag.wqe.is_inline = header.is_inline;
    tag.wqe.page      = origin_i.source.address[63:PageShift];

    tag.span.position = position_t'(origin_i.source.address[PageShift-1:0]) | EntriesOffset;
    tag.span.last     = is_last_entry;
    if (is_local_verb(verb)) tag.span.length = '0;
    else if (header.is_inline) tag.span.length = 32'(header.inline_length);
    else tag.span.length = header.num_sge == '0 ? '0 : entry.length;

    if (origin_i.is_answer) begin
      {query.address, query.key, query.length} = origin_i.source;
      query.access           = 8'(AccessRemoteRead);
      tag.wqe.message.status = WcStatusSuccess;
      tag.wqe.message.verb   = WrOpcodeSend;  // cut into packets like one
      tag.wqe.is_inline      = 1'b0;
      tag.span.length        = origin_i.source.length;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) entry_index_q <= '0;
    else if (wqe_valid_i) entry_index_q <= is_last_entry ? '0 : entry_index_q + 1'b1;
  end

  // ---- Keys and the sum of the lengths

  tag_t              checked;
  logic              key_allows, names_window, entry_is_good;
  position_t         position;
  checked_wqe_t      wqe_q;
  logic [TotalW-1:0] total_q;
  logic              keys_allow_q, starts_wqe_q;

  gw_region_check #(.NumRegions(NumRegions), .tag_t(tag_t)) u_region_check (
    .clk_i,
    .rst_i,
    .set_region_i(setup_i.set_region),
    .region_i    (setup_i.region),
    .windows_i,
    .names_window_o(names_window),
    .valid_i       (wqe_valid_i),
    .query_i       (query),
    .tag_i         (tag),
    .valid_o       (span_valid_o),
    .allowed_o     (key_allows),
    .position_o    (position),
    .tag_o         (checked)
  );

  assign entry_is_good = key_allows || checked.wqe.is_inline || checked.span.length == '0;

  always_comb begin
    span_o = checked.span;
    if (!checked.wqe.is_inline) span_o.position = position;
  end

  always_ff @(posedge clk_i) begin
    if (span_valid_o) begin
      wqe_q        <= checked.wqe;
      total_q      <= (starts_wqe_q ? '0 : total_q) + TotalW'(span_o.length);
      keys_allow_q <= (starts_wqe_q || keys_allow_q) && entry_is_good;

      wqe_q.message.uses_window <= names_window && checked.span.length != '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      starts_wqe_q    <= 1'b1;
      checked_valid_o <= 1'b0;
    end else begin
      if (span_valid_o) starts_wqe_q <= span_o.last;
      checked_valid_o <= span_valid_o && span_o.last;
    end
  end

  always_comb begin
    checked_o                = wqe_q;
    checked_o.message.length = 32'(total_q);
    if (wqe_q.message.status == WcStatusSuccess) begin
      if (total_q > TotalW'(MaxMessageLength)) checked_o.message.status = WcStatusLocLenErr;
      else if (is_atomic_verb(wqe_q.message.verb) && total_q != TotalW'(AtomicBytes))
        checked_o.message.status = WcStatusLocLenErr;
      else if (!keys_allow_q) checked_o.message.status = WcStatusLocProtErr;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, header};
endmodule
