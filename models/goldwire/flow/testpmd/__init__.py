"""Rules as text, in the commands of DPDK's testpmd. See docs/flow-rules.md."""
