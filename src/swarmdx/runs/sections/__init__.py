"""The parts of results.json, a file to a part. None of them holds a patient's row."""
