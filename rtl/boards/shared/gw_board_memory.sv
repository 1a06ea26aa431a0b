// Host memory in block RAM, for the core on AXI4 and for the bridge, which goes first.
//
// One burst at a time in each direction. Writes take a beat in every cycle, and reads give one in
// every other. A burst outside the memory changes nothing and ends in DECERR.
module gw_board_memory import gw_board_pkg::*; #(
  parameter int unsigned LogBytes = 16
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  logic          start_i,
  input  access_t       access_i,
  output logic [31:0]   data_o,  // in the cycle after start_i
  input  axi_request_t  axi_i,
  output axi_response_t axi_o,
  output logic          error_o
);
  localparam int unsigned RowW = LogBytes - 3;
  localparam logic [1:0] Okay = 2'b00, DecodeError = 2'b11;
  typedef logic [RowW-1:0] row_t;

  // A burst never crosses 4 KiB, so its first address tells whether it is inside.
  typedef struct packed {
    logic       open;
    logic       outside;
    logic [3:0] id;
    row_t       row;
  } burst_t;

  function automatic burst_t burst_at(logic [63:0] address, logic [3:0] id);
    return '{open: 1'b1, outside: address[63:LogBytes] != '0, id: id, row: address[3+:RowW]};
  endfunction

  burst_t      write_q, read_q;
  logic [7:0]  beats_left_q, lanes;
  logic [63:0] row_data, rdata_q;
  logic        bvalid_q, rvalid_q, fetched_q, rlast_q;
  logic        bridge_writes, writes, fetches, awready, wready, arready;
  row_t        bridge_row;

  assign bridge_row    = access_i.address[3+:RowW];
  assign bridge_writes = start_i && access_i.write;
  assign data_o        = row_data[32*access_i.address[2]+:32];

  assign awready = !write_q.open && !bvalid_q;
  assign wready  = write_q.open && !start_i;
  assign arready = !read_q.open && !fetched_q && !rvalid_q;
  assign writes  = axi_i.wvalid && wready;
  assign fetches = read_q.open && !fetched_q && (!rvalid_q || axi_i.rready) && !start_i;
  assign error_o = (bvalid_q && axi_i.bready && write_q.outside)
      || (fetched_q && rlast_q && read_q.outside);

  assign axi_o = '{
    awready: awready,
    wready: wready,
    bvalid: bvalid_q,
    bid: write_q.id,
    bresp: write_q.outside ? DecodeError : Okay,
    arready: arready,
    rvalid: rvalid_q,
    rid: read_q.id,
    rresp: read_q.outside ? DecodeError : Okay,
    rlast: rlast_q,
    rdata: rdata_q
  };

  always_ff @(posedge clk_i) begin
    if (axi_i.awvalid && awready) write_q <= burst_at(axi_i.awaddr, axi_i.awid);
    if (axi_i.bready) bvalid_q <= 1'b0;
    if (writes) begin
      write_q.row  <= write_q.row + 1'b1;
      write_q.open <= !axi_i.wlast;
      bvalid_q     <= axi_i.wlast;
    end
    if (rst_i) {write_q.open, bvalid_q} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (axi_i.arvalid && arready) begin
      read_q       <= burst_at(axi_i.araddr, axi_i.arid);
      beats_left_q <= axi_i.arlen;
    end
    if (fetches) begin
      read_q.row   <= read_q.row + 1'b1;
      read_q.open  <= beats_left_q != '0;
      rlast_q      <= beats_left_q == '0;
      beats_left_q <= beats_left_q - 1'b1;
    end
    if (fetched_q) rdata_q <= row_data;
    fetched_q <= fetches;
    rvalid_q  <= fetched_q || (rvalid_q && !axi_i.rready);
    if (rst_i) {read_q.open, fetched_q, rvalid_q} <= '0;
  end

  always_comb begin
    lanes = '0;
    if (bridge_writes) lanes[4*access_i.address[2]+:4] = access_i.keep;
    else if (writes && !write_q.outside) lanes = axi_i.wstrb;
  end

  for (genvar lane = 0; lane < 8; lane++) begin : gen_lane
    gw_ram #(.T(logic [7:0]), .Depth(2 ** RowW), .Forward(1'b1)) u_ram (
      .clk_i,
      .we_i   (lanes[lane]),
      .waddr_i(start_i ? bridge_row : write_q.row),
      .wdata_i(start_i ? access_i.data[8*(lane%4)+:8] : axi_i.wdata[8*lane+:8]),
      .re_i   (1'b1),
      .raddr_i(start_i ? bridge_row : read_q.row),
      .rdata_o(row_data[8*lane+:8])
    );
  end
endmodule
