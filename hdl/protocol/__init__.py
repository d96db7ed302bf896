"""Requests and answers: framing, and a handler for each opcode."""
