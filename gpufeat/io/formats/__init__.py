"""One module a format. Each opens a file's bytes, and `decode.py` chooses among them."""
