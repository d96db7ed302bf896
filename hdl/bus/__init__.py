"""The edge of the core: the AXI signals, and the registers behind AXI4-Lite."""
