"""Finding rows by key, for vocabularies, statistics by key and their ONNX lookups."""
