"""Work on the inner form of data that the operators share. Nothing here knows of graphs."""
