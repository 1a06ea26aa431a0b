// One step along a descriptor chain: checks a descriptor, and finds the next. Combinational.
module gw_virtio_walk import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  vnic_state_t   state_i,
  input  queue_number_t number_i,
  input  walk_t         walk_i,
  input  descriptor_t   descriptor_i,
  output vnic_fault_e   fault_o,
  output logic          is_buffer_o,
  output segment_t      segment_o,
  output walk_t         walk_o
);
  located_t    place;
  logic [27:0] entries;
  logic        bad_table, bad_direction;

  assign place   = locate(state_i.window, descriptor_i.address, descriptor_i.length);
  assign entries = descriptor_i.length[31:4];

  assign bad_table = !state_i.device.features[FeatureIndirect] || walk_i.indirect
      || descriptor_i.has_next || entries == '0 || descriptor_i.length[3:0] != '0;
  assign bad_direction = number_i == ControlQueue ? walk_i.writable && !descriptor_i.writable
                                                  : descriptor_i.writable != receives(number_i);

  always_comb begin
    if (descriptor_i.indirect && bad_table) fault_o = VnicFaultIndirect;
    else if (!descriptor_i.indirect && bad_direction) fault_o = VnicFaultDirection;
    else if (!place.fits) fault_o = VnicFaultWindow;
    else if (!descriptor_i.has_next) fault_o = VnicFaultNone;
    else if (walk_i.segments == segments_t'(MaxSegments - 1)) fault_o = VnicFaultChainLength;
    else if (descriptor_i.next > walk_i.last_entry) fault_o = VnicFaultDescriptorIndex;
    else fault_o = VnicFaultNone;
  end

  assign is_buffer_o = !descriptor_i.indirect;
  assign segment_o = '{
    offset: place.offset,
    length: descriptor_i.length[31:$bits(length_t)] != '0 ? '1 : length_t'(descriptor_i.length),
    writable: descriptor_i.writable,
    last: !descriptor_i.has_next,
    head: walk_i.head
  };

  always_comb begin
    walk_o = walk_i;
    if (descriptor_i.indirect) begin
      walk_o.indirect     = 1'b1;
      walk_o.table_offset = place.offset;
      walk_o.last_entry   = entries[27:16] != '0 ? '1 : entries[15:0] - 1'b1;
      walk_o.next         = '0;
    end else begin
      walk_o.segments = walk_i.segments + 1'b1;
      walk_o.writable = descriptor_i.writable;
      walk_o.next     = descriptor_i.next;
    end
  end
endmodule
