"""Other people's tools, each given our model in the form that suits it best."""
