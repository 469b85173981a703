"""Patient tables: reading, the audit and in-fold preparation."""
