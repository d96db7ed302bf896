"""Co-simulation: the emitted Verilog under cocotb, scored against the golden model."""
