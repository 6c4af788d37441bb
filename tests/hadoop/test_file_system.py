"""The tests of single files and folders, on HDFS."""

from tests.storage.test_file_system import *  # noqa: F403
