// A token bucket for each vNIC and direction, held as the debt that ticks pay off.
// admits_o is combinational. A charge counts before the tick of its cycle.
module gw_virtio_meters import gw_virtio_abi_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2
) (
  input  logic                clk_i,
  input  logic                tick_i,
  input  vnic_state_t         states_i[MaxVnics],
  input  limit_t              default_limit_i,
  input  logic [MaxVnics-1:0] refill_i,
  input  vnic_t               vnic_i,
  input  logic                receiving_i,
  input  length_t             length_i,
  output logic                admits_o,
  input  logic                charge_i
);
  localparam int unsigned FractionW = 16;
  typedef logic [24+FractionW:0] debt_t;

  debt_t debts[MaxVnics][2];
  debt_t charged;
  limit_t limit;

  function automatic limit_t limit_of(vnic_state_t state, limit_t default_limit);
    return state.has_limit ? state.limit : default_limit;
  endfunction

  assign limit    = limit_of(states_i[vnic_i], default_limit_i);
  assign charged  = debts[vnic_i][receiving_i] + debt_t'({length_i, FractionW'(0)});
  assign admits_o = limit.rate == '0 || charged <= debt_t'({limit.burst, FractionW'(0)});

  for (genvar v = 0; v < MaxVnics; v++) begin : gen_vnic
    for (genvar way = 0; way < 2; way++) begin : gen_way
      if (v < Vnics) begin : gen_bucket
        limit_t own;
        debt_t debt_q, owed, paid;

        assign own  = limit_of(states_i[v], default_limit_i);
        assign owed = charge_i && vnic_i == v && receiving_i == way ? charged : debt_q;
        assign paid = tick_i ? debt_t'(own.rate) : '0;

        always_ff @(posedge clk_i) begin
          debt_q <= refill_i[v] || own.rate == '0 || owed < paid ? '0 : owed - paid;
        end

        assign debts[v][way] = debt_q;
      end else begin : gen_absent
        assign debts[v][way] = '0;
      end
    end
  end
endmodule
