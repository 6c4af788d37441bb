"""What `import py4j` gives after `install()`: the few names that PySpark scripts use."""
