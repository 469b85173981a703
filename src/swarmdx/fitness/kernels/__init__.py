"""One module for each family of learners: its held-out predictions in every fold at once."""
