// The guest's registers, virtio-mmio version 2: what an access reads and does. Combinational.
module gw_virtio_mmio import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  access_t       access_i,
  input  vnic_state_t   state_i,
  output queue_number_t number_o,  // of the queue that the access concerns
  input  saved_queue_t  queue_i,
  input  logic          rings_valid_i,
  output logic [31:0]   read_o,
  output plan_t         plan_o
);
  localparam logic [31:0] VendorId = 32'h4552_4957;  // "WIRE"

  saved_device_t device;
  logic [31:0] data, named, data_queues;
  logic has_queue, is_ready, acceptable;

  assign device = state_i.device;
  assign data   = access_i.data;

  // The control queue follows the data queues that the driver has negotiated.
  assign named       = access_i.address == MmioQueueNotify ? data : 32'(device.queue_select);
  assign data_queues = device.features[FeatureMultiqueue] ? 2 * 32'(device.pairs) : 2;
  assign number_o    = named < data_queues ? queue_number_t'(named) : ControlQueue;
  assign has_queue   = named < data_queues + 32'(device.features[FeatureControlQueue]);
  assign is_ready    = has_queue && queue_i.ready;

  assign acceptable = (device.features & ~OfferedFeatures) == '0 && device.features[FeatureVersion1]
      && (device.features[FeatureControlQueue] || (device.features & ControlFeatures) == '0);

  always_comb begin
    case (access_i.address)
      MmioDeviceId: read_o = 1;
      MmioDeviceFeatures: begin
        read_o = device.device_features_select[1]
            ? '0 : OfferedFeatures[32*device.device_features_select[0]+:32];
      end
      MmioQueueSizeMax:    read_o = has_queue ? MaxQueueSize : 0;
      MmioQueueReady:      read_o = 32'(is_ready);
      MmioInterruptStatus: read_o = 32'(device.interrupt_status);
      MmioStatus:          read_o = 32'(device.device_status);
      MmioGeneration:      read_o = 32'(device.generation);
      MmioConfigMac:       read_o = device.mac[31:0];
      MmioConfigStatus:    read_o = 32'({device.announce, 1'b1, device.mac[47:32]});
      MmioConfigPairs:     read_o = {device.mtu, 16'(device.pairs)};
      MmioSharedLengthLow, MmioSharedLengthHigh, MmioSharedBaseLow, MmioSharedBaseHigh: read_o = '1;
      default:             read_o = '0;
    endcase
    if (!state_i.present) read_o = '0;
    if (access_i.address == MmioMagic) read_o = MmioMagicValue;
    if (access_i.address == MmioVersion) read_o = 2;
    if (access_i.address == MmioVendorId) read_o = VendorId;
  end

  function automatic logic [31:0] at_most(logic [31:0] value, logic [31:0] most);
    return value < most ? value : most;
  endfunction

  always_comb begin
    plan_o       = '0;
    plan_o.state = state_i;
    plan_o.queue = queue_i;
    if (access_i.is_write && state_i.present) begin
      plan_o.writes_queue = has_queue && !queue_i.ready;
      case (access_i.address)
        MmioDeviceFeaturesSelect: plan_o.state.device.device_features_select = 2'(at_most(data, 2));
        MmioDriverFeaturesSelect: plan_o.state.device.driver_features_select = 2'(at_most(data, 2));
        MmioQueueSelect:          plan_o.state.device.queue_select = 8'(at_most(data, 255));
        MmioInterruptAck:         plan_o.state.device.interrupt_status &= ~data[1:0];
        MmioQueueSize:            plan_o.queue.size = 16'(at_most(data, 65535));
        MmioDescriptorsLow:       plan_o.queue.descriptors[31:0] = data;
        MmioDescriptorsHigh:      plan_o.queue.descriptors[63:32] = data;
        MmioAvailableLow:         plan_o.queue.available[31:0] = data;
        MmioAvailableHigh:        plan_o.queue.available[63:32] = data;
        MmioUsedLow:              plan_o.queue.used[31:0] = data;
        MmioUsedHigh:             plan_o.queue.used[63:32] = data;
        MmioQueueNotify:          plan_o.setup = is_ready ? SetupNotify : SetupNone;
        MmioDriverFeatures: begin
          if (!device.device_status[StatusFeaturesOk] && !device.driver_features_select[1]) begin
            plan_o.state.device.features[32*device.driver_features_select[0]+:32] = data;
          end
        end
        MmioQueueReady: begin
          if (has_queue && data[0] && !is_ready && !rings_valid_i) begin
            plan_o.state.device = with_fault(device, VnicFaultRing);
          end else if (has_queue && data[0] != is_ready) begin
            plan_o.stops        = is_ready;
            plan_o.writes_queue = 1'b1;
            plan_o.queue.ready  = data[0];
            plan_o.setup        = SetupLoad;
          end
        end
        MmioStatus: begin
          plan_o.writes_queue = 1'b0;
          plan_o.state.device.device_status |= data[7:0] & DriverStatusBits
              & ~(8'(!acceptable) << StatusFeaturesOk);
          if (data == '0) begin
            plan_o.stops        = 1'b1;
            plan_o.sweep        = SweepClear;
            plan_o.state.device = reset_device(state_i);
          end
        end
        default: ;
      endcase
    end
  end
endmodule
