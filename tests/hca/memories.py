"""Host memories that fail on request, or note what is touched."""

from goldwire.driver import HostMemory
from goldwire.hca import DmaError, Hca


class FailingMemory(HostMemory):
    """Like an `RtlDevice`'s: a fault fails the device's accesses, and spares the host's."""

    def __init__(self):
        super().__init__()
        self.faults = []

    def add_fault(self, address, length):
        self.faults.append(range(address, address + length))

    def clear_faults(self):
        self.faults.clear()


class FallibleHca(Hca):
    def __init__(self):
        self._host_memory = FailingMemory()
        super().__init__(_FailingView(self._host_memory))

    @property
    def memory(self):
        return self._host_memory


class _FailingView:
    def __init__(self, memory):
        self._memory = memory
        self.size = memory.size

    def read(self, address, length):
        self._check(address, length)
        return self._memory.read(address, length)

    def write(self, address, data):
        self._check(address, len(data))
        self._memory.write(address, data)

    def _check(self, address, length):
        faults = self._memory.faults
        if any(address < fault.stop and fault.start < address + length for fault in faults):
            raise DmaError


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
