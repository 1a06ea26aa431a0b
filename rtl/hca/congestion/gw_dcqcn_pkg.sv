// DCQCN's units, its settings, and what it keeps of each QP. See docs/congestion.md.
package gw_dcqcn_pkg;
  localparam int unsigned FractionW      = 6;   // rates and credit count 64ths of a byte
  localparam int unsigned AlphaFractionW = 23;
  localparam int unsigned PacketOverhead = 82;  // bytes that a packet costs beside its payload

  typedef logic [23:0]             rate_t;    // for each tick
  typedef logic [AlphaFractionW:0] alpha_t;
  typedef logic [9:0]              period_t;  // in ticks, and never 0
  typedef logic [15:0]             stamp_t;   // the low bits of a tick that lies close to now
  typedef logic [7:0]              steps_t;
  typedef logic [23:0]             volume_t;  // in bytes, as are the next three
  typedef logic [12:0]             cost_t;    // of one packet
  typedef logic [16:0]             budget_t;  // of one turn, which cannot spend the largest
  typedef logic signed [23:0]      balance_t;

  typedef struct packed {
    logic       notifies;
    logic       reacts;
    logic [5:0] cnp_dscp;
    logic [2:0] cnp_priority;
    period_t    cnp_interval;
    period_t    alpha_period;
    period_t    increase_period;
    logic [3:0] gain_shift;
    steps_t     fast_recovery_steps;
    volume_t    increase_bytes;
    rate_t      line_rate;
    rate_t      min_rate;
    rate_t      additive_step;
    rate_t      hyper_step;
  } dcqcn_t;

  typedef struct packed {
    logic        owes_cnp;
    logic        has_notified;
    logic [31:0] notified_at;
  } notifier_t;

  typedef struct packed {
    logic    has_cut;        // before the first CNP, alpha is 1
    logic    is_recovering;  // from a CNP until the rate is the line's and alpha has decayed
    rate_t   rate;
    rate_t   target;
    alpha_t  alpha;
    steps_t  timer_steps;
    steps_t  byte_steps;
    volume_t bytes;
    stamp_t  alpha_due;
    stamp_t  increase_due;
  } reactor_t;

  typedef logic signed [$bits(balance_t)+FractionW-1:0] credit_t;

  typedef struct packed {
    credit_t  credit;
    balance_t claimed;     // by plans that are yet to be sent or discarded
    logic     is_filling;  // else the credit is full, or not in use
    stamp_t   refill_due;  // the first tick that has not earned its credit
  } pacer_t;

  // Leave for one packet on credit, at the QP's next place in that queue.
  typedef struct packed {
    logic request;
    logic answer;
  } permits_t;

  typedef struct packed {
    notifier_t notifier;
    reactor_t  reactor;
    pacer_t    pacer;
    permits_t  permits;
  } congestion_t;

  // What the owners of turns and packets need to know of a QP's pace.
  typedef struct packed {
    logic    is_held;  // no turn may start
    budget_t budget;   // a turn ends with the packet that exceeds it
    logic    is_slow;
    rate_t   rate;
  } pace_t;

  // When time next has something to do for a QP.
  typedef struct packed {
    logic   is_filling;
    logic   is_recovering;
    stamp_t refill_due;
    stamp_t alpha_due;
    stamp_t increase_due;
  } visit_t;

  function automatic logic has_come(stamp_t due, stamp_t now);
    return !1'((now - due) >> ($bits(stamp_t) - 1));
  endfunction

  function automatic visit_t visit_of(congestion_t qp);
    logic unused_fields = ^qp;
    return '{
      is_filling:    qp.pacer.is_filling,
      is_recovering: qp.reactor.is_recovering,
      refill_due:    qp.pacer.refill_due,
      alpha_due:     qp.reactor.alpha_due,
      increase_due:  qp.reactor.increase_due
    };
  endfunction

  function automatic stamp_t earlier(stamp_t a, stamp_t b);
    return has_come(a, b) ? a : b;
  endfunction

  function automatic stamp_t first_due(visit_t visit);
    stamp_t period_due = earlier(visit.alpha_due, visit.increase_due);
    if (!visit.is_recovering) return visit.refill_due;
    return visit.is_filling ? earlier(visit.refill_due, period_due) : period_due;
  endfunction
endpackage
