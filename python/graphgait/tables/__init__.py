"""A user's columns to numbers: one path for files, data frames and arrays."""
