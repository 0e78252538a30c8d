"""Model files and pickles: schemas, the archive format and migrations."""
