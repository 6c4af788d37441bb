"""Functions over columns. Where one takes a column, a string names it."""

from firesteel import _missing
from firesteel.sql.functions import partitioning as partitioning
from firesteel.sql.functions._aggregates import *
from firesteel.sql.functions._basic import *
from firesteel.sql.functions._ciphers import *
from firesteel.sql.functions._collections import *
from firesteel.sql.functions._datetime import *
from firesteel.sql.functions._json import *
from firesteel.sql.functions._lambdas import *
from firesteel.sql.functions._logic import *
from firesteel.sql.functions._math import *
from firesteel.sql.functions._strings import *
from firesteel.sql.functions._udfs import *
from firesteel.sql.functions._variants import *
from firesteel.sql.functions._xml import *
from firesteel.sql.functions.partitioning import bucket as bucket

__getattr__ = _missing.names("pyspark.sql.functions")
