"""One module for each study: what the paper says, our reading of it, and its grid."""
