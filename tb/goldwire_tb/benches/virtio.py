"""The virtio back end's benches."""

from goldwire_tb.benches.bench import Bench
from goldwire_tb.virtio.env import virtio_design


def virtio_bench(name: str, test: str, *, rounds: int, is_soak: bool = False) -> Bench:
    return Bench(
        name=name,
        design=virtio_design,
        module="goldwire_tb.virtio.bench_tests",
        tests=test,
        settings={"rounds": rounds},
        is_soak=is_soak,
    )


VIRTIO_BENCHES = [
    virtio_bench("virtio_random_layouts", "RandomLayouts", rounds=3),
    virtio_bench("virtio_host_upsets", "HostUpsets", rounds=3),
    virtio_bench("virtio_hostile_guests", "HostileGuests", rounds=2),
    virtio_bench("virtio_soak", "RandomLayouts|HostUpsets|HostileGuests", rounds=40, is_soak=True),
]
