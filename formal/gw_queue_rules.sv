// What every queue promises, stated on its ports alone: nothing is lost, repeated, invented or
// reordered; an offer stays until it is taken; and neither side waits longer than it must.
module gw_queue_rules #(
  parameter type         T        = logic,
  parameter int unsigned Capacity = 2,  // the most items that it ever holds
  parameter int unsigned Room     = 2,  // it takes an item whenever it holds fewer than this
  parameter int unsigned Latency  = 1   // the most cycles for which the oldest item is not offered
) (
  input logic clk_i,
  input logic rst_i,
  input logic in_valid_i,
  input logic in_ready_i,
  input T     in_data_i,
  input logic out_valid_i,
  input logic out_ready_i,
  input T     out_data_i
);
  typedef logic [$clog2(Capacity + 2)-1:0] count_t;
  typedef logic [$clog2(Latency + 2)-1:0] cycles_t;

  T [Capacity:0] held_q, known;  // the oldest first
  count_t        count_q, known_count;
  cycles_t       hidden_q;
  logic          push, pop, was_refused_q, was_full_q;

  assign push        = in_valid_i && in_ready_i;
  assign pop         = out_valid_i && out_ready_i;
  assign known_count = count_q + count_t'(push);

  always_comb begin
    known = held_q;
    for (int i = 0; i <= Capacity; i++) begin
      if (count_q == count_t'(i)) known[i] = in_data_i;
    end
  end

  always_ff @(posedge clk_i) begin
    held_q        <= pop ? known >> $bits(T) : known;
    count_q       <= rst_i ? '0 : known_count - count_t'(pop);
    hidden_q      <= rst_i || out_valid_i || known_count == '0 ? '0 : hidden_q + 1'b1;
    was_refused_q <= !rst_i && out_valid_i && !out_ready_i;
    was_full_q    <= !rst_i && (was_full_q || count_q == count_t'(Capacity));
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      offers_only_what_came : assert (!out_valid_i || known_count != '0);
      offers_the_oldest : assert (!out_valid_i || out_data_i == known[0]);
      keeps_its_offer : assert (out_valid_i || !was_refused_q);
      holds_its_capacity : assert (count_q <= count_t'(Capacity));
      takes_while_it_has_room : assert (in_ready_i || count_q >= count_t'(Room));
      offers_in_time : assert (hidden_q <= cycles_t'(Latency));

      refuses_an_item : cover (in_valid_i && !in_ready_i);
      repeats_an_offer : cover (was_refused_q && pop && out_data_i != '0);
      fills_and_drains : cover (was_full_q && count_q == '0);
    end
  end
endmodule
