"""The testbench of the whole NIC."""
