import shutil

import pytest

from tools import CHECKOUT
from tools.regs.__main__ import main


def test_a_changed_description_makes_the_generated_files_stale(tmp_path, capsys):
    source = tmp_path / "rtl" / "regs"
    source.mkdir(parents=True)
    for path in [CHECKOUT / "rtl/regs/properties.rdl", *CHECKOUT.glob("rtl/regs/hca*.rdl")]:
        shutil.copy(path, source)
    main.callback(check=False, root=tmp_path)
    main.callback(check=True, root=tmp_path)

    registers = source / "hca.rdl"
    registers.write_text(registers.read_text().replace("mac_high @ 0x024", "mac_high @ 0x03c"))
    capsys.readouterr()
    with pytest.raises(SystemExit) as failure:
        main.callback(check=True, root=tmp_path)

    assert failure.value.code == 1
    stale = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert stale == {
        "rtl/regs/generated/gw_hca_regs.sv",
        "models/goldwire/regs/hca.py",
        "firmware/include/goldwire/hca_regs.h",
        "docs/hca-registers.md",
    }
