"""A parser for each kind of file that people save. Both engines use these."""
