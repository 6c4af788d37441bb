import sys

from firesteel._commands import main

sys.exit(main())
