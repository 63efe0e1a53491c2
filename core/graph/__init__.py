"""The render graph: its model, file format, compiler and executor."""
