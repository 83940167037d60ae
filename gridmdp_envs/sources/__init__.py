"""Where a model comes from, and all that we know of other people's environments."""
