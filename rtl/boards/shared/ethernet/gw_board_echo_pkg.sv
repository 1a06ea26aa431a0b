// ARP and ICMP echo over untagged Ethernet: which frames ask, and what answers them.
package gw_board_echo_pkg;
  import gw_board_pkg::*;

  // First byte highest, as in the headers below.
  typedef struct packed {
    logic [47:0] mac;
    logic [31:0] ip;
  } station_t;

  typedef struct packed {
    logic [47:0] destination, source;
    logic [15:0] ether_type;
  } ethernet_t;

  typedef struct packed {
    ethernet_t   ethernet;
    logic [47:0] format;
    logic [15:0] operation;
    station_t    sender, target;
    logic [47:0] rest;
  } arp_t;

  typedef struct packed {
    ethernet_t   ethernet;
    logic [7:0]  version_and_length, service;
    logic [15:0] total_length, identification;
    logic [1:0]  flags;
    logic [13:0] fragment;  // with the flag for more of them
    logic [7:0]  time_to_live, protocol;
    logic [15:0] header_checksum;
    logic [31:0] source, destination;
    logic [15:0] type_and_code, checksum;
    logic [79:0] rest;
  } ping_t;

  localparam logic [15:0] TypeIpv4 = 16'h0800, TypeArp = 16'h0806;
  localparam logic [47:0] Ipv4OverEthernet = 48'h0001_0800_06_04;
  localparam logic [15:0] ArpRequest = 16'd1, ArpReply = 16'd2;
  localparam logic [7:0] PlainIpv4 = 8'h45, ProtocolIcmp = 8'd1;
  localparam logic [15:0] EchoRequest = 16'h0800, EchoReply = 16'h0000;

  function automatic logic asks_arp(arp_t frame, station_t own);
    return frame.ethernet.ether_type == TypeArp
        && (frame.ethernet.destination == '1 || frame.ethernet.destination == own.mac)
        && frame.format == Ipv4OverEthernet && frame.operation == ArpRequest
        && frame.target.ip == own.ip;
  endfunction

  function automatic logic asks_ping(ping_t frame, station_t own);
    return frame.ethernet.ether_type == TypeIpv4 && frame.ethernet.destination == own.mac
        && frame.version_and_length == PlainIpv4 && frame.fragment == '0
        && frame.protocol == ProtocolIcmp && frame.destination == own.ip
        && frame.type_and_code == EchoRequest;
  endfunction

  function automatic header_bytes_t arp_answer(arp_t request, station_t own);
    arp_t answer = request;
    answer.ethernet.destination = request.sender.mac;
    answer.ethernet.source      = own.mac;
    answer.operation            = ArpReply;
    answer.sender               = own;
    answer.target               = request.sender;
    return header_bytes_t'(answer);
  endfunction

  // Swapping addresses leaves the IPv4 checksum as it is, and ICMP's follows the change of type.
  // So a request with a wrong checksum draws an answer that its sender discards.
  function automatic header_bytes_t ping_answer(ping_t request, station_t own);
    ping_t       answer = request;
    logic [16:0] sum = 17'(request.checksum) + 17'(EchoRequest);
    answer.ethernet.destination = request.ethernet.source;
    answer.ethernet.source      = own.mac;
    answer.source               = request.destination;
    answer.destination          = request.source;
    answer.type_and_code        = EchoReply;
    answer.checksum             = sum[15:0] + 16'(sum[16]);
    return header_bytes_t'(answer);
  endfunction
endpackage
