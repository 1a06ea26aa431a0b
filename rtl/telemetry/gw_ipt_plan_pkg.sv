// What the parts of gw_ipt hand to each other.
package gw_ipt_plan_pkg;
  import gw_flow_pkg::pos_t;
  import gw_flow_pkg::port_t;
  import gw_flow_wire_pkg::word_t;
  import gw_ipt_pkg::*;
  import gw_ipt_block_pkg::head_t;
  import gw_ipt_edit_pkg::*;

  // ---- Stores

  typedef struct packed {
    logic write;
    logic commit;
    pos_t kept_bytes;
  } store_write_t;

  typedef struct packed {
    logic         has_room;  // for the beat that is offered
    ipt_pointer_t base;
  } store_state_t;

  // ---- Before the pipeline

  // What is kept of a traced frame, beside its bytes, while it is in the pipeline.
  typedef struct packed {
    carrier_t carrier;
    head_t    head;
    pos_t     length;
    pos_t     cut_at;   // where its report ends
    word_t    cut_sum;  // see gw_ipt_cut_sum
  } trace_t;

  typedef struct packed {
    ipt_tag_t tag;
    port_t    port;
    logic     error;
    logic     malformed;
  } bare_label_t;

  typedef struct packed {
    trace_t       trace;
    carrier_t     inner;
    word_t        inner_sum;
    logic         has_block;
    ipt_pointer_t base;
    bare_label_t  label;
  } arrival_t;

  // ---- Behind the pipeline

  // What the roles of its ports and its mark mean for a copy.
  typedef struct packed {
    logic stays_inside;  // it leaves by a transit port
    logic goes_on;       // and no rule ends its trace
    logic is_sampled;
    logic is_inline;
  } duty_t;

  typedef struct packed {
    carrier_t     carrier;
    pos_t         length;
    pos_t         longest;       // frame that its port can send with these tags
    pos_t         cut_at;        // where a probe of it ends
    word_t        cut_sum;
    logic         has_marker;
    logic         matches_bare;  // each of its bytes is as the pipeline got it
    duty_t        duty;
    ipt_tag_t     tag;
    ipt_pointer_t base;
  } stored_copy_t;

  // The frames that can be made of a copy and its trace.
  typedef enum logic [2:0] {
    StepData,       // the copy, behind an escape block if it needs one
    StepInline,     // the copy with a new block
    StepClone,      // the copy, truncated, with a new block
    StepPutBack,    // the copy with the trace's block
    StepUnchanged,  // the trace as it arrived
    StepReport      // the trace as it arrived, truncated
  } step_e;

  typedef struct packed {
    step_e      step;
    logic       escapes;
    ipt_entry_t entry;  // without its own lengths and places
  } order_t;

  typedef struct packed {
    splice_t    splice;
    ipt_entry_t entry;
    carrier_t   carrier;  // of the source
    logic       has_block;
    logic       is_resized;
    growth_t    growth;
    word_t      added;    // to the payload's sum, apart from the new head
  } frame_layout_t;
endpackage
