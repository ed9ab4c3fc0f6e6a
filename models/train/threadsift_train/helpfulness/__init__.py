"""The model that scores replies."""
