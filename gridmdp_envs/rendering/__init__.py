"""Pictures and text of a map and an episode. pygame is loaded on first use."""
