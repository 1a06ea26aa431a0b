"""A pyuvm register model built from the SystemRDL's description, with its way to a device."""

from pyuvm import (
    uvm_access_e,
    uvm_driver,
    uvm_endianness_e,
    uvm_reg,
    uvm_reg_adapter,
    uvm_reg_block,
    uvm_reg_field,
    uvm_sequence_item,
    uvm_status_e,
)

_POLICIES = {("r", None): "RO", ("w", None): "WO", ("rw", None): "RW", ("rw", "woclr"): "W1C"}


def describe(address_map):
    """Turn a compiled SystemRDL map into JSON values, which can be sent to a simulator."""

    def field(node):
        on_write = node.get_property("onwrite")
        policy = _POLICIES[node.get_property("sw").name, on_write and on_write.name]
        return node.inst_name, node.width, node.low, policy, node.get_property("reset")

    return [
        (node.get_path_segment(), node.absolute_address, [field(each) for each in node.fields()])
        for node in address_map.registers(unroll=True)
    ]


def register_block(name, description, sequencer):
    block = uvm_reg_block(name)
    address_map = block.create_map("map", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
    for register_name, offset, fields in description:
        register = uvm_reg(register_name, 32)
        register.configure(block)
        for field_name, width, low, policy, reset in fields:
            uvm_reg_field(field_name).configure(
                register, width, low, policy, False, reset or 0, reset is not None, False, False
            )
        address_map.add_reg(register, offset)
    block.lock_model()
    address_map.set_sequencer(sequencer, _Adapter("adapter"))
    address_map.set_auto_predict(True)
    block.reset()
    return block


class _Access(uvm_sequence_item):
    pass


class _Adapter(uvm_reg_adapter):
    def reg2bus(self, rw):
        access = _Access("access")
        access.is_write = rw.kind == uvm_access_e.UVM_WRITE
        access.offset, access.value = rw.addr, rw.data
        return access

    def bus2reg(self, bus_item, rw):
        rw.data, rw.status = bus_item.value, uvm_status_e.UVM_IS_OK


class RegisterDriver(uvm_driver):
    """Set `bus` to something with the coroutines `read32` and `write32`."""

    async def run_phase(self):
        while True:
            access = await self.seq_item_port.get_next_item()
            if access.is_write:
                await self.bus.write32(access.offset, access.value)
            else:
                access.value = await self.bus.read32(access.offset)
            self.seq_item_port.item_done()
