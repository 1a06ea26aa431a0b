// Guesses which scatter list a message that still waits in the receive buffer will need, so that
// it can be read in time. It counts each QP's messages that are announced and not yet decided. A
// wrong guess costs a read and changes nothing else.
module gw_list_forecast
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic       clk_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  logic       replays_i,
  output announced_t announced_o,
  output forecast_t  forecast_o
);
  // ---- Early

  context_t    qp;
  rq_t         rq;
  logic        has_receive_q, has_read_q;
  ring_index_t receive_index_q;

  assign qp = early_i.qp;
  assign rq = early_i.linked.rq;

  always_ff @(posedge clk_i) begin
    receive_index_q <= rq.consumer + ring_index_t'(qp.announced.sends);
    has_receive_q <= rq.exists
        && ring_index_t'(rq.producer - rq.consumer) > ring_index_t'(qp.announced.sends);
    has_read_q <=
        8'(tally_t'(qp.sender.awaited_head - qp.completer.awaited_tail)) > answers_ahead(qp);
  end

  // ---- Late

  job_t job;
  logic arrives;

  assign job = late_i.job;
  assign arrives = job.kind == JobArrival && !replays_i && !job.arrival.is_copy
      && opens_list(job.arrival.verdict, job.arrival.traits);

  always_comb begin
    announced_o = late_i.qp.announced;
    if (job.kind == JobOrder && job.order.kind == OrderClear) announced_o = '0;
    else if (job.kind == JobForecast && job.announcement.is_read) announced_o.answers += 1'b1;
    else if (job.kind == JobForecast) announced_o.sends += 1'b1;
    else if (arrives && job.arrival.traits.is_answer) announced_o.answers -= 1'b1;
    else if (arrives) announced_o.sends -= 1'b1;
  end

  assign forecast_o = '{
    is_known: late_i.qp.state inside {[QpStateRtr : QpStateSqe]}
        && (job.announcement.is_read ? has_read_q : has_receive_q),
    list: job.announcement.is_read
        ? send_list(late_i.attributes, late_i.linked.awaited.wqe_index)
        : receive_list(late_i.linked.rq, receive_index_q)
  };

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, qp, rq, job};
endmodule
