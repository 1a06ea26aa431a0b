// Parses one control command, a byte per cycle. control_o holds from the cycle after the last byte
// until clear_i, and a command of no bytes is refused.
module gw_virtio_command import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  logic          clk_i,
  input  logic          clear_i,
  input  vnic_t         vnic_i,
  input  saved_device_t device_i,
  input  logic          take_i,
  input  logic [7:0]    byte_i,
  input  logic          error_i,
  output control_t      control_o
);
  localparam int unsigned CodeBytes = 2;
  localparam int unsigned MacBytes = $bits(mac_t) / 8;

  // A table is two lists, unicast and then multicast: each a count, and as many addresses.
  localparam int unsigned CountBytes = 4;
  localparam logic [1:0] Lists = 2;

  typedef struct packed {
    length_t     length;
    logic [15:0] code;
    mac_t        field;
    logic [2:0]  field_bytes;
    logic [1:0]  list;
    logic [31:0] remaining;  // of the list; 0 while its count is read
    logic [4:0]  addresses;
    logic [1:0]  overflows;
    logic        spoilt;
  } parse_t;

  parse_t parse_q, parse;
  mac_table_t entries_q;
  logic keeps;

  always_comb begin
    parse        = parse_q;
    keeps        = 1'b0;
    parse.length = parse_q.length + 1'b1;
    parse.spoilt = parse_q.spoilt || error_i || parse_q.list == Lists;
    if (parse_q.length < length_t'(CodeBytes)) begin
      parse.code = {parse_q.code[7:0], byte_i};
    end else if (parse_q.field_bytes != 3'(MacBytes)) begin
      parse.field[8*parse_q.field_bytes+:8] = byte_i;
      parse.field_bytes = parse_q.field_bytes + 1'b1;
    end

    if (parse_q.code == ControlSetTable && parse_q.list != Lists
        && parse.field_bytes == 3'(parse_q.remaining == '0 ? CountBytes : MacBytes)) begin
      parse.field_bytes = '0;
      if (parse_q.remaining == '0) begin
        parse.remaining = parse.field[31:0];
        parse.overflows[parse_q.list[0]] = parse.remaining > MaxAddresses - 32'(parse_q.addresses);
      end else begin
        keeps           = !parse_q.overflows[parse_q.list[0]];
        parse.addresses = parse_q.addresses + 5'(keeps);
        parse.remaining = parse_q.remaining - 1'b1;
      end
      parse.list = parse_q.list + 2'(parse.remaining == '0);
    end
  end

  always_ff @(posedge clk_i) begin
    if (clear_i) parse_q <= '0;
    else if (take_i) parse_q <= parse;
    if (take_i && keeps) entries_q[parse_q.addresses[3:0]] <= parse.field;
  end

  logic [63:0] features;
  logic [15:0] number;
  length_t data_bytes;
  logic valid;

  assign features   = device_i.features;
  assign number     = parse_q.field[15:0];
  assign data_bytes = parse_q.length - length_t'(CodeBytes);

  always_comb begin
    case (parse_q.code)
      ControlPromiscuous, ControlAllMulticast: begin
        valid = features[FeatureControlRx] && data_bytes == 1;
      end
      ControlSetTable:    valid = features[FeatureControlRx] && parse_q.list == Lists;
      ControlSetMac:      valid = features[FeatureControlMac] && data_bytes == length_t'(MacBytes);
      ControlAckAnnounce: valid = features[FeatureAnnounce] && data_bytes == 0;
      ControlAddVlan, ControlDeleteVlan: begin
        valid = features[FeatureControlVlan] && data_bytes == 2 && number < 4096;
      end
      ControlSetPairs: begin
        valid = features[FeatureMultiqueue] && data_bytes == 2 && number != 0
            && number <= 16'(device_i.pairs);
      end
      default: valid = 1'b0;
    endcase
  end

  assign control_o = '{
    vnic: vnic_i, refused: !valid || parse_q.spoilt, code: control_code_e'(parse_q.code),
    value: parse_q.field, entries: entries_q, addresses: parse_q.addresses,
    unicast_overflow: parse_q.overflows[0], multicast_overflow: parse_q.overflows[1]
  };
endmodule
