"""Label files as archives distribute them and as spreadsheets save them."""
