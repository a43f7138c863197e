"""One module per finding kind: values in, findings out."""
