"""Commands given straight to the mailbox, past the driver's own checks."""

from goldwire.regs.hca import COMMAND_ARGS, COMMAND_START, COMMAND_STATUS, CommandResult


def start_command(device, opcode, arguments):
    mailbox = arguments.pack().ljust(64, b"\0")
    for word in range(16):
        value = int.from_bytes(mailbox[4 * word : 4 * word + 4], "little")
        device.write32(COMMAND_ARGS.at(word), value)
    device.write32(COMMAND_START.offset, opcode)


def command_result(device):
    """Return the name of the last command's result, or BUSY."""
    status = COMMAND_STATUS.decode(device.read32(COMMAND_STATUS.offset))
    return "BUSY" if status["busy"] else CommandResult(status["result"]).name


def command(device, opcode, arguments):
    start_command(device, opcode, arguments)
    for _ in range(100):
        if command_result(device) != "BUSY":
            break
        device.wait(20)
    return command_result(device)
