"""Host memories that fail on request, or note what is touched."""

from goldwire.driver import HostMemory
from goldwire.hca import DmaError


class FailingMemory(HostMemory):
    """Fails the accesses for which `fails(kind, address, length)` holds."""

    def __init__(self):
        super().__init__()
        self.fails = lambda kind, address, length: False

    def read(self, address, length):
        if self.fails("read", address, length):
            raise DmaError
        return super().read(address, length)

    def write(self, address, data):
        if self.fails("write", address, len(data)):
            raise DmaError
        super().write(address, data)


class WatchedMemory:
    """The device's own view of a memory, so that the host's accesses are not noted."""

    def __init__(self, memory):
        self._memory = memory
        self.size = memory.size
        self.accesses = []

    def read(self, address, length):
        self.accesses.append(("read", address, length))
        return self._memory.read(address, length)

    def write(self, address, data):
        self.accesses.append(("write", address, len(data)))
        self._memory.write(address, data)
