"""The nookvox command: argument parsing and wiring."""
