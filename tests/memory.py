"""Measuring what a call allocates."""

import tracemalloc


def peak_of(call):
    """The most bytes that it holds at once."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
