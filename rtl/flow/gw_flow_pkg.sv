// What the parts of the flow pipeline hand to each other.
package gw_flow_pkg;
  import gw_flow_abi_pkg::*;
  import gw_flow_wire_pkg::*;

  localparam int unsigned MaxFrame = 9216;
  localparam int unsigned MaxPorts = 16;
  localparam int unsigned MaxLookups = 8;
  localparam int unsigned MaxExtensions = 2;
  localparam int unsigned TemplateBytes = 128;
  localparam int unsigned UserW = 64;

  localparam int unsigned FrameKeyW = 160;
  localparam int unsigned LayerKeyW = 544;
  localparam int unsigned OuterKeyW = FrameKeyW + LayerKeyW;
  localparam int unsigned FullKeyW = OuterKeyW + LayerKeyW;
  localparam int unsigned RecordW = 512;

  localparam int unsigned OutcomeCounters = 256;
  localparam int unsigned SideWays = 4;  // the exact ways of each table but the main one

  typedef logic [13:0] pos_t;  // a place or a length in a frame; no parsed header lies deeper
  typedef logic [4:0] port_t;
  typedef logic [15:0] index_t;

  // ---- Parsing

  // Only a switch around the pipeline makes any but the first.
  typedef enum logic [1:0] {
    OriginWire,
    OriginProbe,   // software gets no copy of it
    OriginReport,  // it is already bound for a port, and meets only the egress tables
    OriginVoid     // it only keeps its place in the order, and nothing counts it
  } origin_e;

  typedef struct packed {
    logic    valid;
    logic    last;
    logic    error;
    origin_e origin;
    port_t   port;
    pos_t    index;   // counts beats
    pos_t    length;  // bytes so far, this beat included
  } beat_t;

  // One layer of headers, as the frame now stands. The body, which is all that follows the
  // Ethernet header, stays in the frame buffer, and these fields are laid over it on the way out.
  typedef struct packed {
    link_t        link;
    logic [1:0]   tags;
    pos_t         body_offset;
    pos_t         body_length;
    pos_t         ip_header_length;  // with options or extension headers
    logic         ipv4;
    logic         ipv6;
    logic         fragment_header;
    logic         source_routed;     // ip_dst is not the address that the L4 checksum covers
    logic         tcp;
    logic         udp;
    logic         icmp;
    logic         icmp6;
    logic [127:0] ip_src;
    logic [127:0] ip_dst;
    logic [19:0]  flow_label;
    word_t        fragment;
    logic [7:0]   protocol;
    logic [7:0]   tos;
    logic [7:0]   ttl;
    word_t        ip_checksum;
    word_t        port_src;
    word_t        port_dst;
    logic [7:0]   tcp_flags;
    word_t        l4_checksum;
  } layer_t;

  // A layer, and what only the parser needs to know of it.
  typedef struct packed {
    layer_t layer;
    pos_t   bound;  // the end of the packet around the layer
    word_t  ether_type;
    pos_t   l4_offset;
    pos_t   ip_end;
    logic   is_fragment;
    logic   later_fragment;
    logic   fills_packet;  // the UDP length, or STT's, accounts for the rest of the IP packet
  } parsed_t;

  typedef struct packed {
    tunnel_kind_e kind;
    logic [63:0]  id;
    stt_tag_t     stt_tag;
    drop_cause_e  fault;  // why it must not be decapsulated
  } tunnel_t;

  // ---- Matching

  typedef struct packed {
    port_t       port;
    pos_t        length;  // as received
    word_t       hash;
    logic        is_probe;
    logic        marked;
    logic [31:0] mark;
    layer_t      outer;
  } frame_t;

  typedef struct packed {
    tunnel_kind_e kind;
    index_t       index;
    logic [6:0]   words;
    word_t        ip_sum;
    logic         has_tag;
    logic         ipv6;
    logic         entropy;
  } encap_t;

  // What becomes of one copy. Every frame ends in exactly one verdict with `last`.
  typedef struct packed {
    fate_e       fate;
    index_t      target;
    drop_cause_e cause;
    logic        last;
    encap_t      encap;
  } verdict_t;

  // What ACLs match: the headers as received, and the mark from before the ACL's own actions.
  typedef struct packed {
    layer_t       outer;
    tunnel_kind_e tunnel;
    logic [31:0]  mark;
    logic [4:0]   group;
    drop_cause_e  fault;  // holds the drop back until every group has been searched
  } acl_t;

  // A frame, or a copy of one, between lookups. FateJump stands until the main table decides.
  typedef struct packed {
    frame_t      frame;
    verdict_t    verdict;
    tunnel_t     tunnel;
    layer_t      inner;
    logic [31:0] meta;
    logic [7:0]  group;
    logic [2:0]  jumps;
    acl_t        acl;
    logic        pending;  // it wants a lookup in the stage that it is in
  } packet_t;

  typedef struct packed {
    logic        hit;
    logic [63:0] rank;  // the lowest wins
    index_t      first_step;
  } match_t;

  // ---- Egress

  typedef struct packed {
    frame_t   frame;
    verdict_t verdict;
  } job_t;

  typedef struct packed {
    job_t     job;
    pos_t     length;  // as it leaves
    stt_tag_t stt_tag;
  } copy_t;

  typedef struct packed {
    logic [31:0] mark;
    index_t      queue_number;
    logic [5:0]  reserved;
    logic        queued;
    logic        marked;
    logic [7:0]  ingress_port;
  } user_t;

  // Where a copy goes, and the checksum over its payload that it may need.
  typedef struct packed {
    logic       to_software;
    port_t      channel;  // a port, or the number after the last port for LACP
    user_t      user;
    logic       summed;
    logic       over_udp;
    logic [5:0] checksum_word;
    word_t      checksum;
  } label_t;

  // A word of the tunnel header that differs from frame to frame.
  typedef struct packed {
    logic [5:0] position;
    word_t      value;
  } patch_t;
  localparam int unsigned Patches = 6;

  // How to assemble one copy: tunnel header, Ethernet header, body. Places count 16-bit words.
  typedef struct packed {
    logic [6:0]           link_start;
    logic [6:0]           body_start;
    pos_t                 l4_start;
    patch_t [Patches-1:0] patches;
    layer_t               layer;
    label_t               label;       // its checksum is the part that the bytes do not give
    pos_t                 sum_start;   // in bytes
    pos_t                 length;      // in bytes
  } layout_t;

  typedef struct packed {
    logic               sends;
    logic               last;
    pos_t               stored_length;
    logic signed [14:0] shift;  // from a body byte's place in the copy to its place in the frame
    index_t             template_index;
    layout_t            layout;
  } plan_t;

  // What a verdict came to. Outcomes keep the order of the frames, and of the copies for ports.
  typedef struct packed {
    logic for_port;
    logic withheld;  // a probe's copy for software
    logic last;      // of its frame
  } outcome_t;

  // ---- Control

  // At most one of the flags is set, for one cycle.
  typedef struct packed {
    logic       sweep;
    logic       write_mask;
    logic       write_entry;
    logic       write_step;
    logic       write_template;
    logic       write_meter;
    logic       read_counter;
    table_id_e  target;
    logic [7:0] way;
    index_t     index;
    // By table, those that stand still in this cycle. It has its own flip-flops, because it ends in
    // thousands of clock enables.
    logic [2**$bits(table_id_e)-1:0] pauses;
  } command_t;

  typedef struct packed {
    logic [63:0] bytes;
    logic [63:0] frames;
  } count_t;

  typedef struct packed {
    logic  verify_checksums;
    word_t vxlan_port;
    word_t geneve_port;
  } tunnel_settings_t;

  typedef struct packed {
    logic [47:0]         mac;
    word_t               mtu;
    logic                promiscuous;
    logic                all_multicast;
    logic                bond_hashes;
    logic [MaxPorts-1:0] bond_members;
  } port_settings_t;

  function automatic verdict_t final_verdict(fate_e fate);
    return '{fate: fate, target: '0, cause: DropCauseNone, last: 1'b1, encap: '0};
  endfunction

  function automatic verdict_t drop_verdict(drop_cause_e cause);
    return '{fate: FateDrop, target: '0, cause: cause, last: 1'b1, encap: '0};
  endfunction

  function automatic logic is_acl(table_id_e table_id);
    return table_id inside {TableIdIngressAcl, TableIdEgressAcl};
  endfunction

  function automatic logic [4:0] lowest_group(logic [31:0] groups);
    logic [4:0] group = '0;
    for (int g = $bits(groups) - 1; g >= 0; g--) begin
      if (groups[g]) group = 5'(g);
    end
    return group;
  endfunction

  // A command as one table sees it.
  function automatic command_t command_for(table_id_e table_id, command_t command);
    command_t seen = command.sweep || command.target == table_id ? command : '0;
    seen.pauses = command.pauses;
    return seen;
  endfunction

  function automatic pos_t link_length(logic [1:0] tags);
    return pos_t'(EthBytes) + pos_t'(TagBytes) * pos_t'(tags);
  endfunction

  function automatic pos_t beats_of(pos_t length, int unsigned beat_bytes);
    return pos_t'((32'(length) + beat_bytes - 1) / beat_bytes);
  endfunction

  function automatic link_t without_first_tag(link_t link);
    link_t popped = link;
    {popped.type0, popped.tci0} = {link.type1, link.tci1};
    {popped.type1, popped.tci1} = {link.type2, link.tci2};
    popped.type2 = link.type3;
    return popped;
  endfunction
endpackage
