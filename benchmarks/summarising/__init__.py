"""The parts of summarise.py."""
