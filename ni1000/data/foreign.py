"""Well-known formats that we do not read, so that they can be refused by name."""

import re
from pathlib import Path

from ni1000.data.listing import ending_of
from ni1000.spec.errors import InputError

_TO_CSV = "save the table as CSV"
_TO_NPZ = "load it in Python, and save it with numpy.savez(file, x=samples, y=labels)"
_UNPACK = "unpack it first; only gzip is read as it is"
_TO_WAV = "convert it to WAV"
_TO_PNG = "convert it to PNG"
_NO_SAMPLES = "give a table, arrays or images"

# Each has a name, a remedy, a pattern for its first bytes if it has one, and its usual endings.
_FORMATS: list[tuple[str, str, bytes | None, str]] = [
    ("a MATLAB file", _TO_NPZ, rb"MATLAB \d\.\d MAT-file", "mat"),
    ("an HDF5 file", _TO_NPZ, rb"\x89HDF", "h5 hdf5 hdf"),
    ("a netCDF file", _TO_NPZ, rb"CDF[\x01\x02\x05]", "nc"),
    ("a PyTorch file", _TO_NPZ, None, "pt pth"),
    ("a Python pickle", _TO_NPZ, rb"\x80[\x02-\x05]", "pkl pickle joblib"),
    ("a safetensors file", _TO_NPZ, None, "safetensors"),
    ("a TFRecord file", _TO_NPZ, None, "tfrecord tfrecords"),
    ("a LabVIEW TDMS file", _TO_CSV, rb"TDSm", "tdms"),
    ("an EDF recording", _TO_NPZ, None, "edf bdf"),
    (
        "a sparse LIBSVM file",
        _TO_NPZ,
        rb"(#.*\n)*[-+\d.,]+( +qid:\d+)?( +\d+:[-+\d.eE]+)+ *(#|\r?\n)",
        "",
    ),
    ("a Matrix Market file", _TO_NPZ, rb"%%MatrixMarket", ""),
    ("a Parquet file", _TO_CSV, rb"PAR1[\x00-\x08\x15]", "parquet"),
    ("an Arrow or Feather file", _TO_CSV, rb"ARROW1\0|FEA1\0", "feather arrow"),
    ("an Avro file", _TO_CSV, rb"Obj\x01", "avro"),
    ("an ORC file", _TO_CSV, None, "orc"),
    ("an SQLite database", _TO_CSV, rb"SQLite format 3\0", ""),
    ("an R data file", _TO_CSV, rb"RD[ABX][23]\n|X\n\0\0\0", "rds rdata rda"),
    ("an SPSS file", _TO_CSV, rb"\$FL[23]", "sav"),
    ("a Stata file", _TO_CSV, rb"<stata_dta>", "dta"),
    ("a SAS file", _TO_CSV, None, "sas7bdat xpt"),
    (
        "an Excel workbook in a binary format",
        f"{_TO_CSV} or .xlsx",
        rb"\xd0\xcf\x11\xe0",
        "xls xlsb",
    ),
    ("an OpenDocument workbook", f"{_TO_CSV} or .xlsx", None, "ods"),
    ("a Numbers workbook", f"{_TO_CSV} or .xlsx", None, "numbers"),
    ("a Word document", _TO_CSV, None, "docx"),
    ("a PDF document", _TO_CSV, rb"%PDF-\d", ""),
    ("an RTF document", _TO_CSV, rb"\{\\rtf", ""),
    ("a JSON file", _TO_CSV, rb'\s*(\{\s*["}]|\[\s*[\[{"])', "json jsonl ndjson"),
    ("an SVG picture", _TO_PNG, rb"(?s)\s*(<\?xml.*)?<svg", ""),
    ("an HTML page", _TO_CSV, rb"(?i)\s*<(!doctype html|html|table)\b", ""),
    ("an XML file", _TO_CSV, rb"\s*<\?xml", ""),
    ("a Git LFS pointer", "fetch the data with git lfs pull", rb"version https://git-lfs", ""),
    ("an AIFF recording", _TO_WAV, rb"(?s)FORM....AIF[FC]", "aif aiff"),
    ("a compressed recording", _TO_WAV, rb"fLaC|OggS|ID3[\x02-\x04]", "flac ogg mp3 m4a"),
    ("a video", "save its frames as PNG", None, "mp4 avi mov mkv webm"),
    ("an HEIF or AVIF picture", _TO_PNG, None, "heic heif avif"),
    ("a DICOM or NIfTI image", _TO_PNG, rb"(?s).{128}DICM\x02", "dcm nii"),
    ("an ONNX or TensorFlow net", _NO_SAMPLES, None, "onnx tflite pb keras"),
    ("a ZIP archive", _UNPACK, rb"PK\x03\x04", "zip"),
    ("a tar archive", _UNPACK, rb"(?s).{257}ustar[\0 ]", "tar tgz"),
    ("a 7-Zip or RAR archive", _UNPACK, rb"7z\xbc\xaf|Rar!\x1a", ""),
    ("a bzip2 file", _UNPACK, rb"BZh\d1AY", ""),
    ("an xz file", _UNPACK, rb"\xfd7zXZ", ""),
    ("a Zstandard file", _UNPACK, rb"\x28\xb5\x2f\xfd", ""),
]
START_BYTES = 1 << 16


def refuse_foreign(path: Path, contents: bytes) -> None:
    """Raise ``InputError`` for any of these formats. A text table may have any file name."""
    start = contents[:START_BYTES].removeprefix(b"\xef\xbb\xbf")
    is_no_table = re.search(rb"[\x00-\x08]|\A\s*[\[{]", start) is not None
    by_ending, by_start = [], []
    for name, remedy, pattern, endings in _FORMATS:
        message = f"it is {name}, which ni1000 does not read: {remedy}"
        if is_no_table and ending_of(path)[1:] in endings.split():
            by_ending.append(message)
        if pattern and re.match(pattern, start):
            by_start.append(message)
    if found := by_ending or by_start:
        raise InputError(found[0])
