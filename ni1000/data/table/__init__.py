"""CSV and TSV files, as people save them."""

from ni1000.data.table.body import read_table

__all__ = ["read_table"]
