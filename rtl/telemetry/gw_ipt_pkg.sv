// What In-band Path Telemetry and the switch around it hand to each other.
package gw_ipt_pkg;
  import gw_flow_pkg::pos_t;
  import gw_flow_pkg::port_t;

  // ---- Settings

  typedef struct packed {
    logic        enabled;
    logic [63:0] marker;
    logic [4:0]  max_hops;       // 1 to 25
    logic [8:0]  payload_bytes;  // 0 to 256
  } ipt_domain_t;

  typedef enum logic [1:0] {
    IptRoleEgress  = 2'd0,
    IptRoleIngress = 2'd1,
    IptRoleTransit = 2'd2
  } ipt_role_e;

  typedef struct packed {
    ipt_role_e   role;
    logic        is_inline;
    logic [31:0] ratio;  // 1 or more
  } ipt_assignment_t;

  typedef struct packed {
    logic            valid;
    logic [31:0]     mark;
    ipt_assignment_t assignment;
  } ipt_mark_role_t;

  // The headers that take a report to the collector.
  typedef struct packed {
    logic [47:0]  dst_mac;
    logic [47:0]  src_mac;
    logic         has_tag;
    logic [15:0]  tag_type;
    logic [15:0]  tag_control;
    logic         is_ipv6;
    logic [127:0] src_ip;  // IPv4 in the low bits
    logic [127:0] dst_ip;
    logic [5:0]   dscp;
    logic [7:0]   ttl;
    logic [15:0]  gre_protocol;
  } ipt_route_t;

  // ---- Frames

  // Counts the beats of a store, with one bit more than its addresses have.
  typedef logic [13:0] ipt_pointer_t;

  // Goes through the pipeline with a frame and its copies, in the place of its block.
  typedef struct packed {
    logic         traced;
    logic         is_probe;
    logic         was_cut;  // a tunnel's inner lengths were cut for the pipeline
    logic [9:0]   slot;
    ipt_pointer_t base;
  } ipt_tag_t;

  // A copy that the pipeline has made for a port.
  typedef struct packed {
    ipt_tag_t    tag;
    port_t       ingress_port;
    port_t       egress_port;
    logic        marked;
    logic [31:0] mark;
    logic        first;  // of the copies that one arrival has for ports
    logic        own;    // a report of this node's, which passes untouched
  } ipt_copy_t;

  typedef enum logic [1:0] {
    IptRefusalNone      = 2'd0,
    IptRefusalMalformed = 2'd1,
    IptRefusalMtu       = 2'd2
  } ipt_refusal_e;

  // A frame for an egress queue. A copy makes one or two.
  typedef struct packed {
    pos_t         length;
    pos_t         size;           // what it counts for in the queue: without this node's record
    pos_t         record_at;      // where it has room for this node's record, or 0
    pos_t         report_length;  // of the frame that is attached to it, or 0
    logic         is_report;      // it goes to the collector, and not on the wire
    logic         follows;        // a probe, which is refused if the frame before it is
    logic         attached;       // the report of the frame before it, which it leaves with
    logic         sampled;
    logic         skipped;
    ipt_refusal_e refusal;        // a copy that is dropped: one beat without bytes
    logic         last;           // of its copy
  } ipt_entry_t;

  // What a node knows of a frame before it leaves.
  typedef struct packed {
    logic [31:0] node;
    port_t       ingress_port;
    port_t       egress_port;
    logic [2:0]  queue_id;
    logic [31:0] bytes_ahead;
    logic [63:0] ingress_ns;
  } ipt_hop_t;
endpackage
