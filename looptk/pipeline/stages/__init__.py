"""The pipeline's stages, one a file."""
