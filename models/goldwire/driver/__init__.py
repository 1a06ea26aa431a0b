"""Host software that reaches a device through registers and DMA memory alone."""
