// Lets two AXI4 masters share one, by turns. The master's number becomes the top bit of the ID.
//
// An address takes one cycle more, and data and responses none. Write data follows in the order of
// the addresses, so a master must not wait for the other before it finishes a burst.
module gw_axi_join #(
  parameter int unsigned IdW = 4,
  parameter type         AddressT = logic,  // an address channel's payload, without its ID
  parameter type         WriteT = logic     // the write channel's, without wlast
) (
  input  logic                clk_i,
  input  logic                rst_i,

  input  logic [1:0]          s_awvalid_i,
  output logic [1:0]          s_awready_o,
  input  logic [1:0][IdW-1:0] s_awid_i,
  input  AddressT [1:0]       s_aw_i,
  input  logic [1:0]          s_wvalid_i,
  output logic [1:0]          s_wready_o,
  input  logic [1:0]          s_wlast_i,
  input  WriteT [1:0]         s_w_i,
  output logic [1:0]          s_bvalid_o,
  input  logic [1:0]          s_bready_i,
  input  logic [1:0]          s_arvalid_i,
  output logic [1:0]          s_arready_o,
  input  logic [1:0][IdW-1:0] s_arid_i,
  input  AddressT [1:0]       s_ar_i,
  output logic [1:0]          s_rvalid_o,
  input  logic [1:0]          s_rready_i,

  output logic                m_awvalid_o,
  input  logic                m_awready_i,
  output logic [IdW:0]        m_awid_o,
  output AddressT             m_aw_o,
  output logic                m_wvalid_o,
  input  logic                m_wready_i,
  output logic                m_wlast_o,
  output WriteT               m_w_o,
  input  logic                m_bvalid_i,
  output logic                m_bready_o,
  input  logic                m_bmaster_i,  // the top bit of bid
  output logic                m_arvalid_o,
  input  logic                m_arready_i,
  output logic [IdW:0]        m_arid_o,
  output AddressT             m_ar_o,
  input  logic                m_rvalid_i,
  output logic                m_rready_o,
  input  logic                m_rmaster_i   // the top bit of rid
);
  localparam int unsigned WritesAhead = 16;  // bursts whose address has gone before their data

  typedef struct packed {
    logic [IdW:0] id;
    AddressT      address;
  } burst_t;

  // ---- Reads

  logic [1:0] read_grant;
  logic reader, read_valid, read_room;

  gw_rr_arbiter #(.N(2)) u_read_turn (
    .clk_i, .rst_i,
    .req_i  (s_arvalid_i),
    .ready_i(read_room),
    .valid_o(read_valid),
    .grant_o(read_grant),
    .index_o(reader)
  );

  gw_stream_reg #(.T(burst_t)) u_read_address (
    .clk_i, .rst_i,
    .in_valid_i (read_valid),
    .in_ready_o (read_room),
    .in_data_i  ({reader, s_arid_i[reader], s_ar_i[reader]}),
    .out_valid_o(m_arvalid_o),
    .out_ready_i(m_arready_i),
    .out_data_o ({m_arid_o, m_ar_o})
  );

  assign s_arready_o = read_room ? read_grant : '0;
  assign s_rvalid_o  = m_rvalid_i ? 2'b01 << m_rmaster_i : '0;
  assign m_rready_o  = (s_rvalid_o & s_rready_i) != '0;

  // ---- Writes

  logic [1:0] write_grant;
  logic writer, write_valid, address_room, order_room, sender, has_sender;

  gw_rr_arbiter #(.N(2)) u_write_turn (
    .clk_i, .rst_i,
    .req_i  (s_awvalid_i),
    .ready_i(address_room && order_room),
    .valid_o(write_valid),
    .grant_o(write_grant),
    .index_o(writer)
  );

  gw_stream_reg #(.T(burst_t)) u_write_address (
    .clk_i, .rst_i,
    .in_valid_i (write_valid && order_room),
    .in_ready_o (address_room),
    .in_data_i  ({writer, s_awid_i[writer], s_aw_i[writer]}),
    .out_valid_o(m_awvalid_o),
    .out_ready_i(m_awready_i),
    .out_data_o ({m_awid_o, m_aw_o})
  );

  gw_stream_fifo #(.Depth(WritesAhead)) u_write_order (
    .clk_i, .rst_i,
    .in_valid_i (write_valid && address_room),
    .in_ready_o (order_room),
    .in_data_i  (writer),
    .out_valid_o(has_sender),
    .out_ready_i(m_wvalid_o && m_wready_i && m_wlast_o),
    .out_data_o (sender)
  );

  assign s_awready_o = address_room && order_room ? write_grant : '0;
  assign m_wvalid_o  = has_sender && s_wvalid_i[sender];
  assign m_wlast_o   = s_wlast_i[sender];
  assign m_w_o       = s_w_i[sender];
  assign s_wready_o  = has_sender && m_wready_i ? 2'b01 << sender : '0;
  assign s_bvalid_o  = m_bvalid_i ? 2'b01 << m_bmaster_i : '0;
  assign m_bready_o  = (s_bvalid_o & s_bready_i) != '0;
endmodule
