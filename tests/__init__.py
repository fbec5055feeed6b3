"""Makes tests.support importable."""
