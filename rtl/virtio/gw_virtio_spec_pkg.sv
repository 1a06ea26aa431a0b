// What virtio 1.2 lays down for a network device on virtio-mmio with split queues.
// Structures are little-endian, so their first field is the last member.
package gw_virtio_spec_pkg;
  typedef logic [15:0] ring_index_t;

  typedef struct packed {
    ring_index_t next;
    logic [12:0] other_flags;
    logic        indirect;
    logic        writable;
    logic        has_next;
    logic [31:0] length;
    logic [63:0] address;
  } descriptor_t;

  // Both rings have flags, an index, their entries and then an event index.
  localparam int unsigned RingIndexOffset = 2;
  localparam int unsigned RingEntryOffset = 4;
  localparam int unsigned RingEventBytes  = 2;

  typedef struct packed {
    logic [31:0] length;
    logic [31:0] id;
  } used_element_t;

  typedef struct packed {
    logic [15:0] num_buffers;
    logic [15:0] csum_offset;
    logic [15:0] csum_start;
    logic [15:0] gso_size;
    logic [15:0] hdr_len;
    logic [7:0]  gso_type;
    logic [5:0]  other_flags;
    logic        data_valid;
    logic        needs_csum;
  } net_header_t;

  localparam int unsigned HeaderBytes = $bits(net_header_t) / 8;

  localparam int unsigned FeatureCsum           = 0;
  localparam int unsigned FeatureGuestCsum      = 1;
  localparam int unsigned FeatureMtu            = 3;
  localparam int unsigned FeatureMac            = 5;
  localparam int unsigned FeatureMergeable      = 15;
  localparam int unsigned FeatureStatus         = 16;
  localparam int unsigned FeatureControlQueue   = 17;
  localparam int unsigned FeatureControlRx      = 18;
  localparam int unsigned FeatureControlVlan    = 19;
  localparam int unsigned FeatureAnnounce       = 21;
  localparam int unsigned FeatureMultiqueue     = 22;
  localparam int unsigned FeatureControlMac     = 23;
  localparam int unsigned FeatureIndirect       = 28;
  localparam int unsigned FeatureEventIndex     = 29;
  localparam int unsigned FeatureVersion1       = 32;
  localparam int unsigned FeatureAccessPlatform = 33;

  localparam int unsigned StatusDriverOk   = 2;
  localparam int unsigned StatusFeaturesOk = 3;
  localparam int unsigned StatusNeedsReset = 6;
  localparam logic [7:0] DriverStatusBits = 8'h8f;

  localparam int unsigned InterruptUsed   = 0;
  localparam int unsigned InterruptConfig = 1;

  localparam logic [31:0] MmioMagicValue = 32'h7472_6976;

  typedef enum logic [8:0] {
    MmioMagic                = 9'h000,
    MmioVersion              = 9'h004,
    MmioDeviceId             = 9'h008,
    MmioVendorId             = 9'h00c,
    MmioDeviceFeatures       = 9'h010,
    MmioDeviceFeaturesSelect = 9'h014,
    MmioDriverFeatures       = 9'h020,
    MmioDriverFeaturesSelect = 9'h024,
    MmioQueueSelect          = 9'h030,
    MmioQueueSizeMax         = 9'h034,
    MmioQueueSize            = 9'h038,
    MmioQueueReady           = 9'h044,
    MmioQueueNotify          = 9'h050,
    MmioInterruptStatus      = 9'h060,
    MmioInterruptAck         = 9'h064,
    MmioStatus               = 9'h070,
    MmioDescriptorsLow       = 9'h080,
    MmioDescriptorsHigh      = 9'h084,
    MmioAvailableLow         = 9'h090,
    MmioAvailableHigh        = 9'h094,
    MmioUsedLow              = 9'h0a0,
    MmioUsedHigh             = 9'h0a4,
    MmioSharedLengthLow      = 9'h0b0,
    MmioSharedLengthHigh     = 9'h0b4,
    MmioSharedBaseLow        = 9'h0b8,
    MmioSharedBaseHigh       = 9'h0bc,
    MmioGeneration           = 9'h0fc,
    MmioConfigMac            = 9'h100,
    MmioConfigStatus         = 9'h104,
    MmioConfigPairs          = 9'h108
  } mmio_register_e;

  // A control command's class and then its number.
  typedef enum logic [15:0] {
    ControlPromiscuous  = 16'h0000,
    ControlAllMulticast = 16'h0001,
    ControlSetTable     = 16'h0100,
    ControlSetMac       = 16'h0101,
    ControlAddVlan      = 16'h0200,
    ControlDeleteVlan   = 16'h0201,
    ControlAckAnnounce  = 16'h0300,
    ControlSetPairs     = 16'h0400
  } control_code_e;
endpackage
