"""The flow pipeline inside a switch."""

from goldwire.flow import Pipeline, PortConfig, Settings


class SwitchPipeline(Pipeline):
    """Keeps the MTU that holds for each physical port, which every traced frame needs."""

    def __init__(self, ports: int) -> None:
        super().__init__(Settings(ports=ports))
        #: The least MTU of a port and of the bonds that it is in, if any of them has one.
        self._least_mtus: dict[int, int] = {}

    def configure_port(self, port: int, config: PortConfig) -> None:
        super().configure_port(port, config)
        least: dict[int, int] = {}
        for number in range(self.settings.ports):
            each = self.port_config(number)
            if each.mtu is not None:
                for member in (number, *each.bond):
                    least[member] = min(each.mtu, least.get(member, each.mtu))
        self._least_mtus = least
