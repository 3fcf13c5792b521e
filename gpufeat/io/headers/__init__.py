"""Compiled readers for the headers of ordinary JPEG and DICOM files, which a GPU can decode.

They accept only what `io/formats` is known to read in the same way, and call no file corrupt.
pydicom and Python took 860 µs with the GIL for one DICOM header, and 90 µs for a JPEG's.
"""
