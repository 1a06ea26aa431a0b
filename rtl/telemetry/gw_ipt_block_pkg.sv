// The telemetry block of docs/ipt.md, with the first byte on the wire in the top bits.
package gw_ipt_block_pkg;
  import gw_flow_pkg::pos_t;
  import gw_flow_wire_pkg::word_t;

  localparam pos_t MarkerBytes = 8;
  localparam pos_t HeadBytes = 24;
  localparam pos_t RecordBytes = 40;
  localparam int unsigned HeadWords = 12;
  localparam int unsigned RecordWords = 20;

  localparam logic [3:0] ShimType = 4'd1;
  localparam logic [3:0] BlockVersion = 4'd2;
  localparam word_t Instructions = 16'hfd01;
  // The shim's length and the hop length count four bytes as one.
  localparam logic [7:0] EmptyLength = 8'd3;
  localparam logic [7:0] HopLength = 8'd10;
  localparam int unsigned MaxRecords = 25;
  localparam logic [7:0] FullLength = EmptyLength + 8'(MaxRecords) * HopLength;

  // All of a block that stands before its records.
  typedef struct packed {
    logic [63:0] marker;
    logic [3:0]  shim_type;
    logic [1:0]  next_protocol_type;
    logic [1:0]  shim_reserved;
    logic [7:0]  length;
    word_t       shim_spare;
    logic [3:0]  version;
    logic        discard;
    logic        hop_limit_exceeded;
    logic        mtu_exceeded;
    logic [11:0] reserved;
    logic [4:0]  hop_length;
    logic [7:0]  remaining_hops;
    word_t       instructions;
    word_t       domain_id;
    word_t       domain_instructions;
    logic        escape;
    logic [14:0] domain_flags;
  } head_t;

  // A record but for its last two words, which are reserved and the complement.
  typedef struct packed {
    logic [31:0] node;
    word_t       ingress_port;
    word_t       egress_port;
    logic [31:0] latency_ns;
    logic [7:0]  queue_id;
    logic [23:0] queue_bytes;
    logic [63:0] ingress_ns;
    logic [63:0] egress_ns;
    logic [31:0] utilisation;
  } measurements_t;

  function automatic head_t new_head(logic [63:0] marker, logic [4:0] hops);
    head_t head = '0;
    head.marker         = marker;
    head.shim_type      = ShimType;
    head.length         = EmptyLength;
    head.version        = BlockVersion;
    head.hop_length     = 5'(HopLength);
    head.remaining_hops = 8'(hops);
    head.instructions   = Instructions;
    return head;
  endfunction

  function automatic logic is_well_formed(head_t head);
    logic has_whole_records = 1'b0;
    for (int unsigned records = 0; records <= MaxRecords; records++) begin
      has_whole_records |= head.length == EmptyLength + 8'(records) * HopLength;
    end
    return has_whole_records && head.shim_type == ShimType && head.next_protocol_type == '0
        && head.version == BlockVersion && head.hop_length == 5'(HopLength)
        && head.instructions == Instructions && head.domain_instructions == '0;
  endfunction

  function automatic logic has_hops_left(head_t head);
    return head.remaining_hops != '0 && head.length != FullLength;
  endfunction

  // Never less than the head, whatever the length says.
  function automatic pos_t block_bytes(head_t head);
    if (head.length < EmptyLength) return HeadBytes;
    return HeadBytes + pos_t'({head.length - EmptyLength, 2'b00});
  endfunction

  // A record adds nothing to a checksum, so this is the sum of the whole block.
  function automatic word_t head_sum(head_t head);
    logic [31:0] sum = '0;
    for (int unsigned i = 0; i < HeadWords; i++) sum += 32'(head[16*i+:16]);
    return gw_flow_wire_pkg::fold_sum(sum);
  endfunction
endpackage
