"""The work of a recipe, as steps that are cached under digests of their inputs."""
