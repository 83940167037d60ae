"""Maps as data, and the rules that turn a map into a model."""
