// The linear part of the Ethernet CRC-32. Combinational.
//
// The result is what a cleared CRC register holds Steps bit times after bits_i begins to enter,
// bit 0 first, followed by zeros. With a whole beat as input that is the beat's share of a CRC.
// With a CRC register as input it is that register after Steps zero bits, and a negative Steps
// takes zero bits back.
module gw_crc32_map #(
  parameter int unsigned InW   = 32,
  parameter int          Steps = 32
) (
  input  logic [InW-1:0] bits_i,
  output logic [31:0]    crc_o
);
  localparam logic [31:0] Polynomial = 32'hEDB8_8320;  // reflected

  function automatic logic [31:0] step_forward(logic [31:0] crc);
    return crc[0] ? (crc >> 1) ^ Polynomial : crc >> 1;
  endfunction

  function automatic logic [31:0] step_back(logic [31:0] crc);
    return crc[31] ? ((crc ^ Polynomial) << 1) | 32'd1 : crc << 1;
  endfunction

  function automatic logic [31:0] effect_of_first_bit();
    logic [31:0] crc = 32'd1;
    for (int i = 0; i < Steps; i++) crc = step_forward(crc);
    for (int i = 0; i > Steps; i--) crc = step_back(crc);
    return crc;
  endfunction

  localparam logic [31:0] FirstBitEffect = effect_of_first_bit();

  // Each later input bit has one step less to act.
  function automatic logic [InW-1:0] taps_of(logic [4:0] crc_bit);
    logic [31:0]    effect = FirstBitEffect;
    logic [InW-1:0] taps = '0;
    for (int i = 0; i < InW; i++) begin
      taps[i] = effect[crc_bit];
      effect  = step_back(effect);
    end
    return taps;
  endfunction

  for (genvar i = 0; i < 32; i++) begin : gen_bit
    localparam logic [InW-1:0] Taps = taps_of(5'(i));
    assign crc_o[i] = ^(bits_i & Taps);
  end
endmodule
