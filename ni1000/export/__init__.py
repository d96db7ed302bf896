"""Files for an FPGA project."""
