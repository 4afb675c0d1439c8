"""The checker: a trained model that says whether a context supports each claim, and marks the wrong words."""
