// Types that the board logic shares.
package gw_board_pkg;
  import gw_board_abi_pkg::*;

  // Eight bytes of a frame without its FCS, byte 0 lowest. Only the last beat may be partial.
  typedef struct packed {
    logic        last;
    logic [2:0]  top_lane;
    logic [63:0] data;
  } beat_t;

  // The faults count with the last beat.
  typedef struct packed {
    logic  phy_error;
    logic  bad_fcs;
    beat_t beat;
  } arrival_t;

  // One cycle of the PHY's pins, at single data rate.
  typedef struct packed {
    logic       valid;
    logic       error;
    logic [7:0] data;
  } gmii_t;

  // In the order of RGMII's status nibble.
  typedef struct packed {
    logic       full_duplex;
    logic [1:0] speed;
    logic       up;
  } link_t;

  typedef struct packed {
    logic alive;
    logic link;
    logic wrong_link;
    logic traffic;
    logic fault;
  } leds_t;

  // The bridge's bus. An access starts with a pulse beside it, and holds until its one reply.
  typedef struct packed {
    logic        write;
    logic [23:0] address;
    logic [31:0] data;
    logic [3:0]  keep;
  } access_t;

  typedef struct packed {
    logic           valid;
    serial_result_e result;
    logic [31:0]    data;
  } reply_t;

  typedef struct packed {
    logic [18:0] addr;
    logic [31:0] wdata;
    logic        awvalid, wvalid, arvalid;
  } axil_request_t;

  typedef struct packed {
    logic        awready, wready, arready, bvalid, rvalid;
    logic [1:0]  bresp, rresp;
    logic [31:0] rdata;
  } axil_response_t;

  // AXI4 with incrementing bursts of whole beats.
  typedef struct packed {
    logic [3:0]  awid, arid;
    logic [63:0] awaddr, araddr, wdata;
    logic [7:0]  arlen, wstrb;
    logic        awvalid, wvalid, wlast, bready, arvalid, rready;
  } axi_request_t;

  typedef struct packed {
    logic [3:0]  bid, rid;
    logic [1:0]  bresp, rresp;
    logic [63:0] rdata;
    logic        awready, wready, bvalid, arready, rvalid, rlast;
  } axi_response_t;

  // The start of an ARP or ICMP frame, first byte highest.
  localparam int unsigned HeaderBeats = 6;
  typedef logic [8*HeaderBeats-1:0][7:0] header_bytes_t;

  // What a CRC register holds after a message and its own CRC.
  localparam logic [31:0] CrcResidue = 32'hDEBB_20E3;

  localparam logic [7:0] Preamble = 8'h55, StartOfFrame = 8'hD5;
  localparam int unsigned MinFrameBytes = 60;
  localparam logic [7:0] SlipEnd = 8'hC0, SlipEscape = 8'hDB;
  localparam logic [7:0] SlipEscapedEnd = 8'hDC, SlipEscapedEscape = 8'hDD;

  function automatic logic [7:0] keep_of(beat_t beat);
    return 8'hFF >> (3'd7 - beat.top_lane);
  endfunction

  function automatic beat_t beat_of(logic [63:0] data, logic [7:0] keep, logic last);
    beat_t beat = '{last: last, top_lane: '0, data: data};
    for (int lane = 1; lane < 8; lane++) if (keep[lane]) beat.top_lane = 3'(lane);
    return beat;
  endfunction

  function automatic logic [63:0] swap_bytes(logic [63:0] word);
    logic [63:0] swapped;
    for (int lane = 0; lane < 8; lane++) swapped[8*lane+:8] = word[8*(7-lane)+:8];
    return swapped;
  endfunction
endpackage
