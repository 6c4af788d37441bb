"""What runs in a worker process. A module here loads the engine, pyarrow or pandas only if the
functions that it serves need them."""
