// The queues' counters, in one RAM for each part of the switch that counts. Each takes one count
// per cycle. A read needs a cycle without any, and value_o has its result in the next.
module gw_switch_counters import gw_flow_pkg::pos_t, gw_switch_abi_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned Queues = 32
) (
  input  logic                      clk_i,
  input  logic                      rst_i,
  input  write_t                    write_i,
  input  tally_t [CounterBanks-1:0] tallies_i,
  input  pos_t                      sent_bytes_i,
  input  tally_t                    read_i,
  output logic [63:0]               value_o
);
  localparam int unsigned KindW = 3;  // the bits of a counter's number within its bank
  localparam int unsigned AddrW = KindW + $clog2(Queues);

  function automatic logic [AddrW-1:0] address_of(tally_t tally);
    return {tally.counter[KindW-1:0], tally.queue[$clog2(Queues)-1:0]};
  endfunction

  logic [CounterBanks-1:0][63:0] values;

  for (genvar b = 0; b < CounterBanks; b++) begin : gen_bank
    localparam bit CountsBytes = b == 32'(QueueCounterSentBytes) >> KindW;

    logic [AddrW-1:0] address, address_q;
    pos_t amount_q;
    logic counting_q;

    assign address = address_of(read_i.valid ? read_i : tallies_i[b]);

    always_ff @(posedge clk_i) begin
      counting_q <= tallies_i[b].valid && !rst_i;
      address_q  <= address;
      amount_q   <= CountsBytes ? sent_bytes_i : pos_t'(1);
    end

    gw_ram #(.T(logic [63:0]), .Depth(2 ** AddrW), .Forward(1'b1)) u_ram (
      .clk_i,
      .we_i   (counting_q || write_i.sweep),
      .waddr_i(write_i.sweep ? write_i.index[AddrW-1:0] : address_q),
      .wdata_i(write_i.sweep ? '0 : values[b] + 64'(amount_q)),
      .re_i   (tallies_i[b].valid || read_i.valid),
      .raddr_i(address),
      .rdata_o(values[b])
    );
  end

  logic [2:0] bank;

  assign bank    = read_i.counter[KindW+:3];
  assign value_o = 32'(bank) < CounterBanks ? values[bank] : '0;
endmodule
