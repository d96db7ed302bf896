"""The edge of the core: stream buffers and the AXI4-Lite registers."""
