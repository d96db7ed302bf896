"""Reading tables: CSV and its relatives, ARFF and workbooks.

``text`` makes each file text, ``head`` and ``remarks`` find the rows that are samples, and
``sheet`` reads their cells. ``training`` chooses the columns of a new model, and ``matching`` finds
those of an existing one. ``body`` joins the files into samples and labels.
"""

from ni1000.data.table.body import read_tables

__all__ = ["read_tables"]
