"""Every test in tests/storage that takes a store, with HDFS as that store."""

import inspect

from tests.storage import test_interruptions, test_kept_files, test_reading, test_save_modes

endless_writer = test_interruptions.endless_writer

for module in (test_interruptions, test_kept_files, test_reading, test_save_modes):
    for name, test in inspect.getmembers(module, inspect.isfunction):
        if name.startswith("test_") and {"store", "file_store"} & {
            *inspect.signature(test).parameters
        }:
            globals()[name] = test
del test
