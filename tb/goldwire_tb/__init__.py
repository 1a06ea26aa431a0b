"""The cocotb and pyuvm testbench that holds the RTL to the golden model."""
