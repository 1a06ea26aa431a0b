// The TCP or UDP packet around a block, and the edits that put a block in or take it out.
package gw_ipt_edit_pkg;
  import gw_flow_pkg::pos_t;
  import gw_flow_wire_pkg::*;
  import gw_ipt_pkg::ipt_pointer_t;
  import gw_ipt_block_pkg::head_t;

  localparam pos_t Ipv4LengthAt = 2;
  localparam pos_t Ipv4ChecksumAt = 10;
  localparam pos_t Ipv6LengthAt = 4;
  localparam pos_t UdpLengthAt = 4;
  localparam pos_t UdpChecksumAt = 6;
  localparam pos_t TcpChecksumAt = 16;

  // A place that an IP length names, which may lie far beyond the frame.
  typedef logic [16:0] far_t;
  typedef logic signed [17:0] growth_t;

  // Places count from the start of the frame.
  typedef struct packed {
    logic  has_ip;  // and it is no fragment
    logic  is_ipv6;
    logic  is_udp;
    logic  is_tcp;  // with a valid data offset
    pos_t  network;
    pos_t  transport;
    pos_t  payload;
    far_t  ip_end;
    word_t ip_length;
    word_t ip_checksum;
    word_t udp_length;
    word_t checksum;
  } carrier_t;

  // A word of the headers that gets a new value.
  typedef struct packed {
    logic  valid;
    pos_t  place;
    word_t value;
  } fix_t;

  typedef struct packed {
    fix_t ip_length;
    fix_t ip_checksum;
    fix_t udp_length;
    fix_t checksum;
  } fixes_t;
  localparam int unsigned FixesPerCarrier = 4;

  // How to assemble a frame. Its parts, each up to the place of that name, are the source's
  // headers, a head, a gap for a new record, the records of a trace, and the source's tail.
  typedef struct packed {
    logic         from_trace;  // the source is a trace, and not a stored frame
    ipt_pointer_t base;        // of the stored frame
    pos_t         headers_end;
    pos_t         head_end;
    pos_t         gap_end;
    pos_t         records_end;
    pos_t         length;
    pos_t         tail_at;     // in the source
    pos_t         records_at;  // in the trace
    head_t        head;
  } splice_t;

  // Whether the whole TCP or UDP header lies in the IP packet and in the first `length` bytes.
  function automatic logic is_found(carrier_t carrier, pos_t length);
    return carrier.has_ip && (carrier.is_udp || carrier.is_tcp) && carrier.payload <= length
        && far_t'(carrier.payload) <= carrier.ip_end;
  endfunction

  function automatic word_t segment_length(carrier_t carrier);
    return word_t'(carrier.ip_end - far_t'(carrier.transport));
  endfunction

  // Whether a frame of this length can carry a block.
  function automatic logic is_whole(carrier_t carrier, pos_t length);
    return is_found(carrier, length) && carrier.ip_end <= far_t'(length)
        && (carrier.is_tcp || carrier.udp_length == segment_length(carrier));
  endfunction

  // Whether the payload has at least `bytes` bytes, by its IP length and in the frame.
  function automatic logic has_payload(carrier_t carrier, pos_t length, pos_t bytes);
    return is_found(carrier, length) && carrier.payload + bytes <= length
        && far_t'(carrier.payload) + far_t'(bytes) <= carrier.ip_end;
  endfunction

  // An update and its inverse turn a checksum of 0xFFFF into 0, except in UDP.
  function automatic logic is_restorable(carrier_t carrier);
    return (carrier.is_udp || carrier.checksum != '1)
        && (carrier.is_ipv6 || carrier.ip_checksum != '1);
  endfunction

  // The earlier of a place and the end of the IP packet.
  function automatic pos_t within_packet(carrier_t carrier, pos_t place);
    return carrier.ip_end < far_t'(place) ? pos_t'(carrier.ip_end) : place;
  endfunction

  // Terms of a ones' complement sum, which fold_sum completes.
  function automatic logic [31:0] plus(word_t word);
    return {16'd0, word};
  endfunction

  function automatic logic [31:0] minus(word_t word);
    return {16'd0, ~word};
  endfunction

  // Of the two ways to write a sum of zero, UDP needs one and the other checksums the other.
  function automatic word_t written_checksum(logic [31:0] sum, logic is_udp);
    word_t checksum = fold_sum(sum);
    return checksum inside {16'h0000, 16'hffff} ? {16{is_udp}} : checksum;
  endfunction

  // The headers of a packet whose payload grows by `growth` bytes, and its sum by `added`.
  // Checksums are updated, so that a wrong one stays wrong.
  function automatic fixes_t fixes_after(carrier_t carrier, growth_t growth, word_t added);
    fixes_t fixes;
    word_t grown = word_t'(growth) - word_t'(growth < 0);  // in ones' complement
    logic [31:0] sum = plus(carrier.checksum) + minus(added) + minus(grown);
    fixes.ip_length = '{
      valid: 1'b1,
      place: carrier.network + (carrier.is_ipv6 ? Ipv6LengthAt : Ipv4LengthAt),
      value: carrier.ip_length + word_t'(growth)
    };
    fixes.ip_checksum = '{
      valid: !carrier.is_ipv6,
      place: carrier.network + Ipv4ChecksumAt,
      value: written_checksum(plus(carrier.ip_checksum) + minus(grown), 1'b0)
    };
    fixes.udp_length = '{
      valid: carrier.is_udp,
      place: carrier.transport + UdpLengthAt,
      value: segment_length(carrier) + word_t'(growth)
    };
    // UDP's length is summed twice: in its header, and in the pseudo-header.
    fixes.checksum = '{
      valid: !carrier.is_udp || carrier.checksum != '0,
      place: carrier.transport + (carrier.is_udp ? UdpChecksumAt : TcpChecksumAt),
      value: written_checksum(carrier.is_udp ? sum + minus(grown) : sum, carrier.is_udp)
    };
    return fixes;
  endfunction
endpackage
