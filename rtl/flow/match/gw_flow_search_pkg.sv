// What both searches share: the hash that places an entry in an exact way, and the order of
// matches. The driver computes the same hash.
//
// A masked key is folded to a 32-bit digest, each of its words in three rotations. A bit of the
// row number is the parity of some bits of the digest, which differ from way to way.
package gw_flow_search_pkg;
  import gw_flow_abi_pkg::*;
  import gw_flow_pkg::*;

  // Pseudo-random constants.
  function automatic logic [31:0] scrambled(int unsigned number);
    logic [31:0] bits = (number + 1) * 32'h9e37_79b1;
    bits = (bits ^ (bits >> 15)) * 32'h85eb_ca6b;
    return bits ^ (bits >> 13);
  endfunction

  function automatic logic [31:0] rotated(logic [31:0] word, logic [4:0] by);
    return (word << by) | (word >> (5'd0 - by));
  endfunction

  // One word's share of the digest. `turns` holds the three rotations.
  function automatic logic [31:0] spread(logic [31:0] word, logic [14:0] turns);
    return rotated(word, turns[4:0]) ^ rotated(word, turns[9:5]) ^ rotated(word, turns[14:10]);
  endfunction

  // A linear hash would leave half of some ways out of reach of addresses that count up.
  function automatic logic [31:0] mixed(logic [31:0] folded);
    return folded + rotated(folded, 5'd13);
  endfunction

  function automatic logic [31:0] row_taps(int unsigned way, int unsigned row_bit);
    return scrambled((way + 1) * 64 + row_bit);
  endfunction

  function automatic match_t match_of(table_entry_t entry);
    return '{
      hit: entry.valid,
      rank: {entry.rule_priority, entry.serial},
      first_step: entry.first_step
    };
  endfunction

  function automatic match_t better(match_t a, match_t b);
    return b.hit && (!a.hit || b.rank < a.rank) ? b : a;
  endfunction
endpackage
