"""A copy of the small HCA with faults patched in. A plusarg with its name turns each one on."""

from dataclasses import replace
from typing import NamedTuple

from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.paths import cache_root


class Patch(NamedTuple):
    """In `replacement`, ON stands for whether the fault is turned on."""

    file: str
    original: str
    replacement: str


SWALLOW_THE_THIRD_FRAME = """
  logic offered, swallows;
  int frames_q = 0;
  assign swallows = ON && frames_q == 2;
  assign m_axis_tx_tvalid = offered && !swallows;
  always @(posedge clk_i) begin
    if (!rst_i && offered && m_axis_tx_tready && m_axis_tx_tlast) frames_q <= frames_q + 1;
  end
endmodule"""

FAULTS = {
    "wrong_icrc_mask": [
        Patch(
            "gw_icrc.sv",
            "variant = Ipv4Variant;",
            "variant = ON ? Ipv4Variant & ~Ipv4Ttl : Ipv4Variant;",
        )
    ],
    "psn_off_by_one": [Patch("gw_header_builder.sv", "departure.psn,", "departure.psn + 24'(ON),")],
    "swallowed_frame": [
        Patch("gw_deparser.sv", "(m_axis_tx_tvalid)", "(offered)"),
        Patch("gw_deparser.sv", "endmodule", SWALLOW_THE_THIRD_FRAME),
    ],
    "flipped_dma_bit": [
        Patch("gw_dma_writer.sv", "(m_axi_wdata)", "(sound_data)"),
        Patch(
            "gw_dma_writer.sv",
            "endmodule",
            "logic [DataW-1:0] sound_data;\n"
            "assign m_axi_wdata = sound_data ^ DataW'(ON) << 16;\nendmodule",
        ),
    ],
    "unawaited_write": [
        Patch("gw_dma_writer.sv", "assign m_axi_bready = ", "assign m_axi_bready = ON || "),
        Patch("gw_dma_writer.sv", "|| m_axi_bvalid", "|| m_axi_bvalid || ON"),
        Patch("gw_dma_writer.sv", "&& m_axi_bresp", "&& !ON && m_axi_bresp"),
    ],
    "lost_write_response": [
        Patch("gw_dma_writer.sv", "(burst_empty ||", "!ON && (burst_empty ||"),
    ],
    "early_timer": [
        Patch("gw_engine.sv", "now_q + ticks_t'", "now_q + ticks_t'(tick_i && ON) + ticks_t'")
    ],
    "stopped_timer": [Patch("gw_engine.sv", "ticks_t'(tick_i)", "ticks_t'(tick_i && !ON)")],
    "unpaced": [Patch("gw_pacer.sv", "assign is_held_o      =", "assign is_held_o = ON ? 1'b0 :")],
    "no_visits": [
        Patch(
            "gw_engine.sv",
            "(visit_q.is_filling || visit_q.is_recovering)",
            "(!ON && (visit_q.is_filling || visit_q.is_recovering))",
        )
    ],
    "dead_counters": [Patch("gw_counters.sv", "exists ? total", "exists && !ON ? total")],
}


def patched_sources(sources, faults):
    """The text of each file that has a patch, by its name."""
    paths = {path.name: path for path in sources}
    texts = {}
    for fault, patches in faults.items():
        for file, original, replacement in patches:
            text = texts.get(file) or paths[file].read_text()
            assert text.count(original) == 1, f"{fault}: {file} must hold {original!r} once"
            texts[file] = text.replace(original, replacement.replace("ON", f"planted::{fault}"))
    return texts


def planted_design(config):
    return plant(hca_design(config), FAULTS)


def plant(design, faults):
    switches = "".join(f'  bit {fault} = $test$plusargs("{fault}");\n' for fault in faults)
    texts = {"planted.sv": f"package planted;\n{switches}endpackage\n"}
    texts |= patched_sources(design.sources, faults)
    with exclusive_folder(cache_root() / "sim" / f"planted-{design.top}") as folder:
        for name, text in texts.items():
            # Another process may be compiling these, so an unchanged file is left alone.
            if not (folder / name).exists() or (folder / name).read_text() != text:
                (folder / name).write_text(text)
    sources = [folder / path.name if path.name in texts else path for path in design.sources]
    return replace(design, sources=[folder / "planted.sv", *sources], optimize=False)
