"""Run records: their format, their files, and the tables made from them."""
