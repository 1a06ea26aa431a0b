"""The switch's testbench. `goldwire_tb.rtl_device.RtlSwitch` puts it on a fabric."""
