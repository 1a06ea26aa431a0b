// The host's commands: whether one is allowed, what it answers and what it does. Combinational.
module gw_virtio_host import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2,
  parameter int unsigned Pairs = 2
) (
  input  access_t       access_i,
  input  block_t        record_i,
  input  vnic_state_t   state_i,
  output queue_number_t number_o,  // of the queue that the command concerns
  input  saved_queue_t  queue_i,
  input  ring_index_t   position_i,
  input  logic          rings_valid_i,
  input  block_t        filter_block_i,
  input  frame_count_t  count_i,
  output vnic_result_e  result_o,
  output logic          answers_o,
  output block_t        answer_o,
  output logic          writes_filter_o,
  output logic          sets_default_o,
  output logic          refills_o,
  output plan_t         plan_o
);
  logic [7:0] opcode, vnic;
  logic [31:0] index;
  vnic_config_t settings;
  saved_device_t device, new_device;
  saved_queue_t new_queue;
  logic is_device, is_queue;

  assign opcode    = access_i.data[7:0];
  assign vnic      = access_i.data[15:8];
  assign index     = 32'(access_i.data[31:16]);
  assign settings  = record_i;
  assign device    = state_i.device;
  assign is_device = index == 32'(SavedBlockDevice);
  assign is_queue  = index >= 32'(SavedBlockControlQueue);
  assign number_o  = index > 32'(SavedBlockControlQueue)
      ? queue_number_t'(index - 32'(SavedBlockDataQueues)) : ControlQueue;

  always_comb begin
    new_device = record_i;
    {new_device.reserved_47, new_device.reserved_61, new_device.reserved_68} = '0;
    {new_device.reserved_88, new_device.reserved_240} = '0;
    new_queue = record_i;
    new_queue.reserved_225 = '0;
    if (!new_queue.ready) new_queue.position = '0;
  end

  function automatic logic in_range(logic [31:0] value, int unsigned least, int unsigned most);
    return value >= least && value <= most;
  endfunction

  // ---- Checks

  logic allowed, compatible, valid, has_block, known, exists;

  assign known     = in_range(32'(opcode), 32'(VnicCommandAdd), 32'(VnicCommandReadCounter));
  assign exists    = 32'(vnic) < Vnics && (state_i.present || opcode == 8'(VnicCommandAdd));
  assign has_block = index < 32'(SavedBlockDataQueues) + 2 * 32'(device.pairs);

  always_comb begin
    {allowed, compatible, valid} = '1;
    case (vnic_command_e'(opcode[3:0]))
      VnicCommandAdd: begin
        allowed = !state_i.present;
        valid = in_range(32'(settings.mtu), MinMtu, MaxMtu)
            && in_range(32'(settings.pairs), 1, Pairs)
            && {settings.guest_address[PageW-1:0], settings.host_address[PageW-1:0]} == '0;
      end
      VnicCommandSetMtu: begin
        allowed = device.device_status == '0;
        valid   = in_range(index, MinMtu, MaxMtu);
      end
      VnicCommandSave: begin
        allowed = state_i.suspended;
        valid   = has_block;
      end
      VnicCommandRestore: begin
        allowed = state_i.suspended;
        valid   = has_block && !(is_queue && new_queue.ready && !rings_valid_i);
        if (is_device) begin
          compatible = new_device.version == device.version && new_device.mtu == device.mtu
              && new_device.pairs == device.pairs;
          valid = in_range(32'(new_device.active_pairs), 1, 32'(device.pairs))
              && 32'(new_device.addresses) <= MaxAddresses;
        end
      end
      VnicCommandAnnounce: begin
        allowed = device.device_status[StatusDriverOk] && device.device_status[StatusFeaturesOk]
            && device.features[FeatureAnnounce];
      end
      VnicCommandStartLog:    allowed = !state_i.logging;
      VnicCommandSuspend:     allowed = !state_i.suspended;
      VnicCommandResume:      allowed = state_i.suspended;
      VnicCommandReadCounter: valid = index <= 32'(FrameOutcomeTxOverLimit);
      default: ;
    endcase

    if (!known) result_o = VnicResultInvalid;
    else if (!exists && opcode != 8'(VnicCommandSetDefaultLimit)) result_o = VnicResultNoVnic;
    else if (!allowed) result_o = VnicResultWrongState;
    else if (!compatible) result_o = VnicResultIncompatible;
    else result_o = valid ? VnicResultOk : VnicResultInvalid;
  end

  // ---- Effects

  saved_queue_t saved_queue;

  always_comb begin
    saved_queue          = queue_i;
    saved_queue.position = position_i;
    if (opcode == 8'(VnicCommandReadCounter)) answer_o = block_t'(count_i);
    else if (is_device) answer_o = device;
    else answer_o = is_queue ? saved_queue : filter_block_i;
  end

  always_comb begin
    {answers_o, writes_filter_o, sets_default_o, refills_o} = '0;
    plan_o       = '0;
    plan_o.state = state_i;
    plan_o.queue = new_queue;
    if (result_o == VnicResultOk) begin
      case (vnic_command_e'(opcode[3:0]))
        VnicCommandAdd: begin
          refills_o                 = 1'b1;
          plan_o.sweep              = SweepAdd;
          plan_o.state.present      = 1'b1;
          plan_o.state.suspended    = settings.suspended;
          plan_o.state.assigned_mac = settings.mac;
          plan_o.state.device.mtu   = settings.mtu;
          plan_o.state.device.pairs = settings.pairs;
          plan_o.state.device       = reset_device(plan_o.state);
          plan_o.state.window       = '{
            settings.guest_address[63:PageW], settings.host_address[63:PageW], settings.pages
          };
        end
        VnicCommandRemove: begin
          plan_o.stops = 1'b1;
          plan_o.state = '0;
        end
        VnicCommandSetLimit, VnicCommandUseDefaultLimit: begin
          refills_o              = 1'b1;
          plan_o.state.has_limit = opcode == 8'(VnicCommandSetLimit);
          plan_o.state.limit     = limit_t'(record_i);
        end
        VnicCommandStartLog: begin
          plan_o.state.logging     = 1'b1;
          plan_o.state.log_address = record_i[$bits(dirty_log_t)-1:0];
        end
        VnicCommandSuspend: begin
          plan_o.awaits_frames   = 1'b1;
          plan_o.stops           = 1'b1;
          plan_o.sweep           = SweepRewind;
          plan_o.state.suspended = 1'b1;
        end
        VnicCommandRestore: begin
          if (is_device) plan_o.state.device = new_device;
          writes_filter_o     = !is_device && !is_queue;
          plan_o.writes_queue = is_queue;
          plan_o.setup        = is_queue ? SetupLoad : SetupNone;
        end
        VnicCommandAnnounce: begin
          plan_o.state.device.announce                          = 1'b1;
          plan_o.state.device.generation                        = device.generation + 1'b1;
          plan_o.state.device.interrupt_status[InterruptConfig] = 1'b1;
        end
        VnicCommandSetMtu:          plan_o.state.device.mtu = 16'(index);
        VnicCommandSetDefaultLimit: sets_default_o = 1'b1;
        VnicCommandStopLog:         plan_o.ends_log = 1'b1;
        VnicCommandResume:          plan_o.state.suspended = 1'b0;
        default:                    answers_o = 1'b1;
      endcase
    end
  end
endmodule
