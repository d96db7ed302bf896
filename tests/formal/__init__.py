"""Proofs of the emitted Verilog, by SymbiYosys and z3. docs/verification.md lists them."""
