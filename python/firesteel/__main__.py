import sys

from firesteel._commands import main

if __name__ == "__main__":
    sys.exit(main())
