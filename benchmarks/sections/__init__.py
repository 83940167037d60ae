"""The parts of a run. Each is a function from the settings to one table."""
