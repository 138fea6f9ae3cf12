"""Tables in files: finding, reading and checking them."""
