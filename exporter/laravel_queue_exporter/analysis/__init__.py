"""Readings turned into judgements. No I/O, and no clock but the times passed in."""
