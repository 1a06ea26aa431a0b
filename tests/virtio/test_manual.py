"""The manual's examples run, and it names all that is public."""

import re
from pathlib import Path

from goldwire import vhost_user, virtio
from goldwire.driver import virtio as drivers

MANUAL = (Path(__file__).parents[2] / "docs" / "virtio.md").read_text()


def test_the_examples_run_and_every_public_name_is_described():
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), names)
    public = {*virtio.__all__, *drivers.__all__, *vhost_user.__all__, *names["moved"].counters()}
    public |= {feature.name for feature in virtio.Feature}
    for thing in (names["device"], names["moved"], names["migration"]):
        public |= {name for name in dir(thing) if not name.startswith("_")}
    assert public <= set(re.findall(r"\w+", MANUAL))
